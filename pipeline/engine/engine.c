#include "pipeline/engine/plan.h"

#include "pipeline/engine/search.h"
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/gradient/gradient.h"

#include <stdlib.h>
#include <string.h>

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
    gpu_jpeg_free(&self->jpeg);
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
    return find_boxes(self, done, frame, error);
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
