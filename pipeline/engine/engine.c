#include "pipeline/engine/engine.h"

#include "pipeline/engine/search.h"
#include "pipeline/frame.h"
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/picture/picture.h"
#include "stages/gradient/gradient.h"
#include "stages/jpeg/luma.h"
#include "stages/jpeg/packer.h"
#include "stages/people/boxes.h"

#include <stdlib.h>
#include <string.h>

/* All zeros, with a kind for `shared`, is a new one. */
typedef struct {
    struct jpeg_packer *packer;
    struct jpeg_reader *reader;
    shared_buffer shared; /* the packed picture, and whether it was rejected */
    jpeg_luma_job job;
} gpu_jpeg;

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
    bool met_cuda_frame;
    frame_layout planned;
    level levels[MAX_LEVELS];
    shared_buffer box_memory;
    box_workspace boxes;
    gpu_jpeg jpeg;
    lane_job job;
    int64_t launched_ns;
    gate_schedule schedule_before; /* of the job's level, to go back to if its JPEG is rejected */
};

static inline bool is_gpu_jpeg(const engine *self, const source_frame *picture) {
    return self->shared->facts.decodes_jpeg && picture->encoding == ENCODING_JPEG;
}

static jpeg_luma_job lay_out_jpeg(const source_frame *like, arena *work, arena *shared) {
    jpeg_luma_job job = jpeg_luma_place(like->full_width, like->full_height,
                                        max_int(like->reduce, 1), work, shared);
    job.packed = arena_take(shared, jpeg_packed_capacity(like->full_width, like->full_height));
    return job;
}

/* Gives it the memory that the host shares, for pictures like this one. */
static saccade_status gpu_jpeg_reserve(gpu_jpeg *decoder, const source_frame *like,
                                       saccade_error *error) {
    if (!decoder->packer && !(decoder->packer = jpeg_packer_create()))
        return FAIL_MEMORY(error, "the JPEG decoder");
    arena shared = {0};
    lay_out_jpeg(like, &(arena){0}, &shared);
    return shared_buffer_reserve(&decoder->shared, shared.used, error);
}

/* False if the picture is not for the GPU after all. */
static bool gpu_jpeg_pack(gpu_jpeg *decoder, const source_frame *picture) {
    const byte_buffer *bytes = &picture->encoded;
    int width = 0, height = 0;
    return jpeg_packer_read_header(decoder->packer, bytes->data, bytes->size, &width, &height) &&
           width == picture->full_width && height == picture->full_height &&
           jpeg_packer_pack(decoder->packer, (jpeg_scan *)decoder->job.packed,
                            jpeg_packed_capacity(width, height));
}

/* Gives the picture its pixels, or the error that its input would have met. */
static saccade_status gpu_jpeg_decode_on_host(gpu_jpeg *decoder, source_frame *picture,
                                              saccade_error *error) {
    const saccade_range chosen_range = picture->pixels.image.range;
    const bool gpu_takes_jpeg = picture->gpu_takes_jpeg;
    picture->gpu_takes_jpeg = false;
    const saccade_status status = jpeg_decode(&decoder->reader, picture->encoded.data,
                                              picture->encoded.size, false, picture, error);
    picture->gpu_takes_jpeg = gpu_takes_jpeg;
    picture->pixels.image.range = chosen_range;
    return status;
}

enum {
    USUAL_FACES = 64 /* so that one more face seldom allocates */
};

