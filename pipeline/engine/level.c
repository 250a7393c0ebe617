#include "pipeline/engine/level.h"

#include "pipeline/engine/search.h"
#include "platform/base/error.h"

const float LEVEL_SCALES[MAX_LEVELS] = {1, 0.75F, 0.5F, 0.35F, 0.25F};

bool image_is_plane(const saccade_image *image, const shared_buffer *buffer) {
    const bool luma_first = image->format == SACCADE_FORMAT_GREY ||
                            image->format == SACCADE_FORMAT_NV12 ||
                            image->format == SACCADE_FORMAT_I420;
    /* The stages read whole vectors, up to the end of the last row's stride. */
    return luma_first && !image_is_limited_range(image) && image->stride % 16 == 0 &&
           (uintptr_t)image->data % 16 == 0 &&
           (size_t)(image->data - buffer->host) + image->stride * (size_t)image->height <=
               buffer->capacity;
}

static int shrunk(int pixels, int zoom) {
    return max_int((pixels + zoom / 2) / zoom, 1);
}

/* Passes get coarser until a face as tall as the frame's shorter side is within the model's reach.
 */
static void choose_passes(level *sized, const network *net, bool with_coarse) {
    const int tallest = min_int(sized->width, sized->height);
    sized->pass_count = net->predictor_count > 0;
    int zoom = sized->passes[0].network.zoom = 1;
    while (with_coarse && sized->pass_count && sized->pass_count < MAX_SCALES &&
           tallest / zoom > net->largest_face_px) {
        zoom *= tallest / (4 * zoom) > net->largest_face_px ? 8 : 4;
        sized->passes[sized->pass_count++].network.zoom = zoom;
    }
}

saccade_status level_size(level *sized, const saccade_settings *settings, const network *net,
                          const source_frame *frame, bool is_plane, int index,
                          saccade_error *error) {
    const bool automatic = settings->scale.word == 0, sideways = settings->quarter_turns % 2;
    const double scale =
        fmax((automatic ? 1 : settings->scale.number) * LEVEL_SCALES[index], 1.0 / 32);
    sized->scale = (float)scale;
    sized->width =
        max_int((int)lround((sideways ? frame->full_height : frame->full_width) * scale), 1);
    sized->height =
        max_int((int)lround((sideways ? frame->full_width : frame->full_height) * scale), 1);
    if (image_check_size(sized->width, sized->height, error) != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_FRAME, "after scaling, %s", error ? error->message : "");
    sized->reads_source = is_plane && !settings->quarter_turns &&
                          sized->width == frame->pixels.image.width &&
                          sized->height == frame->pixels.image.height;
    choose_passes(sized, net, automatic);
    sized->scale_count = sized->pass_count;
    if (settings->roll == ROLL_ANY)
        sized->pass_count *= 4;
    return SACCADE_OK;
}

static plane take_if(bool wanted, const level *placed, arena *work) {
    return wanted ? arena_take_plane(work, placed->width, placed->height) : (plane){0};
}

static saccade_image image_of(plane gray) {
    return (saccade_image){
        .data = gray.data, .width = gray.width, .height = gray.height, .stride = gray.stride};
}

/* The gate's tiles do not lie on a turned plane, so all of its cells are computed. */
static void place_turned_pass(level *placed, int index, arena *work) {
    const int turns = index / placed->scale_count;
    const network_pass *upright = &placed->passes[index % placed->scale_count].network;
    const plane from = upright->gray;
    level_pass *pass = &placed->passes[index];
    pass->network.active = (tile_activity){0};
    pass->network.zoom = upright->zoom;
    pass->network.gray = turns % 2 ? arena_take_plane(work, from.height, from.width)
                                   : arena_take_plane(work, from.width, from.height);
    const saccade_image image = image_of(from);
    grayscale_prepare(&pass->shrink, &image, turns, pass->network.gray);
}

