#include "pipeline/device/device.h"

#include "pipeline/device/model.h"
#include "pipeline/engine/engine.h"
#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 32,
    FRAME_BYTES = SIDE * SIDE
};

static saccade_status find_best_face(engine *detector, saccade_frame *frame, saccade_face *best,
                                     saccade_error *error) {
    source_frame *picture = &frame->picture;
    const frame_pixels shape =
        pixels_shape(layout_from_format(SACCADE_FORMAT_GREY), SIDE, SIDE, SIDE);
    TRY(pixels_reserve(&picture->pixels, &shape, &picture->memory, SIDE, error));
    for (int at = 0; at < FRAME_BYTES; at++)
        picture->memory.host[at] = (uint8_t)(at * at / 7);
    picture->full_width = picture->full_height = SIDE;
    TRY(engine_submit(detector, frame, 0, error));
    TRY(engine_collect(detector, true, error));
    /* With no model there is no face, and the measures alone are compared. */
    *best = frame->result.face_count ? frame->result.faces[0]
                                     : (saccade_face){.width = SIDE, .height = SIDE};
    best->sharpness = engine_sharpness(detector, &frame->result, best);
    return SACCADE_OK;
}

/* With the gate off, the network and the measures read the frame side by side. */
static saccade_status compare(backend *shared, saccade_settings *settings, frame_pool *pool,
                              engine **detector, saccade_error *error) {
    saccade_face faces[2];
    settings->min_score = 0;
    settings->max_faces = 1;
    TRY(frame_pool_open(pool, 2, shared->facts.frame_memory, error));
    pool->frames[1].picture.memory.kind = shared->dump_memory;
    TRY(engine_open(shared, detector, error));
    engine_set_use(*detector, settings, (engine_use){.levels = 1});
    for (int index = 0; index < 2; index++)
        TRY(find_best_face(*detector, &pool->frames[index], &faces[index], error));
    if (faces[0].score != faces[1].score || faces[0].sharpness != faces[1].sharpness)
        return FAIL(error, SACCADE_ERROR_GPU,
                    "a frame gives another result from %s memory than from pinned memory; use "
                    "--memory pinned",
                    shared->facts.memory);
    return SACCADE_OK;
}

/* CUDA does not promise that a graph's parallel branches may touch managed memory that is attached
 * to the launching stream alone, so a frame's real graph is tried before any source opens.
 * SACCADE_ERROR_GPU unless a small frame gives the same face from the back end's frame memory as
 * from pinned memory. */
static saccade_status graph_check(backend *shared, saccade_error *error) {
    saccade_settings *settings = saccade_settings_create();
    frame_pool pool = {0};
    engine *detector = NULL;
    const saccade_status status = settings ? compare(shared, settings, &pool, &detector, error)
                                           : FAIL_MEMORY(error, "the check of the GPU");
    engine_close(detector);
    frame_pool_close(&pool);
    saccade_settings_free(settings);
    return status;
}

static void close_backend(shared_device *device) {
    for (device_lane *lane = device->lanes; lane < device->lanes + SACCADE_MAX_SOURCES; lane++) {
        engine_close(lane->engine);
        lane->engine = NULL;
    }
    if (device->shared)
        device->shared->calls->close(device->shared);
    device->shared = NULL;
}

static bool has_managed_memory(const shared_device *device) {
    const char *memory = device->shared ? device->shared->facts.memory : NULL;
    return memory && strcmp(memory, "managed") == 0;
}

static saccade_status open_backend(shared_device *device, const saccade_settings *settings,
                                   bool on_gpu, saccade_error *error) {
    TRY((on_gpu ? backend_open_cuda : backend_open_cpu)(settings, device->net, &device->shared,
                                                        error));
    if (has_managed_memory(device))
        TRY(graph_check(device->shared, error));
    for (int lane = 0; lane < device->scheduler.lane_count; lane++)
        TRY(engine_open(device->shared, &device->lanes[lane].engine, error));
    return SACCADE_OK;
}

