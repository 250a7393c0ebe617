/* What the stand-ins of one simulated run share. */
#ifndef SACCADE_TESTS_SIMULATION_WORLD_H
#define SACCADE_TESTS_SIMULATION_WORLD_H

#include "pipeline/api/pipeline.h"
#include "platform/os/clock.h"
#include "simulation.h"
#include "tests/support/check.h"

/* Declares and begins the function that the linker's --wrap puts in the place of `name`. */
#define STAND_IN(type, name, parameters)                                                           \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

typedef struct {
    const scenario *scripts;
    simulated_machine machine;
    saccade_pipeline *pipeline;
    int engines;
    int64_t gpu_free_ns;
} simulated_world;

extern simulated_world world;

/* The calling thread is the only one, and the clock is at a moment after 0. */
void virtual_time_reset(void);

/* Lets the other threads run meanwhile. Of those due at one moment, the one that detects is first.
 */
void virtual_sleep_until(int64_t time_ns);

/* For the calling thread: its next timed wait ends this late, it has been without a CPU for this
 * much longer, and it has computed for this much longer. */
void virtual_oversleep(int64_t late_ns);
void virtual_add_preemption(int64_t lost_ns);
void virtual_add_cpu_time(int64_t used_ns);

#endif