static void place_passes(level *placed, const saccade_settings *settings, const network *net,
                         arena *work, arena *results) {
    for (int index = 0; index < placed->pass_count; index++) {
        level_pass *pass = &placed->passes[index];
        pass->network.active = placed->gate.active;
        pass->network.min_score = search_min_score(settings, net);
        pass->network.min_head_score = search_min_head_score(settings, net);
        pass->network.candidates.count = arena_take(results, sizeof(uint32_t));
        if (index == 0) {
            pass->network.gray = placed->gate.seen.data ? placed->gate.seen : placed->gate.gray;
            continue;
        }
        if (index >= placed->scale_count) {
            place_turned_pass(placed, index, work);
            continue;
        }
        const int zoom = pass->network.zoom;
        pass->network.gray =
            arena_take_plane(work, shrunk(placed->width, zoom), shrunk(placed->height, zoom));
        const saccade_image image = image_of(pass[-1].network.gray);
        grayscale_prepare(&pass->shrink, &image, 0, pass->network.gray);
    }
    placed->zeroed_result_bytes = results->used;
    for (int index = 0; index < placed->pass_count; index++) {
        network_pass *pass = &placed->passes[index].network;
        pass->candidates.items =
            arena_take(results, sizeof(candidate) * network_most_candidates(net, pass->gray.width,
                                                                            pass->gray.height));
    }
}

/* Ignored tiles need a gate. One that was not asked for refreshes all the others in each frame. */
static void place_gate(level *placed, const saccade_settings *settings, bool gate, arena *work,
                       arena *results) {
    const tile_measures tiles = placed->binarize.tiles;
    const bool skips = search_skips_tiles(settings);
    placed->is_gated = gate || skips;
    placed->gate = gate_place(placed->binarize.gray, tiles, placed->is_gated, work, results);
    placed->schedule = (gate_schedule){.period_ns = gate ? settings->gate_refresh_ns : 0};
    uint8_t *skipped =
        skips ? arena_take(results, (size_t)tiles.columns * (size_t)tiles.rows) : NULL;
    if (skipped)
        search_mark_skipped_tiles(settings, placed->width, placed->height, skipped);
    placed->gate.ignored = skipped;
}

void level_place(level *placed, const saccade_settings *settings, const network *net,
                 const saccade_image *image, bool gate, arena *work, arena *results) {
    const plane gray = placed->reads_source
                           ? (plane){NULL, placed->width, placed->height, image->stride}
                           : take_if(true, placed, work);
    grayscale_prepare(&placed->grayscale, image, settings->quarter_turns, gray);
    placed->binarize = (binarize_job){.gray = gray,
                                      .method = (binarize_method)settings->binarize.word,
                                      .threshold = (int)settings->binarize.number};
    placed->binarize.tiles = tile_measures_place(placed->width, placed->height, work, results);
    placed->binarize.binary = take_if(settings->dumps[DUMP_BINARIZE][0], placed, work);
    placed->magnitude = take_if(settings->dumps[DUMP_GRADIENT][0], placed, work);
    place_gate(placed, settings, gate, work, results);
    place_passes(placed, settings, net, work, results);
    for (int pass = 0; pass < placed->pass_count; pass++)
        placed->passes[pass].network.reach_cells = gate ? (int)settings->gate_reach.number : 0;
}

static void bind_gray(level *bound, uint8_t *gray) {
    bound->binarize.gray.data = bound->gate.gray.data = gray;
    if (!bound->gate.seen.data) {
        bound->passes[0].network.gray.data = gray;
        bound->passes[1].shrink.source.data = gray;
        for (int turned = bound->scale_count; turned < bound->pass_count;
             turned += bound->scale_count)
            bound->passes[turned].shrink.source.data = gray;
    }
}

void level_bind(level *bound, const uint8_t *pixels) {
    bound->grayscale.source.data = pixels;
    if (bound->reads_source)
        bind_gray(bound, (uint8_t *)pixels);
}

void level_bind_dumps(level *bound, plane dumps[DUMP_COUNT]) {
    plane *gray = &dumps[DUMP_GRAYSCALE];
    if (gray->data && bound->reads_source)
        *gray = bound->binarize.gray;
    else if (gray->data)
        bind_gray(bound, bound->grayscale.gray.data = gray->data);
    bound->binarize.binary = dumps[DUMP_BINARIZE];
    bound->magnitude = dumps[DUMP_GRADIENT];
}
