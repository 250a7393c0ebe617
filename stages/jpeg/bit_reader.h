/* Reads a scan's symbols from any bit on, in words that each have their first bit highest. */
#ifndef SACCADE_CAPTURE_JPEG_BIT_READER_H
#define SACCADE_CAPTURE_JPEG_BIT_READER_H

#include "stages/jpeg/scan.h"
#include "stages/jpeg/team.h"

/* The upper word of a pair that is shifted left by `bits`, modulo 32. */
TEAM_STEP uint32_t shift_in(uint32_t high, uint32_t low, uint32_t bits) {
#ifdef __CUDACC__
    return __funnelshift_l(low, high, bits);
#else
    return (uint32_t)(((uint64_t)high << 32 | low) << bits % 32 >> 32);
#endif
}

/* The 32 bits from `at` on, in words that lie `step` apart. Loading both words each time takes
 * fewer instructions than keeping them. */
TEAM_STEP uint32_t window_at(const uint32_t *words, uint32_t step, uint32_t at) {
    const uint32_t offset_bytes = at / 32 * (step * 4);
    const uint32_t *first = (const uint32_t *)((const uint8_t *)words + offset_bytes);
    return shift_in(first[0], first[step], at);
}

/* For a window that the lookup has no symbol for. */
TEAM_STEP uint32_t search_long_codes(const code_list *list, uint32_t window) {
    if (window >> (32 - MAX_CODE_BITS) >= FIRST_LONG_CODE)
        return 0;
    ROLLED
    for (int length = LOOKUP_BITS + 1; length <= MAX_CODE_BITS; length++) {
        const int code = (int)(window >> (32 - length));
        if (code < list->end[length])
            return list->symbols[code + list->to_index[length]];
    }
    return 0;
}

/* The signed value that follows the symbol's code in `window`. */
TEAM_STEP int symbol_value(uint32_t symbol, uint32_t window) {
    const uint32_t value_bits = symbol_value_bits(symbol);
    const uint32_t rest = shift_in(window, 0, symbol - value_bits);
    const uint32_t sign = (uint32_t)((int32_t)~rest >> 31); /* a negative value begins with 0 */
    return (int)(shift_in(sign, rest, value_bits) - sign);
}

#endif