static lane_job job_on(const saccade_frame *frame) {
    const frame_pixels *pixels = &frame->picture.pixels;
    return (lane_job){.buffer =
                          pixels->where == PIXELS_ENCODED ? &frame->picture.memory : pixels->buffer,
                      .image = pixels->image};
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
static size_t place_levels(engine *self, const source_frame *picture, const lane_job *like,
                           arena *work, size_t result_bytes[MAX_LEVELS]) {
    for (int index = 0; index < self->use.levels; index++) {
        level *placed = &self->levels[index];
        arena results = {work->base ? placed->results.host : NULL, 0};
        level_place(placed, self->settings, self->shared->net, &like->image, self->use.gate, work,
                    &results);
        result_bytes[index] = results.used;
    }
    const size_t zeroed = work->used;
    if (is_gpu_jpeg(self, picture))
        self->jpeg.job = lay_out_jpeg(picture, work, &(arena){.base = self->jpeg.shared.host});
    self->shared->calls->place(self->lane, self->levels, self->use.levels, like, work);
    return zeroed;
}

static saccade_status place_boxes(engine *self, size_t most_result_bytes, saccade_error *error) {
    const size_t candidates = most_result_bytes / sizeof(candidate);
    arena memory = {0};
    boxes_place(candidates, search_max_faces(self->settings), &memory);
    TRY(shared_buffer_reserve(&self->box_memory, memory.used, error));
    self->boxes = boxes_place(candidates, search_max_faces(self->settings),
                              &(arena){self->box_memory.host, 0});
    return SACCADE_OK;
}

static saccade_status plan_levels(engine *self, const source_frame *picture, const lane_job *like,
                                  bool is_plane, saccade_error *error) {
    for (int index = 0; index < self->use.levels; index++)
        TRY(level_size(&self->levels[index], self->settings, self->shared->net, picture, is_plane,
                       index, error));
    if (is_gpu_jpeg(self, picture))
        TRY(gpu_jpeg_reserve(&self->jpeg, picture, error));
    arena work = {0};
    size_t result_bytes[MAX_LEVELS] = {0}, most_result_bytes = 0;
    const size_t zeroed = place_levels(self, picture, like, &work, result_bytes);
    TRY(self->shared->calls->reserve(self->lane, work.used, zeroed, &work.base, error));
    for (int index = 0; index < self->use.levels; index++) {
        level *placed = &self->levels[index];
        TRY(shared_buffer_reserve(&placed->results, result_bytes[index], error));
        memset(placed->results.host, 0, placed->zeroed_result_bytes);
        most_result_bytes =
            result_bytes[index] > most_result_bytes ? result_bytes[index] : most_result_bytes;
    }
    work.used = 0;
    place_levels(self, picture, like, &work, result_bytes);
    return place_boxes(self, most_result_bytes, error);
}

/* A stream that has met pixels in CUDA memory keeps a gray plane of its own, so that frames from
 * either place share one plan. A JPEG has one plan too, wherever it is decoded. */
static bool reads_in_place(const engine *self, const source_frame *picture, const lane_job *job) {
    const backend *shared = self->shared;
    if (self->met_cuda_frame)
        return false;
    if (is_gpu_jpeg(self, picture))
        return !image_is_limited_range(&job->image);
    return image_is_plane(&job->image, job->buffer) &&
           (!shared->calls->caches || shared->calls->caches(shared, job->buffer));
}

/* Points the job at the level `index`, and plans what that needs. */
static saccade_status get_ready(engine *self, const source_frame *picture, lane_job *job, int index,
                                bool *did_work, saccade_error *error) {
    self->met_cuda_frame |= picture->pixels.where == PIXELS_CUDA;
    const frame_layout layout = {.image = job->image,
                                 .full_width = picture->full_width,
                                 .full_height = picture->full_height,
                                 .is_plane = reads_in_place(self, picture, job),
                                 .is_gpu_jpeg = is_gpu_jpeg(self, picture)};
    *did_work = !is_same_layout(&self->planned, &layout);
    if (*did_work) {
        self->planned.image.width = 0;
        TRY(plan_levels(self, picture, job, layout.is_plane, error));
        self->planned = layout;
    }
    job->level = &self->levels[index];
    job->index = index;
    if (picture->pixels.where == PIXELS_ENCODED) {
        job->jpeg = &self->jpeg.job;
        job->buffer = &self->jpeg.shared;
    }
    const backend_calls *calls = self->shared->calls;
    return calls->prepare ? calls->prepare(self->lane, job, did_work, error) : SACCADE_OK;
}

/* Each has room for the largest level, and is laid out like the planes of `running`. */
static saccade_status place_dumps(const engine *self, const level *running, saccade_frame *frame,
                                  saccade_error *error) {
    for (int stage = 0; stage < DUMP_COUNT; stage++) {
        if (!self->settings->dumps[stage][0])
            continue;
        shared_buffer *memory = &frame->dump_memory[stage];
        arena largest = {0};
        arena_take_plane(&largest, self->levels[0].width, self->levels[0].height);
        memory->kind = self->shared->dump_memory;
        TRY(shared_buffer_reserve(memory, largest.used, error));
        frame->dumps[stage] =
            arena_take_plane(&(arena){memory->host, 0}, running->width, running->height);
    }
    return SACCADE_OK;
}

/* Gives the frame room for its faces. */
static saccade_status plan_faces(saccade_frame *frame, size_t count, saccade_error *error) {
    if (!bytes_reserve(&frame->faces,
                       (count > USUAL_FACES ? count : USUAL_FACES) * sizeof(saccade_face)))
        return FAIL_MEMORY(error, "the faces");
    return SACCADE_OK;
}

saccade_status engine_plan(engine *self, const saccade_frame *like, const shared_buffer *buffer,
                           saccade_frame *spare, saccade_error *error) {
    lane_job job = job_on(like);
    if (buffer && like->picture.pixels.where == PIXELS_SHARED) {
        job.image.data = buffer->host + (job.image.data - job.buffer->host);
        job.buffer = buffer;
    }
    bool did_work = false;
    for (int index = 0; index < self->use.levels; index++)
        TRY(get_ready(self, &like->picture, &job, index, &did_work, error));
    if (!spare)
        return SACCADE_OK;
    TRY(place_dumps(self, &self->levels[0], spare, error));
    return plan_faces(spare, 0, error);
}

/* Makes `job` this frame's at the level `index`. `did_work` is set if that took new planning. */
static saccade_status plan_job(engine *self, saccade_frame *frame, int index, bool *did_work,
                               saccade_error *error) {
    lane_job *job = &self->job;
    *job = job_on(frame);
    job->frame = frame;
    TRY(get_ready(self, &frame->picture, job, index, did_work, error));
    return place_dumps(self, job->level, frame, error);
}

saccade_status engine_open(backend *shared, engine **opened, saccade_error *error) {
    engine *self = *opened = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "the detector");
    self->shared = shared;
    self->jpeg.shared.kind = shared->result_memory;
    for (int index = 0; index < MAX_LEVELS; index++)
        self->levels[index].results.kind = shared->result_memory;
    return shared->calls->open_lane(shared, &self->lane, error);
}

