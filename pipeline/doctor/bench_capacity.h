/* Finds how many sources of one video hold their deadlines, by running them. */
#ifndef SACCADE_DOCTOR_BENCH_CAPACITY_H
#define SACCADE_DOCTOR_BENCH_CAPACITY_H

#include <saccade/bench.h>

/* `model` may be NULL. */
saccade_status capacity_find(const saccade_bench_streams *test, const char *model,
                             saccade_bench_capacity *capacity, saccade_error *error);

#endif