/* Leaves in `reason` why the GPU is used, or why it cannot be. */
static saccade_status open_gpu(shared_device *device, const saccade_settings *settings,
                               saccade_error *reason) {
    const saccade_status status = open_backend(device, settings, true, reason);
    if (status == SACCADE_OK && settings->backend == BACKEND_AUTO)
        error_write(reason, SACCADE_OK, "a GPU was found");
    if (status == SACCADE_OK || settings->memory != MEMORY_AUTO || !has_managed_memory(device))
        return status;
    /* Pinned memory costs a little time, and the CPU a great deal. */
    close_backend(device);
    saccade_settings *pinned = saccade_settings_create();
    if (!pinned)
        return status;
    settings_copy_alone(pinned, settings);
    pinned->memory = MEMORY_PINNED;
    const saccade_status retried = open_backend(device, pinned, true, NULL);
    saccade_settings_free(pinned);
    if (retried != SACCADE_OK)
        return status;
    error_write(reason, SACCADE_OK, "managed memory failed its check: %s", reason->message);
    device->fell_back_to_pinned = true;
    return SACCADE_OK;
}

saccade_status shared_device_open(shared_device *device, const saccade_settings *settings,
                                  int lane_count, saccade_error *error) {
    device->scheduler.lane_count = lane_count;
    if (settings->decode == DECODE_GPU && settings->backend == BACKEND_CPU)
        return FAIL(error, SACCADE_ERROR_USAGE, "--decode gpu cannot go with --backend cpu");
    TRY(model_load(settings, &device->net, error));
    saccade_error reason = {.message = "as asked"};
    if (settings->backend != BACKEND_CPU) {
        const saccade_status status = open_gpu(device, settings, &reason);
        if (status != SACCADE_OK && settings->backend == BACKEND_CUDA)
            return FAIL(error, status, "cannot use the CUDA back end: %s", reason.message);
        if (status != SACCADE_OK && settings->decode == DECODE_GPU)
            return FAIL(error, status, "cannot decode on the GPU: %s", reason.message);
        if (status != SACCADE_OK)
            close_backend(device);
    }
    if (!device->shared)
        TRY(open_backend(device, settings, false, error));
    backend_facts *facts = &device->shared->facts;
    snprintf(facts->reason, sizeof facts->reason, "%.*s", (int)sizeof facts->reason - 1,
             reason.message);
    return SACCADE_OK;
}

void shared_device_close(shared_device *device) {
    close_backend(device);
    preemption_close(&device->preemption);
    network_free(device->net);
    device->net = NULL;
}

void device_set_lane(shared_device *device, int lane, const saccade_settings *settings,
                     engine_use use, lane_terms terms) {
    engine_set_use(device->lanes[lane].engine, settings, use);
    device->scheduler.lanes[lane].terms = terms;
    device->lanes[lane].has_levels = use.levels > 1;
}

void device_choose_overlap(shared_device *device) {
    backend_facts *facts = &device->shared->facts;
    facts->gpu_parts = facts->overlapping_jobs ? scheduler_gpu_parts(&device->scheduler) : 1;
    device->scheduler.overlapping = facts->overlapping_jobs * facts->gpu_parts;
}

saccade_status device_warm_up(shared_device *device, int lane, saccade_frame *frame,
                              int64_t lead_ns, engine_costs *costs, saccade_error *error) {
    /* The first run pays for page faults and loading, so costs that matter come from later ones. */
    const bool costs_matter = device->lanes[lane].has_levels || device->scheduler.lane_count > 1;
    TRY(engine_warm_up(device->lanes[lane].engine, frame, costs_matter ? 3 : 1, costs, error));
    lane_claim *claim = &device->scheduler.lanes[lane];
    claim->cost_ns = (double)costs->level_ns[0];
    claim->lead_ns = (double)lead_ns;
    claim->longest_step_ns = costs->longest_step_ns;
    return SACCADE_OK;
}

/* Each moment of the device's time goes to one lane. Of frames that overlap on a GPU, that is the
 * one that ends first, so the costs add up to the time that the GPU was busy. */
static void charge(shared_device *device, device_turn turn) {
    turn.from_ns = later_ns(turn.from_ns, device->accounted_ns);
    if (turn.to_ns <= turn.from_ns)
        return;
    history_add(&device->history, turn);
    device->lanes[turn.lane].cost_ns += turn.to_ns - turn.from_ns;
    device->accounted_ns = turn.to_ns;
}

static void charge_until(shared_device *device, int lane, int64_t to_ns) {
    charge(device,
           (device_turn){.lane = lane, .from_ns = device->lanes[lane].started_ns, .to_ns = to_ns});
}

static int oldest_running_lane(const shared_device *device) {
    int oldest = NO_LANE;
    for (int lane = 0; lane < device->scheduler.lane_count; lane++)
        if (device->scheduler.lanes[lane].state == LANE_RUNNING &&
            (oldest == NO_LANE || device->lanes[lane].order < device->lanes[oldest].order))
            oldest = lane;
    return oldest;
}