void engine_close(engine *self) {
    if (!self)
        return;
    if (self->lane)
        self->shared->calls->close_lane(self->lane);
    for (int index = 0; index < MAX_LEVELS; index++)
        shared_buffer_free(&self->levels[index].results);
    shared_buffer_free(&self->box_memory);
    jpeg_packer_free(self->jpeg.packer);
    jpeg_reader_free(self->jpeg.reader);
    shared_buffer_free(&self->jpeg.shared);
    free(self);
}

void engine_set_use(engine *self, const saccade_settings *settings, engine_use use) {
    self->settings = settings;
    self->use = use;
}

static void add_time(saccade_frame *frame, saccade_stage stage, int64_t since_ns) {
    int64_t *stage_ns = &frame->result.stage_ns[stage];
    *stage_ns = (*stage_ns > 0 ? *stage_ns : 0) + clock_now_ns() - since_ns;
}

static saccade_status make_job(engine *self, saccade_frame *frame, int index,
                               saccade_error *error) {
    const int64_t start_ns = clock_now_ns();
    bool planned = false;
    TRY(plan_job(self, frame, index, &planned, error));
    if (planned)
        add_time(frame, SACCADE_STAGE_PLAN, start_ns);
    return SACCADE_OK;
}

static saccade_status launch_job(engine *self, saccade_error *error) {
    const lane_job *job = &self->job;
    level *running = job->level;
    self->schedule_before = running->schedule;
    self->launched_ns = clock_now_ns();
    gate_order(&running->schedule, running->binarize.tiles.rows, job->frame->timing.media_ns,
               running->gate.exchange);
    return self->shared->calls->submit(self->lane, job, error);
}

/* Starts the frame again, with libjpeg-turbo. The time since `lost_ns` went on decoding. */
static saccade_status fall_back(engine *self, saccade_frame *frame, int index, int64_t lost_ns,
                                saccade_error *error) {
    frame->gpu_refused_jpeg = true;
    TRY(gpu_jpeg_decode_on_host(&self->jpeg, &frame->picture, error));
    add_time(frame, SACCADE_STAGE_CAPTURE, lost_ns);
    TRY(make_job(self, frame, index, error));
    return launch_job(self, error);
}

