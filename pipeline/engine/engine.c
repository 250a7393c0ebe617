#include "pipeline/engine/engine.h"

#include "pipeline/engine/gpu_jpeg.h"
#include "pipeline/engine/search.h"
#include "platform/clock.h"
#include "platform/error.h"
#include "stages/detect/boxes.h"
#include "stages/detect/pose.h"
#include "stages/gradient/gradient.h"

#include <stdlib.h>
#include <string.h>

enum {
    USUAL_FACES = 64 /* so that one more face seldom allocates */
};

/* All that a plan depends on. */
typedef struct {
    saccade_image image; /* no width if there is no plan */
    int full_width, full_height;
    bool is_plane;
    bool is_gpu_jpeg; /* though some such frames come decoded */
} frame_layout;

struct engine {
    const saccade_settings *settings;
    backend *shared;
    backend_lane *lane;
    engine_use use;
    bool met_foreign_frame;
    frame_layout planned;
    level levels[MAX_LEVELS];
    shared_buffer box_memory;
    box_workspace boxes;
    gpu_jpeg jpeg;
    lane_job job;
    int64_t launched_ns;
    gate_schedule schedule_before; /* of the job's level, to go back to if its JPEG is rejected */
};

saccade_status engine_open(backend *shared, engine **opened, saccade_error *error) {
    engine *detector = *opened = calloc(1, sizeof *detector);
    if (!detector)
        return FAIL_MEMORY(error, "the detector");
    detector->shared = shared;
    detector->jpeg.shared.kind = shared->result_memory;
    for (int index = 0; index < MAX_LEVELS; index++)
        detector->levels[index].results.kind = shared->result_memory;
    return shared->calls->open_lane(shared, &detector->lane, error);
}

void engine_close(engine *detector) {
    if (!detector)
        return;
    if (detector->lane)
        detector->shared->calls->close_lane(detector->lane);
    for (int index = 0; index < MAX_LEVELS; index++)
        shared_buffer_free(&detector->levels[index].results);
    shared_buffer_free(&detector->box_memory);
    gpu_jpeg_free(&detector->jpeg);
    free(detector);
}

void engine_set_use(engine *detector, const saccade_settings *settings, engine_use use) {
    detector->settings = settings;
    detector->use = use;
}

static lane_job job_on(const saccade_frame *frame) {
    const source_frame *picture = &frame->picture;
    lane_job job = {.buffer = picture->borrowed ? picture->borrowed : &picture->pixels,
                    .image = picture->image};
    if (frame->foreign.gpu) {
        job.buffer = NULL;
        job.image.data = frame->foreign.gpu;
    }
    return job;
}

static bool is_gpu_jpeg(const engine *detector, const source_frame *picture) {
    return detector->shared->facts.decodes_jpeg && picture->encoding == ENCODING_JPEG;
}

static bool is_left_encoded(const source_frame *picture) {
    return picture->encoding == ENCODING_JPEG && !picture->image.data;
}

static bool is_same_layout(const frame_layout *first, const frame_layout *second) {
    const saccade_image *one = &first->image, *other = &second->image;
    return one->width == other->width && one->height == other->height &&
           one->stride == other->stride && one->format == other->format &&
           one->range == other->range && one->raw.bits == other->raw.bits &&
           one->raw.shift == other->raw.shift && one->raw.black_level == other->raw.black_level &&
           one->raw.gamma == other->raw.gamma && first->full_width == second->full_width &&
           first->full_height == second->full_height && first->is_plane == second->is_plane &&
           first->is_gpu_jpeg == second->is_gpu_jpeg;
}

/* Returns the bytes before the back end's own, which must start as zeros. */
static size_t place_levels(engine *detector, const source_frame *picture, const lane_job *like,
                           arena *work, size_t result_bytes[MAX_LEVELS]) {
    for (int index = 0; index < detector->use.levels; index++) {
        level *placed = &detector->levels[index];
        arena results = {work->base ? placed->results.host : NULL, 0};
        level_place(placed, detector->settings, detector->shared->net, &like->image,
                    detector->use.gate, work, &results);
        result_bytes[index] = results.used;
    }
    const size_t zeroed = work->used;
    if (is_gpu_jpeg(detector, picture))
        gpu_jpeg_place(&detector->jpeg, picture, work);
    detector->shared->calls->place(detector->lane, detector->levels, detector->use.levels, like,
                                   work);
    return zeroed;
}

static saccade_status place_boxes(engine *detector, size_t most_result_bytes,
                                  saccade_error *error) {
    const size_t candidates = most_result_bytes / sizeof(candidate);
    arena memory = {0};
    boxes_place(candidates, search_max_faces(detector->settings), &memory);
    TRY(shared_buffer_reserve(&detector->box_memory, memory.used, error));
    detector->boxes = boxes_place(candidates, search_max_faces(detector->settings),
                                  &(arena){detector->box_memory.host, 0});
    return SACCADE_OK;
}

