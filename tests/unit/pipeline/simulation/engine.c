/* A device whose frames take what their scenario says, and find no face. */
#include "world.h"

#include "pipeline/device/model.h"

#include <math.h>

struct engine {
    const scenario *script;
    saccade_frame *frame;
    int64_t work_ns, left_ns, done_ns;
};

STAND_IN(saccade_status, model_load,
         (const saccade_settings *settings, network **net, saccade_error *error)) {
    static network empty;
    (void)settings, (void)error;
    *net = &empty;
    return SACCADE_OK;
}

STAND_IN(void, network_free, (network * net)) {
    (void)net;
}

static void close_backend(backend *self) {
    (void)self;
}

STAND_IN(saccade_status, backend_open_cpu,
         (const saccade_settings *settings, const network *net, backend **opened,
          saccade_error *error)) {
    static const backend_calls CALLS = {.close = close_backend};
    static backend scripted;
    (void)settings, (void)error;
    scripted = (backend){.calls = &CALLS,
                         .net = net,
                         .facts = {.backend = "scripted",
                                   .kernels = "none",
                                   .memory = "host",
                                   .overlapping_jobs = world.machine.is_gpu ? 2 : 0}};
    *opened = &scripted;
    return SACCADE_OK;
}

STAND_IN(saccade_status, engine_open, (backend * shared, engine **opened, saccade_error *error)) {
    (void)shared, (void)error;
    require((*opened = calloc(1, sizeof **opened)));
    (*opened)->script = &world.scripts[world.engines++];
    return SACCADE_OK;
}

STAND_IN(void, engine_close, (engine * detector)) {
    free(detector);
}

STAND_IN(void, engine_set_use,
         (engine * detector, const saccade_settings *settings, engine_use use)) {
    (void)detector, (void)settings, (void)use;
}

STAND_IN(gpu_stream, engine_stream, (const engine *detector)) {
    (void)detector;
    return NULL;
}

STAND_IN(saccade_status, engine_plan,
         (engine * detector, const saccade_frame *like, const shared_buffer *buffer,
          saccade_frame *spare, saccade_error *error)) {
    (void)detector, (void)like, (void)buffer, (void)spare, (void)error;
    return SACCADE_OK;
}

static int64_t step_of(int64_t left_ns) {
    const int64_t step_ns = NS_PER_MS * world.machine.step_ms;
    return step_ns && step_ns < left_ns && !world.machine.is_gpu ? step_ns : left_ns;
}

STAND_IN(saccade_status, engine_warm_up,
         (engine * detector, saccade_frame *frame, int runs, engine_costs *costs,
          saccade_error *error)) {
    (void)frame, (void)runs, (void)error;
    for (int index = 0; index < MAX_LEVELS; index++)
        costs->level_ns[index] = NS_PER_MS * detector->script->cost_ms[index];
    costs->longest_step_ns = step_of(costs->level_ns[0]);
    return SACCADE_OK;
}

static void assert_has_its_pixels(const saccade_frame *frame) {
    assert_memory_equal(frame->picture.pixels.image.data, &frame->timing.number, sizeof(uint64_t));
}

STAND_IN(saccade_status, engine_submit,
         (engine * detector, saccade_frame *frame, int index, saccade_error *error)) {
    const frame_fate *fate = &detector->script->fates[frame->timing.number];
    const double factor = fate->cost_factor ? fate->cost_factor : 1;
    (void)error;
    assert_null(detector->frame);
    assert_has_its_pixels(frame);
    detector->frame = frame;
    detector->left_ns = detector->work_ns =
        NS_PER_MS * (lround(detector->script->cost_ms[index] * factor) + fate->stalled_ms +
                     fate->preempted_ms + fate->gpu_ms);
    detector->done_ns = world.gpu_free_ns =
        later_ns(world.gpu_free_ns, clock_now_ns()) + detector->work_ns;
    if (world.machine.is_gpu)
        detector->work_ns = detector->done_ns - clock_now_ns();
    virtual_add_preemption(NS_PER_MS * fate->preempted_ms);
    frame->result.level = index;
    frame->result.recomputed_tiles = fate->gated ? 0.1F : 1;
    if (fate->gpu_ms || world.machine.is_gpu)
        frame->result.stage_ns[SACCADE_STAGE_SYNC] = 0;
    return SACCADE_OK;
}

/* True once the frame is done. */
static bool advance(engine *detector, bool to_the_end) {
    if (world.machine.is_gpu) {
        virtual_sleep_until(to_the_end ? detector->done_ns : 0);
        return clock_now_ns() >= detector->done_ns;
    }
    const int64_t step_ns = to_the_end ? detector->left_ns : step_of(detector->left_ns);
    virtual_sleep_until(clock_now_ns() + step_ns);
    detector->left_ns -= step_ns;
    return !detector->left_ns;
}

STAND_IN(saccade_status, engine_collect,
         (engine * detector, bool to_the_end, saccade_error *error)) {
    (void)error;
    if (!advance(detector, to_the_end))
        return SACCADE_AGAIN;
    assert_has_its_pixels(detector->frame);
    detector->frame->result.stage_ns[SACCADE_STAGE_DETECT] = detector->work_ns;
    detector->frame = NULL;
    return SACCADE_OK;
}
