/* What a run's streams share: the model, and the GPU or the CPU's workers. Each stream has a lane,
 * numbered as its source is. One thread at a time uses the device. */
#ifndef SACCADE_DEVICE_DEVICE_H
#define SACCADE_DEVICE_DEVICE_H

#include "pipeline/device/history.h"
#include "pipeline/device/scheduler.h"
#include "pipeline/engine/engine.h"

typedef struct {
    engine *engine;
    bool has_levels;
    int64_t started_ns, cost_ns; /* of its frame so far */
    uint64_t order;              /* of submission, since two frames may start in one tick */
    const saccade_frame *frame;
} device_lane;

/* All zeros is a closed one. */
typedef struct {
    network *net;
    backend *shared;
    bool fell_back_to_pinned; /* from managed memory; the back end's facts have the reason */
    scheduler scheduler;
    device_history history;
    device_lane lanes[SACCADE_MAX_SOURCES];
    int running;                 /* frames */
    uint64_t submitted;          /* frames, ever */
    int64_t accounted_ns;        /* the moment up to which its time has been charged to lanes */
    preemption_meter preemption; /* of the thread that uses it */
} shared_device;

/* Close it even if this fails. */
saccade_status shared_device_open(shared_device *device, const saccade_settings *settings,
                                  int lane_count, saccade_error *error);
void shared_device_close(shared_device *device);

/* Once, before the lane's first frame. `settings` are its source's, and must outlive the device. */
void device_set_lane(shared_device *device, int lane, const saccade_settings *settings,
                     engine_use use, lane_terms terms);

/* Once every lane is set, and before any frame is planned. */
void device_choose_overlap(shared_device *device);

/* Runs the frame, and takes what it costs for the lane's load. `lead_ns` is how old the lane's
 * frames are expected to be when they are ready. */
saccade_status device_warm_up(shared_device *device, int lane, saccade_frame *frame,
                              int64_t lead_ns, engine_costs *costs, saccade_error *error);

/* Begins the frame that the scheduler chose. After an error the lane is idle. */
saccade_status device_submit(shared_device *device, int lane, saccade_frame *frame, int level_index,
                             saccade_error *error);

/* Goes on with a running lane's frame, as engine_collect does. Anything but SACCADE_AGAIN leaves
 * the lane idle. */
saccade_status device_collect(shared_device *device, int lane, bool to_the_end,
                              saccade_error *error);

/* Until then, no running frame is likely to be done. FOR_EVER if none runs. */
int64_t device_poll_at_ns(const shared_device *device);

/* True if the GPU stays busy though a frame that has ended is replaced late. */
bool device_has_work_to_spare(const shared_device *device);

/* The thread was elsewhere, so frames that a GPU finished meanwhile will only seem to cost more. */
void device_note_absence(shared_device *device, int64_t from_ns, int64_t to_ns);

/* Whom the device worked for between two moments. */
device_usage device_usage_between(const shared_device *device, int lane, int64_t from_ns,
                                  int64_t to_ns);

#endif
