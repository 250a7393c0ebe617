/* The inverse DCT in the fixed-point arithmetic that libjpeg calls "slow integer", and its smaller
 * forms. Equal pixels need the same factors, in 13 bits, and rounding at the same two places. */
#ifndef SACCADE_CAPTURE_JPEG_IDCT_H
#define SACCADE_CAPTURE_JPEG_IDCT_H

#include "stages/jpeg/scan.h"
#include "stages/jpeg/team.h"

enum {
    FACTOR_BITS = 13,
    KEPT_BITS = 2, /* of fraction, between the two passes */
    /* No picture's coefficients or first pass come near this. Within it no sum overflows, either
     * here or in the 16 bits of libjpeg-turbo's vector code. */
    IDCT_LIMIT = 1 << 13,
    /* Past this, libjpeg-turbo's plain code wraps round and its vector code saturates. */
    SAMPLE_LIMIT = 1 << 9
};

/* Each transform gives the halves of its result that mirror, and those that mirror and negate.
 * They count modulo 2^32, so that values past the limit are wrong but not undefined. */
typedef struct {
    uint32_t even[BLOCK_SIDE / 2], odd[BLOCK_SIDE / 2];
} idct_halves;

TEAM_STEP idct_halves transform_to_8(const uint32_t *in, uint32_t rounding) {
    const uint32_t sum = ((in[0] + in[4]) << FACTOR_BITS) + rounding;
    const uint32_t difference = ((in[0] - in[4]) << FACTOR_BITS) + rounding;
    const uint32_t outer = 10703 * in[2] + 4433 * in[6], inner = 4433 * in[2] - 10704 * in[6];
    const idct_halves halves = {
        .even = {sum + outer, difference + inner, difference - inner, sum - outer},
        .odd = {11363 * in[1] + 9633 * in[3] + 6437 * in[5] + 2260 * in[7],
                9633 * in[1] - 2259 * in[3] - 11362 * in[5] - 6436 * in[7],
                6437 * in[1] - 11362 * in[3] + 2261 * in[5] + 9633 * in[7],
                2260 * in[1] - 6436 * in[3] + 9633 * in[5] - 11363 * in[7]}};
    return halves;
}

TEAM_STEP idct_halves transform_to_4(const uint32_t *in, uint32_t rounding) {
    const uint32_t mean = (in[0] << (FACTOR_BITS + 1)) + rounding;
    const uint32_t outer = 15137 * in[2] - 6270 * in[6];
    const idct_halves halves = {
        .even = {mean + outer, mean - outer},
        .odd = {20995 * in[1] + 7373 * in[3] - 4926 * in[5] - 4176 * in[7],
                8697 * in[1] - 17799 * in[3] + 11893 * in[5] - 1730 * in[7]}};
    return halves;
}

TEAM_STEP idct_halves transform_to_2(const uint32_t *in, uint32_t rounding) {
    const idct_halves halves = {
        .even = {(in[0] << (FACTOR_BITS + 2)) + rounding},
        .odd = {29692 * in[1] - 10426 * in[3] + 6967 * in[5] - 5906 * in[7]}};
    return halves;
}

/* Eight values to `side` of them, less `fraction_bits` and plus `offset`. Sets bits of `excess` for
 * one that was outside [-limit, limit). */
TEAM_STEP void transform(const uint32_t *in, int side, int fraction_bits, uint32_t offset,
                         int32_t *out, uint32_t limit, uint32_t *excess) {
    const int shift = fraction_bits + (side == 8 ? 0 : side == 4 ? 1 : 2);
    /* Raised by the limit, a value within it has no high bits. */
    const uint32_t rounding = (2 * limit + 1) << (shift - 1);
    const idct_halves halves = side == 8   ? transform_to_8(in, rounding)
                               : side == 4 ? transform_to_4(in, rounding)
                                           : transform_to_2(in, rounding);
    UNROLLED
    for (int near = 0; near < side / 2; near++) {
        const uint32_t sum = halves.even[near] + halves.odd[near];
        const uint32_t difference = halves.even[near] - halves.odd[near];
        out[near] = (int32_t)((sum >> shift) + offset - limit);
        out[side - 1 - near] = (int32_t)((difference >> shift) + offset - limit);
        *excess |= (sum | difference) & ~((2 * limit << shift) - 1);
    }
}

/* Four samples, each held between 0 and 255, the first in the lowest byte. */
TEAM_STEP uint32_t pack_pixels(const int32_t *samples) {
    uint32_t word = 0;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 750
    UNROLLED
    for (int x = 3; x > 0; x -= 2)
        asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
            : "+r"(word)
            : "r"(samples[x]), "r"(samples[x - 1]));
#else
    UNROLLED
    for (int x = 0; x < 4; x++)
        word |= (uint32_t)clamp_int(samples[x], 0, 255) << 8 * x;
#endif
    return word;
}

/* Gives `side` rows of `side` pixels, the leftmost in the lowest byte. False past a limit. */
TEAM_STEP bool inverse_dct(const int16_t *coefficients, int side, uint64_t *rows) {
    if (side == 1) {
        const int mean = (coefficients[0] + 4) >> 3;
        rows[0] = (uint64_t)clamp_int(mean + 128, 0, 255);
        return mean >= -SAMPLE_LIMIT && mean < SAMPLE_LIMIT;
    }
    int32_t columns[BLOCK_SIDE][BLOCK_SIDE];
    uint32_t in[BLOCK_SIDE], excess = 0;
    UNROLLED
    for (int x = 0; x < BLOCK_SIDE; x++) {
        UNROLLED
        for (int y = 0; y < BLOCK_SIDE; y++)
            in[y] = (uint32_t)coefficients[y * BLOCK_SIDE + x];
        transform(in, side, FACTOR_BITS - KEPT_BITS, 0, columns[x], IDCT_LIMIT, &excess);
    }
    UNROLLED
    for (int y = 0; y < side; y++) {
        int32_t samples[BLOCK_SIDE] = {0};
        UNROLLED
        for (int x = 0; x < BLOCK_SIDE; x++)
            in[x] = (uint32_t)columns[x][y];
        transform(in, side, FACTOR_BITS + KEPT_BITS + 3, 128, samples, SAMPLE_LIMIT, &excess);
        rows[y] = (uint64_t)pack_pixels(samples + 4) << 32 | pack_pixels(samples);
    }
    return !excess;
}

#endif
