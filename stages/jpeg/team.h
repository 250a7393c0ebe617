/* The threads of one block on the GPU, or the one thread that stands for them on the host. A step
 * that is written for a team is the same code in both places. */
#ifndef SACCADE_CAPTURE_JPEG_TEAM_H
#define SACCADE_CAPTURE_JPEG_TEAM_H

#include "platform/base/inline.h"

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

typedef struct {
    uint32_t rank, size;
} team;

#define FOR_SHARE_OF(crew, index, count)                                                           \
    for (uint32_t index = (crew).rank; (index) < (count); (index) += (crew).size)

typedef struct __attribute__((aligned(16), may_alias)) {
    uint32_t words[4];
} sixteen_bytes;

typedef struct __attribute__((aligned(8), may_alias)) {
    uint32_t words[2];
} eight_bytes;

TEAM_STEP void team_copy(team crew, void *to, const void *from, uint32_t bytes) {
    FOR_SHARE_OF(crew, index, bytes / (uint32_t)sizeof(sixteen_bytes)) {
        ((sixteen_bytes *)to)[index] = ((const sixteen_bytes *)from)[index];
    }
}

enum {
    SUMMED_TOGETHER = sizeof(sixteen_bytes) / sizeof(uint32_t)
};

#ifdef __CUDACC__

#include "platform/gpu/warp.cuh"

constexpr uint32_t WARP_THREADS = WARP; /* unsigned, as ranks are */

TEAM_STEP void team_wait(void) {
    __syncthreads();
}

/* It waits too. */
TEAM_STEP bool team_any(bool holds) {
    return __syncthreads_or(holds);
}

/* Returns the count before. */
TEAM_STEP uint32_t team_count_up(uint32_t *count) {
    return atomicAdd(count, 1);
}

TEAM_STEP uint32_t first_byte_highest(uint32_t word) {
    return __byte_perm(word, 0, 0x0123);
}

/* Of this lane's value and those of the lanes before it. */
TEAM_STEP uint32_t warp_running_sum(uint32_t lane, uint32_t sum) {
    UNROLLED
    for (uint32_t distance = 1; distance < WARP_THREADS; distance *= 2) {
        const uint32_t earlier = __shfl_up_sync(ALL_LANES, sum, distance);
        sum += lane >= distance ? earlier : 0;
    }
    return sum;
}

/* Replaces each value with the sum of those before it, and spoils any after them up to a multiple
 * of SUMMED_TOGETHER. Each warp takes a run of them. A kernel may call it once. */
TEAM_STEP void team_prefix_sums(team crew, uint32_t *values, uint32_t count) {
    __shared__ uint32_t run_sums[WARP_THREADS];
    uint4 *const vectors = reinterpret_cast<uint4 *>(values);
    const uint32_t vector_count = (count + SUMMED_TOGETHER - 1) / SUMMED_TOGETHER;
    const uint32_t lane = crew.rank % WARP_THREADS, warp = crew.rank / WARP_THREADS;
    const uint32_t turns = (vector_count + crew.size - 1) / crew.size;
    const uint32_t first = warp * turns * WARP_THREADS + lane;
    const auto vector_at = [=](uint32_t turn) {
        const uint32_t index = first + turn * WARP_THREADS;
        return turn < turns && index < vector_count ? vectors[index] : make_uint4(0, 0, 0, 0);
    };
    const auto total = [](uint4 vector) { return vector.x + vector.y + vector.z + vector.w; };
    uint32_t sum = 0;
    for (uint32_t turn = 0; turn < turns; turn += 4)
        sum += total(vector_at(turn)) + total(vector_at(turn + 1)) + total(vector_at(turn + 2)) +
               total(vector_at(turn + 3));
    sum = warp_running_sum(lane, sum);
    if (lane == WARP_THREADS - 1)
        run_sums[warp] = sum;
    __syncthreads();
    sum = warp_running_sum(lane, lane < warp ? run_sums[lane] : 0);
    uint4 next = vector_at(0);
    for (uint32_t turn = 0; turn < turns; turn++) {
        const uint4 own = next;
        next = vector_at(turn + 1);
        sum = __shfl_sync(ALL_LANES, sum, WARP_THREADS - 1) + warp_running_sum(lane, total(own));
        const uint32_t before = sum - total(own), index = first + turn * WARP_THREADS;
        if (index < vector_count)
            vectors[index] =
                make_uint4(before, before + own.x, before + own.x + own.y, sum - own.w);
    }
}

#else

TEAM_STEP void team_wait(void) {}

TEAM_STEP bool team_any(bool holds) {
    return holds;
}

TEAM_STEP uint32_t team_count_up(uint32_t *count) {
    return (*count)++;
}

TEAM_STEP uint32_t first_byte_highest(uint32_t word) {
    return __builtin_bswap32(word);
}

TEAM_STEP void team_prefix_sums(team crew, uint32_t *values, uint32_t count) {
    (void)crew;
    for (uint32_t index = 0, sum = 0; index < count; index++) {
        const uint32_t value = values[index];
        values[index] = sum;
        sum += value;
    }
}

#endif

#endif
