/* The baseline of the adapters' benchmarks: a push from C. */
#ifndef SACCADE_TESTS_PUSH_TIMER_H
#define SACCADE_TESTS_PUSH_TIMER_H

#include <saccade/saccade.h>

/* The call's time less the frame's latency, which is the library's bookkeeping. */
SACCADE_API int time_beyond_latency_ns(saccade_pipeline *pipeline, const saccade_input *input);

#endif