static saccade_status plan_levels(engine *detector, const source_frame *picture,
                                  const lane_job *like, bool is_plane, saccade_error *error) {
    for (int index = 0; index < detector->use.levels; index++)
        TRY(level_size(&detector->levels[index], detector->settings, detector->shared->net, picture,
                       is_plane, index, error));
    if (is_gpu_jpeg(detector, picture))
        TRY(gpu_jpeg_reserve(&detector->jpeg, picture, error));
    arena work = {0};
    size_t result_bytes[MAX_LEVELS] = {0}, most_result_bytes = 0;
    const size_t zeroed = place_levels(detector, picture, like, &work, result_bytes);
    TRY(detector->shared->calls->reserve(detector->lane, work.used, zeroed, &work.base, error));
    for (int index = 0; index < detector->use.levels; index++) {
        level *placed = &detector->levels[index];
        TRY(shared_buffer_reserve(&placed->results, result_bytes[index], error));
        memset(placed->results.host, 0, placed->zeroed_result_bytes);
        most_result_bytes =
            result_bytes[index] > most_result_bytes ? result_bytes[index] : most_result_bytes;
    }
    work.used = 0;
    place_levels(detector, picture, like, &work, result_bytes);
    return place_boxes(detector, most_result_bytes, error);
}

/* A stream that has met a caller's CUDA memory keeps a gray plane of its own, so that frames from
 * either place share one plan. A JPEG has one plan too, wherever it is decoded. */
static bool reads_in_place(const engine *detector, const source_frame *picture,
                           const lane_job *job) {
    const backend *shared = detector->shared;
    if (detector->met_foreign_frame)
        return false;
    if (is_gpu_jpeg(detector, picture))
        return !image_is_limited_range(&job->image);
    return image_is_plane(&job->image, job->buffer) &&
           (!shared->calls->caches || shared->calls->caches(shared, job->buffer));
}

/* Points the job at the level `index`, and plans what that needs. */
static saccade_status get_ready(engine *detector, const source_frame *picture, lane_job *job,
                                int index, bool *did_work, saccade_error *error) {
    detector->met_foreign_frame |= !job->buffer;
    const frame_layout layout = {.image = job->image,
                                 .full_width = picture->full_width,
                                 .full_height = picture->full_height,
                                 .is_plane = reads_in_place(detector, picture, job),
                                 .is_gpu_jpeg = is_gpu_jpeg(detector, picture)};
    *did_work = !is_same_layout(&detector->planned, &layout);
    if (*did_work) {
        detector->planned.image.width = 0;
        TRY(plan_levels(detector, picture, job, layout.is_plane, error));
        detector->planned = layout;
    }
    job->jobs = &detector->levels[index];
    job->index = index;
    if (is_left_encoded(picture)) {
        job->jpeg = &detector->jpeg.job;
        job->buffer = &detector->jpeg.shared;
    }
    const backend_calls *calls = detector->shared->calls;
    return calls->prepare ? calls->prepare(detector->lane, job, did_work, error) : SACCADE_OK;
}

/* Each has room for the largest level, and is laid out like the planes of `running`. */
static saccade_status place_dumps(const engine *detector, const level *running,
                                  saccade_frame *frame, saccade_error *error) {
    for (int stage = 0; stage < DUMP_COUNT; stage++) {
        if (!detector->settings->dumps[stage][0])
            continue;
        shared_buffer *memory = &frame->dump_memory[stage];
        arena largest = {0};
        arena_take_plane(&largest, detector->levels[0].width, detector->levels[0].height);
        memory->kind = detector->shared->dump_memory;
        TRY(shared_buffer_reserve(memory, largest.used, error));
        frame->dumps[stage] =
            arena_take_plane(&(arena){memory->host, 0}, running->width, running->height);
    }
    return SACCADE_OK;
}

static saccade_status reserve_faces(saccade_frame *frame, size_t count, saccade_error *error) {
    if (!bytes_reserve(&frame->faces,
                       (count > USUAL_FACES ? count : USUAL_FACES) * sizeof(saccade_face)))
        return FAIL_MEMORY(error, "the faces");
    return SACCADE_OK;
}

saccade_status engine_plan(engine *detector, const saccade_frame *like, const shared_buffer *buffer,
                           saccade_frame *spare, saccade_error *error) {
    lane_job job = job_on(like);
    if (job.buffer && buffer && job.image.data) {
        job.image.data = buffer->host + (job.image.data - job.buffer->host);
        job.buffer = buffer;
    }
    bool did_work = false;
    for (int index = 0; index < detector->use.levels; index++)
        TRY(get_ready(detector, &like->picture, &job, index, &did_work, error));
    if (!spare)
        return SACCADE_OK;
    TRY(place_dumps(detector, &detector->levels[0], spare, error));
    return reserve_faces(spare, 0, error);
}