static void finish(shared_device *device, int lane) {
    const device_lane *done = &device->lanes[lane];
    /* Planning happens once, and says nothing of the frames to come. */
    const int64_t planning_ns = done->frame->result.stage_ns[SACCADE_STAGE_PLAN];
    const int64_t cost_ns = done->cost_ns - (planning_ns > 0 ? planning_ns : 0);
    scheduler_finish(&device->scheduler, lane, cost_ns > 0 ? cost_ns : 0);
    device->running--;
}

saccade_status device_submit(shared_device *device, int lane, saccade_frame *frame, int level_index,
                             saccade_error *error) {
    device_lane *begun = &device->lanes[lane];
    begun->frame = frame;
    begun->cost_ns = 0;
    begun->order = device->submitted++;
    begun->started_ns = clock_now_ns();
    scheduler_start(&device->scheduler, lane, begun->started_ns);
    device->running++;
    const saccade_status status = engine_submit(begun->engine, frame, level_index, error);
    if (status != SACCADE_OK || !device->scheduler.overlapping)
        charge_until(device, lane, clock_now_ns());
    if (status != SACCADE_OK)
        finish(device, lane);
    return status;
}

static saccade_status collect_from_cpu(shared_device *device, int lane, bool to_the_end,
                                       saccade_error *error) {
    /* A source that waits while the host runs something else is not to blame this one for it. */
    const bool others_wait = device->scheduler.lane_count > 1;
    const int64_t preempted_ns = others_wait ? preemption_read_ns(&device->preemption) : 0;
    device_turn turn = {.lane = lane, .from_ns = clock_now_ns()};
    const saccade_status status = engine_collect(device->lanes[lane].engine, to_the_end, error);
    turn.to_ns = clock_now_ns();
    turn.preempted_ns = others_wait ? preemption_read_ns(&device->preemption) - preempted_ns : 0;
    charge(device, turn);
    return status;
}

static saccade_status collect_from_gpu(shared_device *device, int lane, bool to_the_end,
                                       saccade_error *error) {
    const saccade_status status = engine_collect(device->lanes[lane].engine, to_the_end, error);
    if (status == SACCADE_AGAIN)
        return status;
    /* A frame that overtakes an older one leaves it the time before its own start. */
    charge_until(device, oldest_running_lane(device), device->lanes[lane].started_ns);
    charge_until(device, lane, clock_now_ns());
    return status;
}

saccade_status device_collect(shared_device *device, int lane, bool to_the_end,
                              saccade_error *error) {
    const saccade_status status =
        (device->scheduler.overlapping ? collect_from_gpu : collect_from_cpu)(device, lane,
                                                                              to_the_end, error);
    if (status != SACCADE_AGAIN)
        finish(device, lane);
    return status;
}

int64_t device_poll_at_ns(const shared_device *device) {
    /* Frames vary, and a thread takes a while to wake. */
    const double sure_share = device->scheduler.overlapping ? 0.7 : 0;
    int64_t first_ns = FOR_EVER;
    for (int lane = 0; lane < device->scheduler.lane_count; lane++) {
        const lane_claim *claim = &device->scheduler.lanes[lane];
        const int64_t at_ns =
            device->lanes[lane].started_ns + (int64_t)(sure_share * claim->cost_ns);
        if (claim->state == LANE_RUNNING && at_ns < first_ns)
            first_ns = at_ns;
    }
    return first_ns;
}

bool device_has_work_to_spare(const shared_device *device) {
    const int parts = device->shared->facts.gpu_parts;
    return parts > 1 && device->running > parts;
}

void device_note_absence(shared_device *device, int64_t from_ns, int64_t to_ns) {
    if (!device->scheduler.overlapping || !device->running)
        return;
    charge_until(device, oldest_running_lane(device), from_ns);
    device->accounted_ns = to_ns;
}

device_usage device_usage_between(const shared_device *device, int lane, int64_t from_ns,
                                  int64_t to_ns) {
    if (device->scheduler.lane_count == 1)
        return (device_usage){0};
    device_turn unfinished = {0};
    if (device->scheduler.overlapping && device->running) {
        unfinished.lane = oldest_running_lane(device);
        unfinished.from_ns =
            later_ns(device->lanes[unfinished.lane].started_ns, device->accounted_ns);
        unfinished.to_ns = to_ns;
    }
    return history_usage(&device->history, unfinished,
                         (device_turn){.lane = lane, .from_ns = from_ns, .to_ns = to_ns});
}
