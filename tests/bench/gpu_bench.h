/* How the programs that time kernels give up. */
#ifndef SACCADE_TESTS_BENCH_GPU_BENCH_H
#define SACCADE_TESTS_BENCH_GPU_BENCH_H

#include <cuda_runtime_api.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(bool holds, const char *why) {
    if (!holds) {
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, why);
        exit(1);
    }
}

static inline void check_cuda(cudaError_t code) {
    check(code == cudaSuccess, cudaGetErrorString(code));
}

#endif
