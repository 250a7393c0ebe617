/* Whole runs of the shipped pipeline, through its public calls, on a clock that the test moves.
 * Only the sources, the engine and the threads are stand-ins. */
#ifndef SACCADE_TESTS_SIMULATION_H
#define SACCADE_TESTS_SIMULATION_H

#include "pipeline/stream/degrade.h"

enum {
    MOST_FRAMES = 2000,
    MOST_SOURCES = 24
};

/* What befalls one frame, beyond the usual. */
typedef struct {
    int bytes_late_ms, overslept_ms, preempted_ms, stalled_ms, gpu_ms, caller_ms;
    int stage_stalled_ms; /* in the last of the user's stages */
    bool stage_fails;
    double cost_factor; /* 0 means 1 */
    bool gated;         /* the gate spares part of it */
    bool lost, corrupt;
    bool unplugged; /* its read ends the source with an error */
} frame_fate;

/* One source. */
typedef struct {
    int policy, frames, period_ms, deadline_ms;
    int stated_period_ms; /* the period that it claims to have, if that is not its real one */
    int first_frame_ms;   /* after the start */
    bool camera, unpaced;
    int readout_ms, decode_ms, caller_ms;
    int boxes_stage_ms, results_stage_ms; /* the user's, named "early" and "late"; 0 for none */
    int cost_ms[MAX_LEVELS];
    frame_fate fates[MOST_FRAMES];
} scenario;

typedef struct {
    bool is_gpu;     /* it runs the frames that it is given whole and in order, beside the host */
    int step_ms;     /* of the CPU's work between two choices; 0 for a whole frame */
    bool own_thread; /* the caller starts the pipeline, and collects */
} simulated_machine;

typedef struct {
    saccade_result results[MOST_SOURCES][MOST_FRAMES];
    int64_t user_ns[MOST_SOURCES][MOST_FRAMES]; /* the times in each result's notes */
    int counts[MOST_SOURCES];
    bool said_to_hold[MOST_SOURCES]; /* in its run info */
    char notices[2000];              /* a line each */
    saccade_error ending;
} simulated_run;

/* What it gives lasts until the next call. It fails the test if a frame comes twice or out of
 * order, if its pixels change while the engine has them, or if a frame leaks. */
const simulated_run *simulate_together(const scenario *scripts, int count,
                                       simulated_machine machine);

/* One source, of which every frame must come. */
const saccade_result *simulate(const scenario *script);

#endif