static void add_time(saccade_frame *frame, saccade_stage stage, int64_t since_ns) {
    int64_t *stage_ns = &frame->result.stage_ns[stage];
    *stage_ns = (*stage_ns > 0 ? *stage_ns : 0) + clock_now_ns() - since_ns;
}

static saccade_status make_job(engine *detector, saccade_frame *frame, int index,
                               saccade_error *error) {
    const int64_t start_ns = clock_now_ns();
    lane_job *job = &detector->job;
    *job = job_on(frame);
    job->frame = frame;
    bool planned = false;
    TRY(get_ready(detector, &frame->picture, job, index, &planned, error));
    TRY(place_dumps(detector, job->jobs, frame, error));
    if (planned)
        add_time(frame, SACCADE_STAGE_PLAN, start_ns);
    return SACCADE_OK;
}

static saccade_status launch_job(engine *detector, saccade_error *error) {
    const lane_job *job = &detector->job;
    level *running = job->jobs;
    detector->schedule_before = running->schedule;
    detector->launched_ns = clock_now_ns();
    gate_order(&running->schedule, running->binarize.tiles.rows, job->frame->timing.media_ns,
               running->gate.exchange);
    return detector->shared->calls->submit(detector->lane, job, error);
}

/* Starts the frame again, with libjpeg-turbo. The time since `lost_ns` went on decoding. */
static saccade_status fall_back(engine *detector, saccade_frame *frame, int index, int64_t lost_ns,
                                saccade_error *error) {
    gpu_jpeg_note_outcome(&detector->jpeg, frame->pool, false);
    TRY(gpu_jpeg_decode_on_host(&detector->jpeg, &frame->picture, error));
    add_time(frame, SACCADE_STAGE_CAPTURE, lost_ns);
    TRY(make_job(detector, frame, index, error));
    return launch_job(detector, error);
}

/* A new plan forgets the gate's picture, which a damaged header must not cause. */
static bool would_lose_gate(const engine *detector, const source_frame *picture) {
    const frame_layout *planned = &detector->planned;
    return detector->use.gate && planned->image.width &&
           (planned->full_width != picture->full_width ||
            planned->full_height != picture->full_height);
}

saccade_status engine_submit(engine *detector, saccade_frame *frame, int index,
                             saccade_error *error) {
    const source_frame *picture = &frame->picture;
    if (!is_left_encoded(picture)) {
        TRY(make_job(detector, frame, index, error));
        return launch_job(detector, error);
    }
    /* A size that cannot be planned for may be damage too, which fails only its own frame. */
    const bool planned = !would_lose_gate(detector, picture) &&
                         make_job(detector, frame, index, error) == SACCADE_OK;
    const int64_t start_ns = clock_now_ns();
    if (!planned || !gpu_jpeg_pack(&detector->jpeg, picture))
        return fall_back(detector, frame, index, start_ns, error);
    add_time(frame, SACCADE_STAGE_CAPTURE, start_ns);
    return launch_job(detector, error);
}

static saccade_status finish_job(engine *detector, bool to_the_end, saccade_error *error) {
    const backend_calls *calls = detector->shared->calls;
    const lane_job *job = &detector->job;
    TRY(calls->collect(detector->lane, job, to_the_end, error));
    if (!job->jpeg)
        return SACCADE_OK;
    if (!*job->jpeg->rejected) {
        gpu_jpeg_note_outcome(&detector->jpeg, job->frame->pool, true);
        return SACCADE_OK;
    }
    /* The gate has skipped the frame. */
    job->jobs->schedule = detector->schedule_before;
    for (saccade_stage stage = SACCADE_STAGE_UPLOAD; stage <= SACCADE_STAGE_SYNC; stage++)
        job->frame->result.stage_ns[stage] = SACCADE_NOT_MEASURED;
    TRY(fall_back(detector, job->frame, job->index, detector->launched_ns, error));
    return calls->collect(detector->lane, job, to_the_end, error);
}

static size_t select_faces(const engine *detector, const level *done, int width, int height) {
    const float size[2] = {(float)width, (float)height};
    box_pass passes[MAX_PASSES] = {0};
    for (int index = 0; index < done->pass_count; index++) {
        const network_pass *pass = &done->passes[index].network;
        const int turns = index / done->scale_count;
        passes[index] =
            (box_pass){.items = pass->candidates.items,
                       .count = *pass->candidates.count,
                       .source_per_pixel = {size[turns % 2] / (float)pass->gray.width,
                                            size[1 - turns % 2] / (float)pass->gray.height},
                       .quarter_turns = turns,
                       .source_size = {size[0], size[1]}};
    }
    const box_limits limits = {
        .min_score = done->passes[0].network.min_score,
        .nms_iou = (float)detector->settings->nms_iou,
        .max_faces = search_max_faces(detector->settings),
        .sure_score = search_weak_scores(detector->settings, detector->shared->net).below};
    const size_t count = boxes_select(
        passes, done->pass_count, detector->shared->net->largest_face_px, limits, &detector->boxes);
    const float *unit = passes[0].source_per_pixel;
    for (saccade_face *face = detector->boxes.faces; face < detector->boxes.faces + count; face++) {
        const float box[4] = {face->x / unit[0], face->y / unit[1], face->width / unit[0],
                              face->height / unit[1]};
        face->sharpness = gradient_sharpness(&done->binarize.tiles, done->width, done->height, box);
        pose_from_landmarks(face);
        face->quality = pose_quality(face, width, height);
    }
    return count;
}

