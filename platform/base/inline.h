/* Small definitions that scalar code and kernels share. */
#ifndef SACCADE_PLATFORM_INLINE_H
#define SACCADE_PLATFORM_INLINE_H

#include <stddef.h>

#ifdef __CUDACC__
#define HOST_DEVICE static inline __host__ __device__
#else
#define HOST_DEVICE static inline
#endif

/* Launchers are compiled as C++ and called from C. */
#ifdef __cplusplus
#define C_LINKAGE extern "C"
#else
#define C_LINKAGE
#endif

/* cudaStream_t, for headers that must not need CUDA's. */
typedef struct CUstream_st *gpu_stream;

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

HOST_DEVICE int min_int(int a, int b) {
    return a < b ? a : b;
}

HOST_DEVICE int max_int(int a, int b) {
    return a > b ? a : b;
}

HOST_DEVICE int clamp_int(int value, int low, int high) {
    return min_int(max_int(value, low), high);
}

HOST_DEVICE int divide_up(int value, int divisor) {
    return (value + divisor - 1) / divisor;
}

HOST_DEVICE int round_up(int value, int multiple) {
    return divide_up(value, multiple) * multiple;
}

HOST_DEVICE size_t round_up_size(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

#endif
