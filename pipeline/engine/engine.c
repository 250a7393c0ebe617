#include "pipeline/engine/engine.h"

#include "pipeline/engine/findings.h"
#include "pipeline/engine/plan.h"
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/gradient/gradient.h"

#include <stdlib.h>

struct engine {
    stream_plan plan;
    lane_job job;
    int64_t launched_ns;
    gate_schedule schedule_before; /* of the job's level, to go back to if its JPEG is rejected */
};

saccade_status engine_open(backend *shared, engine **opened, saccade_error *error) {
    engine *self = *opened = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "the detector");
    return plan_open(&self->plan, shared, error);
}

void engine_close(engine *self) {
    if (!self)
        return;
    plan_close(&self->plan);
    free(self);
}

void engine_set_use(engine *self, const saccade_settings *settings, engine_use use) {
    self->plan.settings = settings;
    self->plan.use = use;
}

saccade_status engine_plan(engine *self, const saccade_frame *like, const shared_buffer *buffer,
                           saccade_frame *spare, saccade_error *error) {
    return plan_ahead(&self->plan, like, buffer, spare, error);
}

static void add_time(saccade_frame *frame, saccade_stage stage, int64_t since_ns) {
    int64_t *stage_ns = &frame->result.stage_ns[stage];
    *stage_ns = (*stage_ns > 0 ? *stage_ns : 0) + clock_now_ns() - since_ns;
}

static saccade_status make_job(engine *self, saccade_frame *frame, int index,
                               saccade_error *error) {
    const int64_t start_ns = clock_now_ns();
    bool planned = false;
    TRY(plan_job(&self->plan, frame, index, &self->job, &planned, error));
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
    return self->plan.shared->calls->submit(self->plan.lane, job, error);
}

/* Starts the frame again, with libjpeg-turbo. The time since `lost_ns` went on decoding. */
static saccade_status fall_back(engine *self, saccade_frame *frame, int index, int64_t lost_ns,
                                saccade_error *error) {
    frame->gpu_refused_jpeg = true;
    TRY(gpu_jpeg_decode_on_host(&self->plan.jpeg, &frame->picture, error));
    add_time(frame, SACCADE_STAGE_CAPTURE, lost_ns);
    TRY(make_job(self, frame, index, error));
    return launch_job(self, error);
}

saccade_status engine_submit(engine *self, saccade_frame *frame, int index, saccade_error *error) {
    const source_frame *picture = &frame->picture;
    if (picture->pixels.where != PIXELS_ENCODED) {
        TRY(make_job(self, frame, index, error));
        return launch_job(self, error);
    }
    /* A new size may be a damaged header, which must cost neither the gate's picture nor, if it
     * cannot be planned for, more than its own frame. */
    const bool planned = !plan_would_lose_gate(&self->plan, picture) &&
                         make_job(self, frame, index, error) == SACCADE_OK;
    const int64_t start_ns = clock_now_ns();
    if (!planned || !gpu_jpeg_pack(&self->plan.jpeg, picture))
        return fall_back(self, frame, index, start_ns, error);
    add_time(frame, SACCADE_STAGE_CAPTURE, start_ns);
    return launch_job(self, error);
}

static saccade_status finish_job(engine *self, bool to_the_end, saccade_error *error) {
    const backend_calls *calls = self->plan.shared->calls;
    const lane_job *job = &self->job;
    TRY(calls->collect(self->plan.lane, job, to_the_end, error));
    if (!job->jpeg || !*job->jpeg->rejected)
        return SACCADE_OK;
    /* The gate has skipped the frame. */
    job->level->schedule = self->schedule_before;
    for (saccade_stage stage = SACCADE_STAGE_UPLOAD; stage <= SACCADE_STAGE_SYNC; stage++)
        job->frame->result.stage_ns[stage] = SACCADE_NOT_MEASURED;
    TRY(fall_back(self, job->frame, job->index, self->launched_ns, error));
    return calls->collect(self->plan.lane, job, to_the_end, error);
}

saccade_status engine_collect(engine *self, bool to_the_end, saccade_error *error) {
    TRY(finish_job(self, to_the_end, error));
    return findings_read(&self->plan, &self->job, error);
}

gpu_stream engine_stream(const engine *self) {
    return self->plan.lane->stream;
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
    const bool one_step = self->plan.shared->facts.overlapping_jobs > 0;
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
    for (int index = 0; index < self->plan.use.levels; index++) {
        gate_schedule *schedule = &self->plan.levels[index].schedule;
        const gate_schedule fresh = {.period_ns = schedule->period_ns};
        for (int run = 0; run < runs; run++) {
            int64_t whole_ns = 0, longest_step_ns = 0;
            self->plan.is_being_timed = true;
            const saccade_status status =
                time_one_run(self, frame, index, &whole_ns, &longest_step_ns, error);
            self->plan.is_being_timed = false;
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
    const bool has_both_decoders = plan_decodes_on_gpu(&self->plan, picture);
    if (picture->pixels.where == PIXELS_ENCODED)
        TRY(gpu_jpeg_decode_on_host(&self->plan.jpeg, picture, error));
    TRY(engine_plan(self, frame, NULL, frame, error));
    if (!has_both_decoders || !gpu_jpeg_pack(&self->plan.jpeg, picture))
        return time_levels(self, frame, runs, costs, error);
    const frame_pixels decoded = picture->pixels;
    picture->pixels = (frame_pixels){.layout = decoded.layout, .image = decoded.image};
    pixels_lay_out(&picture->pixels, PIXELS_ENCODED, NULL, decoded.image.stride);
    saccade_status status = engine_plan(self, frame, NULL, NULL, error);
    if (status == SACCADE_OK)
        status = time_levels(self, frame, runs, costs, error);
    picture->pixels = decoded;
    return status;
}
