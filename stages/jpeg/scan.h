/* A baseline JPEG as the host packs it for the kernels: this header, then where each restart marker
 * lies, then the scan's bits. The kernels trust the header, and none of the bits. */
#ifndef SACCADE_CAPTURE_JPEG_SCAN_H
#define SACCADE_CAPTURE_JPEG_SCAN_H

#include "platform/base/inline.h"

#include <stdint.h>

enum {
    BLOCK_SIDE = 8,
    BLOCK_COEFFICIENTS = BLOCK_SIDE * BLOCK_SIDE,
    MAX_CODE_BITS = 16,
    /* A restart marker stays in the bits as this many ones, which no code begins with. */
    RESTART_BITS = 16,
    /* Zeros after the bits, so that the last piece can be read like any other. */
    SCAN_PADDING_BYTES = 96
};

/* What one Huffman code means. Zero is no code. */
typedef uint16_t jpeg_symbol;

HOST_DEVICE jpeg_symbol symbol_make(int code_bits, int value_bits, int coefficients) {
    return (jpeg_symbol)((code_bits + value_bits) | value_bits << 5 | coefficients << 9);
}

/* Of the code and the value together. */
HOST_DEVICE uint32_t symbol_bits(uint32_t symbol) {
    return symbol & 31;
}

HOST_DEVICE uint32_t symbol_value_bits(uint32_t symbol) {
    return symbol >> 5 & 15;
}

/* How many coefficients it passes, its own included; a whole block's for the end of a block. */
HOST_DEVICE uint32_t symbol_coefficients(uint32_t symbol) {
    return symbol >> 9;
}

/* Long codes begin with ones. So one array serves both short codes, by their first ten bits, and
 * those that begin with six ones, by their last ten. */
enum {
    LOOKUP_BITS = 10,
    LOOKUP_SHIFT = MAX_CODE_BITS - LOOKUP_BITS,
    FIRST_LONG_CODE = (1 << MAX_CODE_BITS) - (1 << LOOKUP_BITS),
    SHORT_CODE_ENTRIES = FIRST_LONG_CODE >> LOOKUP_SHIFT,
    LOOKUP_ENTRIES = SHORT_CODE_ENTRIES + (1 << LOOKUP_BITS)
};

/* `window` holds the next 32 bits. */
HOST_DEVICE int lookup_index(uint32_t window) {
    return max_int((int)(window >> (32 - LOOKUP_BITS)),
                   (int)(window >> (32 - MAX_CODE_BITS)) - (FIRST_LONG_CODE - SHORT_CODE_ENTRIES));
}

/* Finding where blocks begin needs no AC values. So a *stride* is one symbol that stands for all
 * those whose codes the first ten bits hold. It cannot see where its block is full, or its piece of
 * the bits ends, so it is taken only well before either. */
enum {
    STRIDE_COEFFICIENTS = 10 /* the most that it passes before its last symbol */
};

typedef struct __attribute__((aligned(16))) {
    jpeg_symbol symbols[LOOKUP_ENTRIES], strides[LOOKUP_ENTRIES];
} code_lookup;

/* Every code, for the rare table that has long ones which the lookup cannot hold. */
typedef struct {
    int32_t end[MAX_CODE_BITS + 1];      /* by length: one past the last code */
    int32_t to_index[MAX_CODE_BITS + 1]; /* by length: add it to a code to index `symbols` */
    uint32_t symbols[256]; /* wide, or the compiler would narrow those of the lookup too */
} code_list;

enum {
    TABLE_LUMA_DC,
    TABLE_LUMA_AC,
    TABLE_CHROMA_DC,
    TABLE_CHROMA_AC,
    TABLE_COUNT
};

typedef struct {
    code_lookup lookups[TABLE_COUNT];
    code_list lists[TABLE_COUNT];
} jpeg_codes;

typedef struct __attribute__((aligned(4))) {
    uint16_t factor;   /* from the quantisation table */
    uint16_t position; /* in the block, row by row */
} coefficient_rule;

/* An MCU is JPEG's group of blocks that cover one patch: luma's first, then chroma's. */
typedef struct __attribute__((aligned(16))) {
    uint32_t packed_bytes; /* of the header and all that follows; a multiple of 16 */
    uint32_t bits_offset;  /* in bytes, from the header's start */
    uint32_t bit_count;
    uint32_t mcu_count, mcus_across;
    uint32_t mcu_blocks, luma_blocks; /* in an MCU */
    uint32_t luma_across, luma_down;  /* likewise */
    uint32_t restart_interval;        /* in MCUs; `mcu_count` if there are no restarts */
    uint32_t restart_count;
    uint32_t flat_bits, flat_bit_count; /* how a run of featureless MCUs begins; one's length */
    coefficient_rule rules[BLOCK_COEFFICIENTS]; /* in the order of the scan */
    jpeg_codes codes;
} jpeg_scan;

/* In bytes, from the start of the bits. */
HOST_DEVICE const uint32_t *scan_restarts(const jpeg_scan *scan) {
    return (const uint32_t *)(scan + 1);
}

HOST_DEVICE const uint32_t *scan_words(const jpeg_scan *scan) {
    return (const uint32_t *)((const uint8_t *)scan + scan->bits_offset);
}

#endif
