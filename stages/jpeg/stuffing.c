/* Runs of one length are copied whole and then closed up. Searching for each 0xff in turn makes
 * every search wait for the one before, and a fine picture has thousands. */
#include "stages/jpeg/stuffing.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#ifdef __aarch64__
#include <arm_neon.h>
#elif defined(__x86_64__)
#include <emmintrin.h>
#endif

enum {
    RUN_BYTES = 64,
    VECTOR_BYTES = 16,
    /* Closing up after a run's last byte reads a run's length past its zero. */
    RUN_REACH_BYTES = 2 * RUN_BYTES + 1
};

/* A bit for each 0xff of a run, the first byte's lowest. */
static uint64_t find_markers(const uint8_t *run) {
#ifdef __aarch64__
    const uint8x16_t places = vreinterpretq_u8_u64(vdupq_n_u64(UINT64_C(0x8040201008040201)));
    uint8x16_t bits[RUN_BYTES / VECTOR_BYTES];
#pragma GCC unroll 4
    for (size_t at = 0; at < RUN_BYTES; at += VECTOR_BYTES)
        bits[at / VECTOR_BYTES] =
            vandq_u8(vceqq_u8(vld1q_u8(run + at), vdupq_n_u8(MARKER)), places);
    const uint8x16_t fours = vpaddq_u8(vpaddq_u8(bits[0], bits[1]), vpaddq_u8(bits[2], bits[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
#elif defined(__x86_64__)
    uint64_t markers = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < RUN_BYTES; at += VECTOR_BYTES) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)(run + at));
        markers |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(-1))) << at;
    }
    return markers;
#else
    uint64_t markers = 0;
    for (size_t at = 0; at < RUN_BYTES; at++)
        markers |= (uint64_t)(run[at] == MARKER) << at;
    return markers;
#endif
}

/* Stops at a marker, or near the end. */
static void copy_runs(const uint8_t **from, const uint8_t *end, uint8_t **to) {
    const uint8_t *run = *from;
    uint8_t *copy = *to; /* where the run would begin, were its remaining bytes all kept */
    bool begins_with_stuffing = false;
    for (; end - run >= RUN_REACH_BYTES; run += RUN_BYTES, copy += RUN_BYTES) {
        uint64_t markers = find_markers(run);
        memcpy(copy + begins_with_stuffing, run + begins_with_stuffing, RUN_BYTES);
        begins_with_stuffing = markers >> (RUN_BYTES - 1);
        for (; markers; markers &= markers - 1, copy--) {
            const int at = __builtin_ctzll(markers);
            if (run[at + 1] != 0) {
                *from = run + at;
                *to = copy + at;
                return;
            }
            memcpy(copy + at + 1, run + at + 2, RUN_BYTES);
        }
    }
    *from = run + begins_with_stuffing;
    *to = copy + begins_with_stuffing;
}

void copy_without_stuffing(instruction_set isa, const uint8_t **from, const uint8_t *end,
                           uint8_t **to) {
#ifdef __x86_64__
    if (isa == ISA_AVX512 && __builtin_cpu_supports("avx512vbmi2"))
        copy_runs_avx512(from, end, to);
#else
    (void)isa;
#endif
    copy_runs(from, end, to);
    while (*from < end) {
        const uint8_t byte = **from;
        if (byte == MARKER && (*from + 1 == end || (*from)[1] != 0))
            return;
        *(*to)++ = byte;
        *from += byte == MARKER ? 2 : 1;
    }
}
