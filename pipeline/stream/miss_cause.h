/* Says whether a frame was on time and, if not, what made it late. */
#ifndef SACCADE_STREAM_MISS_CAUSE_H
#define SACCADE_STREAM_MISS_CAUSE_H

#include "pipeline/frame.h"

/* What a stream's frames usually take. All zeros has seen no frame. */
typedef struct {
    double usual_ns[SACCADE_CAUSE_COUNT]; /* what each cause takes of a frame that is on time */
    uint64_t on_time_frames;
    int64_t last_work_ns;   /* that the detector spent on the frame before */
    double last_sink_share; /* of that frame's wait */
} usual_times;

/* Time in which the detector's thread, or the device, was not at a frame's service. */
typedef struct {
    int64_t caller_ns;    /* the caller, or a sink, had the thread */
    int64_t others_ns;    /* the device worked for other sources */
    int64_t preempted_ns; /* the thread had no CPU */
} lost_time;

/* The detector's side of a frame. */
typedef struct {
    int64_t taken_ns, detected_ns, done_ns;
    int64_t user_ns;         /* in the user's stages */
    int64_t behind_user_ns;  /* before it was taken, while those overran with earlier frames */
    int64_t paused_ns;       /* between its steps on the CPU, which counts as queueing */
    lost_time before, after; /* it was taken */
} detector_times;

/* The latest stretch in which the user's stages kept a stream from keeping up. All zeros is none.
 */
typedef struct {
    int64_t from_ns, to_ns;
    const char *stage;
    bool goes_on; /* the latest frame was part of it */
} stage_overrun;

void overrun_extend(stage_overrun *overrun, int64_t from_ns, int64_t to_ns, const char *stage);
int64_t overrun_overlap_ns(const stage_overrun *overrun, int64_t from_ns, int64_t to_ns);

/* Completes a result that has its deadline and the engine's stages: its first stages, its latency,
 * its status and its cause. */
void miss_cause_assign(usual_times *usual, const frame_timing *timing, detector_times times,
                       saccade_result *result);

#endif
