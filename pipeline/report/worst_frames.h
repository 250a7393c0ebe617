/* The few frames that a report names one by one. All zeros is empty. */
#ifndef SACCADE_REPORT_WORST_FRAMES_H
#define SACCADE_REPORT_WORST_FRAMES_H

#include "pipeline/report/user_text.h"
#include "stages/output/frame_log.h"

enum {
    WORST_FRAMES = 10
};

typedef struct {
    uint64_t frame;
    saccade_outcome status;
    saccade_cause cause;
    int64_t capture_ns, latency_ns, preempted_ns;
    int64_t stage_ns[SACCADE_STAGE_SLOTS];
    char file[KEPT_TEXT_BYTES], detail[KEPT_TEXT_BYTES];
} worst_frame;

typedef struct {
    int count;
    worst_frame frames[WORST_FRAMES];
} worst_frames;

/* Keeps the slowest frames, slowest first; of equals, the earliest. */
void worst_frames_add_slow(worst_frames *list, const saccade_result *result);

/* Keeps the first frames that it is given. */
void worst_frames_add_first(worst_frames *list, const saccade_result *result);

#endif