saccade_status engine_collect(engine *detector, bool to_the_end, saccade_error *error) {
    const lane_job *job = &detector->job;
    TRY(finish_job(detector, to_the_end, error));

    saccade_frame *frame = job->frame;
    saccade_result *result = &frame->result;
    const level *done = job->jobs;
    const bool sideways = detector->settings->quarter_turns % 2;
    const float tile_count = (float)(done->binarize.tiles.rows * done->binarize.tiles.columns);
    result->width = sideways ? frame->picture.full_height : frame->picture.full_width;
    result->height = sideways ? frame->picture.full_width : frame->picture.full_height;
    if (frame->picture.encoding == ENCODING_JPEG)
        result->decode = job->jpeg ? "gpu" : "cpu";
    result->scale = done->scale;
    result->level = job->index;
    result->active_tiles = (float)done->gate.exchange->changed_tiles / tile_count;
    result->recomputed_tiles =
        done->is_gated ? (float)done->gate.exchange->refreshed_tiles / tile_count : 1;
    const size_t count = select_faces(detector, done, result->width, result->height);
    TRY(reserve_faces(frame, count, error));
    result->face_count = search_choose_reported(detector->settings, detector->shared->net, result,
                                                detector->boxes.faces, count);
    frame->unreported_faces = count - result->face_count;
    result->faces = memcpy(frame->faces.data, detector->boxes.faces, count * sizeof *result->faces);
    return SACCADE_OK;
}

const binarize_job *engine_last_measures(const engine *detector) {
    return &detector->job.jobs->binarize;
}

static saccade_status time_one_run(engine *detector, saccade_frame *frame, int index,
                                   int64_t *whole_ns, int64_t *longest_step_ns,
                                   saccade_error *error) {
    const bool one_step = detector->shared->facts.overlapping_jobs > 0;
    const int64_t start_ns = clock_now_ns();
    TRY(engine_submit(detector, frame, index, error));
    saccade_status status = SACCADE_AGAIN;
    while (status == SACCADE_AGAIN) {
        status = engine_collect(detector, one_step, error);
        const int64_t step_ns = clock_now_ns() - start_ns - *whole_ns;
        *whole_ns += step_ns;
        *longest_step_ns = step_ns > *longest_step_ns ? step_ns : *longest_step_ns;
    }
    return status;
}

static saccade_status time_levels(engine *detector, saccade_frame *frame, int runs,
                                  engine_costs *costs, saccade_error *error) {
    const saccade_result untouched = frame->result;
    for (int index = 0; index < detector->use.levels; index++) {
        gate_schedule *schedule = &detector->levels[index].schedule;
        const gate_schedule fresh = {.period_ns = schedule->period_ns};
        for (int run = 0; run < runs; run++) {
            int64_t whole_ns = 0, longest_step_ns = 0;
            const saccade_status status =
                time_one_run(detector, frame, index, &whole_ns, &longest_step_ns, error);
            frame->result = untouched;
            *schedule = fresh;
            TRY(status);
            if (run > 0 && whole_ns >= costs->level_ns[index])
                continue;
            costs->level_ns[index] = whole_ns;
            if (index == 0)
                costs->longest_step_ns = longest_step_ns;
        }
    }
    return SACCADE_OK;
}

saccade_status engine_warm_up(engine *detector, saccade_frame *frame, int runs, engine_costs *costs,
                              saccade_error *error) {
    source_frame *picture = &frame->picture;
    const bool has_both_decoders = is_gpu_jpeg(detector, picture);
    if (is_left_encoded(picture))
        TRY(gpu_jpeg_decode_on_host(&detector->jpeg, picture, error));
    TRY(engine_plan(detector, frame, NULL, frame, error));
    if (!has_both_decoders || !gpu_jpeg_pack(&detector->jpeg, picture))
        return time_levels(detector, frame, runs, costs, error);
    const uint8_t *decoded = picture->image.data;
    picture->image.data = NULL;
    const saccade_status status = time_levels(detector, frame, runs, costs, error);
    picture->image.data = decoded;
    return status;
}
