/* Reads a scan's symbols from any bit on. It loads at most 12 bytes past the bit that it is at. */
#ifndef SACCADE_CAPTURE_JPEG_BIT_READER_H
#define SACCADE_CAPTURE_JPEG_BIT_READER_H

#include "stages/capture/jpeg/scan.h"
#include "stages/capture/jpeg/team.h"

typedef struct {
    const uint32_t *words;
    uint32_t at;        /* in bits */
    uint32_t high, low; /* the word that holds bit `at`, and the next */
    uint32_t coming;    /* the one after, as stored: loading it early hides the wait */
} bit_reader;

TEAM_STEP uint32_t load_word(const uint32_t *word) {
#ifdef __CUDACC__
    return __ldg(word);
#else
    return *word;
#endif
}

TEAM_STEP uint32_t first_byte_highest(uint32_t word) {
#ifdef __CUDACC__
    return __byte_perm(word, 0, 0x0123);
#else
    return __builtin_bswap32(word);
#endif
}

TEAM_STEP bit_reader reader_at(const uint32_t *words, uint32_t at) {
    const uint32_t *word = words + at / 32;
    const bit_reader reader = {.words = words,
                               .at = at,
                               .high = first_byte_highest(load_word(word)),
                               .low = first_byte_highest(load_word(word + 1)),
                               .coming = load_word(word + 2)};
    return reader;
}

/* The next 32 bits. */
TEAM_STEP uint32_t reader_window(const bit_reader *reader) {
#ifdef __CUDACC__
    return __funnelshift_l(reader->low, reader->high, reader->at);
#else
    return (uint32_t)(((uint64_t)reader->high << 32 | reader->low) << reader->at % 32 >> 32);
#endif
}

/* At most 32 bits. */
TEAM_STEP void reader_skip(bit_reader *reader, uint32_t bits) {
    const uint32_t before = reader->at;
    reader->at += bits;
    if ((before ^ reader->at) & 32) {
        reader->high = reader->low;
        reader->low = first_byte_highest(reader->coming);
        reader->coming = load_word(reader->words + reader->at / 32 + 2);
    }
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
    const uint32_t all_ones = (1U << symbol_value_bits(symbol)) - 1;
    const uint32_t bits = window >> (32 - symbol_bits(symbol)) & all_ones;
    return (int)bits - (int)(bits > all_ones / 2 ? 0 : all_ones);
}

#endif
