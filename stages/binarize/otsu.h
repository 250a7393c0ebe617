/* Compares Otsu's criterion between two thresholds in exact integers, on the CPU and the GPU. */
#ifndef SACCADE_BINARIZE_OTSU_H
#define SACCADE_BINARIZE_OTSU_H

#include "platform/image/image.h"

/* The variance between the classes is separation^2 / pairs, but for a constant factor. */
typedef struct {
    uint64_t separation; /* pairs times the distance between the classes' means: under 2^58 */
    uint64_t pairs;      /* the product of the classes' sizes: up to 2^50 */
    int threshold;
} otsu_split;

/* `dark` pixels lie below the threshold, and add up to `dark_sum`. */
HOST_DEVICE otsu_split otsu_split_at(int threshold, uint64_t dark, uint64_t dark_sum, uint64_t all,
                                     uint64_t all_sum) {
    const uint64_t pairs = dark * (all - dark);
    const otsu_split split = {all_sum * dark - dark_sum * all, pairs ? pairs : 1, threshold};
    return split;
}

enum {
    OTSU_LIMBS = 6
};

/* 192 bits, the lowest first. */
typedef struct {
    uint32_t limbs[OTSU_LIMBS];
} otsu_product;

HOST_DEVICE otsu_product otsu_multiply(otsu_product value, uint64_t factor) {
    otsu_product product = {{0}};
    for (int half = 0; half < 2; half++) {
        const uint64_t digit = (uint32_t)(factor >> 32 * half);
        uint64_t carry = 0;
        for (int limb = half; limb < OTSU_LIMBS; limb++) {
            carry += value.limbs[limb - half] * digit + product.limbs[limb];
            product.limbs[limb] = (uint32_t)carry;
            carry >>= 32;
        }
    }
    return product;
}

HOST_DEVICE otsu_product otsu_cross_product(uint64_t separation, uint64_t other_pairs) {
    const otsu_product first = {{(uint32_t)separation, (uint32_t)(separation >> 32)}};
    return otsu_multiply(otsu_multiply(first, separation), other_pairs);
}

/* The lower threshold wins a tie. */
HOST_DEVICE otsu_split otsu_better(otsu_split a, otsu_split b) {
    const otsu_product for_a = otsu_cross_product(a.separation, b.pairs);
    const otsu_product for_b = otsu_cross_product(b.separation, a.pairs);
    bool a_wins = a.threshold < b.threshold;
    for (int limb = 0; limb < OTSU_LIMBS; limb++)
        if (for_a.limbs[limb] != for_b.limbs[limb])
            a_wins = for_a.limbs[limb] > for_b.limbs[limb];
    return a_wins ? a : b;
}

#endif
