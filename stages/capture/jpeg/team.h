/* The threads of one block on the GPU, or the one thread that stands for them on the host. A step
 * that is written for a team is the same code in both places. */
#ifndef SACCADE_CAPTURE_JPEG_TEAM_H
#define SACCADE_CAPTURE_JPEG_TEAM_H

#include "platform/inline.h"

#include <stdbool.h>
#include <stdint.h>

/* A step must be inlined for the compiler to see which of its pointers are to shared memory. */
#ifdef __CUDACC__
#define TEAM_STEP static __forceinline__ __device__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#else
#define TEAM_STEP static inline
#define UNROLLED
#define ROLLED
#endif

#define RARELY(condition) __builtin_expect(condition, 0)

enum {
    WARP_THREADS = 32
};

typedef struct {
    uint32_t rank, size;
} team;

#define FOR_SHARE_OF(crew, index, count)                                                           \
    for (uint32_t index = (crew).rank; (index) < (count); (index) += (crew).size)

typedef struct __attribute__((aligned(16), may_alias)) {
    uint32_t words[4];
} sixteen_bytes;

TEAM_STEP void team_copy(team crew, void *to, const void *from, uint32_t bytes) {
    FOR_SHARE_OF(crew, index, bytes / (uint32_t)sizeof(sixteen_bytes)) {
        ((sixteen_bytes *)to)[index] = ((const sixteen_bytes *)from)[index];
    }
}

#ifdef __CUDACC__

TEAM_STEP void team_wait(void) {
    __syncthreads();
}

/* Returns the count before. */
TEAM_STEP uint32_t team_count_up(uint32_t *count) {
    return atomicAdd(count, 1);
}

/* The sum of the values of the threads before this one. A kernel may call it once. */
TEAM_STEP uint32_t team_sum_before(team crew, uint32_t value) {
    __shared__ uint32_t warp_sums[WARP_THREADS];
    const uint32_t lane = crew.rank % WARP_THREADS, warp = crew.rank / WARP_THREADS;
    uint32_t sum = value;
    UNROLLED
    for (uint32_t distance = 1; distance < WARP_THREADS; distance *= 2) {
        const uint32_t earlier = __shfl_up_sync(0xffffffff, sum, distance);
        sum += lane >= distance ? earlier : 0;
    }
    if (lane == WARP_THREADS - 1)
        warp_sums[warp] = sum;
    __syncthreads();
    for (uint32_t earlier = 0; earlier < warp; earlier++)
        sum += warp_sums[earlier];
    return sum - value;
}

#else

TEAM_STEP void team_wait(void) {}

TEAM_STEP uint32_t team_count_up(uint32_t *count) {
    return (*count)++;
}

TEAM_STEP uint32_t team_sum_before(team crew, uint32_t value) {
    (void)crew;
    (void)value;
    return 0;
}

#endif

/* Replaces each value with the sum of those before it. */
TEAM_STEP void team_prefix_sums(team crew, uint32_t *values, uint32_t count) {
    const uint32_t share = (count + crew.size - 1) / crew.size, first = crew.rank * share;
    const uint32_t end = first + share < count ? first + share : count;
    uint32_t sum = 0;
    for (uint32_t index = first; index < end; index++)
        sum += values[index];
    sum = team_sum_before(crew, sum);
    for (uint32_t index = first; index < end; index++) {
        const uint32_t value = values[index];
        values[index] = sum;
        sum += value;
    }
}

#endif
