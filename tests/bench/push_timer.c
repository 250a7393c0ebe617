#include "tests/bench/push_timer.h"

#include <stdlib.h>
#include <time.h>

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int time_beyond_latency_ns(saccade_pipeline *pipeline, const saccade_input *input) {
    const saccade_result *result;
    const int64_t start_ns = now_ns();
    if (saccade_pipeline_push_input(pipeline, input, &result, NULL) != SACCADE_OK)
        abort();
    return (int)(now_ns() - start_ns - result->latency_ns);
}