/* A new plan forgets the gate's picture, which a damaged header must not cause. */
static bool would_lose_gate(const engine *self, const source_frame *picture) {
    const frame_layout *planned = &self->planned;
    return self->use.gate && planned->image.width &&
           (planned->full_width != picture->full_width ||
            planned->full_height != picture->full_height);
}

saccade_status engine_submit(engine *self, saccade_frame *frame, int index, saccade_error *error) {
    const source_frame *picture = &frame->picture;
    if (picture->pixels.where != PIXELS_ENCODED) {
        TRY(make_job(self, frame, index, error));
        return launch_job(self, error);
    }
    /* A size that cannot be planned for may be damage too, which fails only its own frame. */
    const bool planned =
        !would_lose_gate(self, picture) && make_job(self, frame, index, error) == SACCADE_OK;
    const int64_t start_ns = clock_now_ns();
    if (!planned || !gpu_jpeg_pack(&self->jpeg, picture))
        return fall_back(self, frame, index, start_ns, error);
    add_time(frame, SACCADE_STAGE_CAPTURE, start_ns);
    return launch_job(self, error);
}

static saccade_status finish_job(engine *self, bool to_the_end, saccade_error *error) {
    const backend_calls *calls = self->shared->calls;
    const lane_job *job = &self->job;
    TRY(calls->collect(self->lane, job, to_the_end, error));
    if (!job->jpeg || !*job->jpeg->rejected)
        return SACCADE_OK;
    /* The gate has skipped the frame. */
    job->level->schedule = self->schedule_before;
    for (saccade_stage stage = SACCADE_STAGE_UPLOAD; stage <= SACCADE_STAGE_SYNC; stage++)
        job->frame->result.stage_ns[stage] = SACCADE_NOT_MEASURED;
    TRY(fall_back(self, job->frame, job->index, self->launched_ns, error));
    return calls->collect(self->lane, job, to_the_end, error);
}

static void describe_passes(const level *done, const saccade_result *result, box_pass *passes) {
    const float size[2] = {(float)result->width, (float)result->height};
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
}

/* Leaves every face and head in the frame, best first. */
static saccade_status find_boxes(const engine *self, const level *done, saccade_frame *frame,
                                 saccade_error *error) {
    const saccade_settings *settings = self->settings;
    const network *net = self->shared->net;
    const selection rules = search_selection(settings, net);
    const box_workspace *work = &self->boxes;
    saccade_result *result = &frame->result;
    box_pass passes[MAX_PASSES] = {0};
    describe_passes(done, result, passes);
    box_limits limits = {.min_score = search_min_score(settings, net),
                         .nms_iou = (float)settings->nms_iou,
                         .vote_iou = net->vote_iou,
                         .max_faces = search_max_faces(settings),
                         .sure_score = rules.face.reported};
    const size_t faces = boxes_select(passes, done->pass_count, net->largest_face_px, limits, work);
    TRY(plan_faces(frame, faces, error));
    result->faces = memcpy(frame->faces.data, work->faces, faces * sizeof *result->faces);
    result->face_count = faces;
    if (!search_finds_heads(settings, net))
        return SACCADE_OK;
    limits.of_heads = true;
    limits.min_score = search_min_head_score(settings, net);
    limits.sure_score = rules.head.reported;
    const size_t count = boxes_select(passes, done->pass_count, net->largest_face_px, limits, work);
    if (!bytes_reserve(&frame->heads, count * sizeof *result->heads))
        return FAIL_MEMORY(error, "the heads");
    saccade_head *heads = (saccade_head *)(void *)frame->heads.data;
    for (size_t index = 0; index < count; index++) {
        const saccade_face *box = &work->faces[index];
        heads[index] = (saccade_head){box->x, box->y, box->width, box->height, box->score, 0};
    }
    result->heads = heads;
    result->head_count = count;
    return SACCADE_OK;
}

static void note_doubts(const engine *self, level *done, const saccade_result *result) {
    const network *net = self->shared->net;
    gate_doubts_note(
        &done->schedule.doubts, result->faces, result->face_count,
        (gate_doubt_terms){.from_score = search_doubted_score(self->settings, net),
                           .to_score = search_selection(self->settings, net).face.strong,
                           .across = (float)done->width / (float)result->width,
                           .down = (float)done->height / (float)result->height});
}

saccade_status engine_collect(engine *self, bool to_the_end, saccade_error *error) {
    const lane_job *job = &self->job;
    TRY(finish_job(self, to_the_end, error));

    saccade_frame *frame = job->frame;
    saccade_result *result = &frame->result;
    const level *done = job->level;
    const bool sideways = self->settings->quarter_turns % 2;
    const float tile_count = (float)(done->binarize.tiles.rows * done->binarize.tiles.columns);
    result->width = sideways ? frame->picture.full_height : frame->picture.full_width;
    result->height = sideways ? frame->picture.full_width : frame->picture.full_height;
    result->decode = frame->picture.decoder;
    if (frame->picture.encoding == ENCODING_JPEG)
        result->decode = job->jpeg ? "gpu" : "cpu";
    result->scale = done->scale;
    result->level = job->index;
    result->active_tiles = (float)done->gate.exchange->changed_tiles / tile_count;
    result->recomputed_tiles =
        done->is_gated ? (float)done->gate.exchange->refreshed_tiles / tile_count : 1;
    TRY(find_boxes(self, done, frame, error));
    if (done->is_gated)
        note_doubts(self, job->level, result);
    return SACCADE_OK;
}

gpu_stream engine_stream(const engine *self) {
    return self->lane->stream;
}

const binarize_job *engine_last_measures(const engine *self) {
    return &self->job.level->binarize;
}

float engine_sharpness(const engine *self, const saccade_result *result, const saccade_face *face) {
    const level *done = self->job.level;
    const float across = (float)result->width / (float)done->width,
                down = (float)result->height / (float)done->height;
    const float in_plane[4] = {face->x / across, face->y / down, face->width / across,
                               face->height / down};
    return gradient_sharpness(&done->binarize.tiles, done->width, done->height, in_plane);
}

static saccade_status time_one_run(engine *self, saccade_frame *frame, int index, int64_t *whole_ns,
                                   int64_t *longest_step_ns, saccade_error *error) {
    const bool one_step = self->shared->facts.overlapping_jobs > 0;
    const int64_t start_ns = clock_now_ns();
    TRY(engine_submit(self, frame, index, error));
    saccade_status status = SACCADE_AGAIN;
    while (status == SACCADE_AGAIN) {
        status = engine_collect(self, one_step, error);
        const int64_t step_ns = clock_now_ns() - start_ns - *whole_ns;
        *whole_ns += step_ns;
        *longest_step_ns = step_ns > *longest_step_ns ? step_ns : *longest_step_ns;
    }
    return status;
}

static saccade_status time_levels(engine *self, saccade_frame *frame, int runs, engine_costs *costs,
                                  saccade_error *error) {
    const saccade_result untouched = frame->result;
    for (int index = 0; index < self->use.levels; index++) {
        gate_schedule *schedule = &self->levels[index].schedule;
        const gate_schedule fresh = {.period_ns = schedule->period_ns};
        for (int run = 0; run < runs; run++) {
            int64_t whole_ns = 0, longest_step_ns = 0;
            const saccade_status status =
                time_one_run(self, frame, index, &whole_ns, &longest_step_ns, error);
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

saccade_status engine_warm_up(engine *self, saccade_frame *frame, int runs, engine_costs *costs,
                              saccade_error *error) {
    source_frame *picture = &frame->picture;
    const bool has_both_decoders = is_gpu_jpeg(self, picture);
    if (picture->pixels.where == PIXELS_ENCODED)
        TRY(gpu_jpeg_decode_on_host(&self->jpeg, picture, error));
    TRY(engine_plan(self, frame, NULL, frame, error));
    if (!has_both_decoders || !gpu_jpeg_pack(&self->jpeg, picture))
        return time_levels(self, frame, runs, costs, error);
    const frame_pixels decoded = picture->pixels;
    picture->pixels = (frame_pixels){.layout = decoded.layout, .image = decoded.image};
    pixels_lay_out(&picture->pixels, PIXELS_ENCODED, NULL, decoded.image.stride);
    const saccade_status status = time_levels(self, frame, runs, costs, error);
    picture->pixels = decoded;
    return status;
}
