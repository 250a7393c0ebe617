/* Turns each indexed luma block into pixels. Its coefficients never leave the team's memory. */
#ifndef SACCADE_CAPTURE_JPEG_BLOCKS_H
#define SACCADE_CAPTURE_JPEG_BLOCKS_H

#include "stages/jpeg/idct.h"
#include "stages/jpeg/pieces.h"

#include <string.h>

enum {
    BATCH_BLOCKS = 128
};

/* The spare row takes what lies past a block's end, and puts neighbouring threads' rows in
 * different banks. */
typedef union {
    int16_t values[BLOCK_COEFFICIENTS + BLOCK_SIDE];
    sixteen_bytes rows[BLOCK_SIDE + 1];
} coefficient_block;

typedef struct {
    jpeg_symbol symbols[LOOKUP_ENTRIES];
    coefficient_rule rules[2 * BLOCK_COEFFICIENTS]; /* the second half is for ends of blocks */
    coefficient_block scratch[BATCH_BLOCKS];
} batch_memory;

/* The sum of all DC differences up to this block's own. */
TEAM_STEP uint32_t dc_total(const jpeg_luma_job *job, block_entry entry) {
    return job->dc_sums[entry.at / PIECE_BITS] + (entry.dc >> DC_SUM_SHIFT);
}

/* False if a coefficient is past the limit, or past the block's end. */
TEAM_STEP bool read_coefficients(const jpeg_luma_job *job, const batch_memory *memory, uint32_t mcu,
                                 uint32_t block, int16_t *values) {
    const jpeg_scan *scan = job->scan;
    const block_entry entry = job->blocks[mcu * scan->luma_blocks + block];
    const uint32_t restarted = (mcu - mcu % scan->restart_interval) * scan->luma_blocks;
    const uint32_t dc_before = restarted ? dc_total(job, job->blocks[restarted - 1]) : 0;
    const int dc = (int16_t)(dc_total(job, entry) - dc_before) * memory->rules[0].factor;
    values[0] = (int16_t)dc;
    uint32_t raised = (uint32_t)dc + IDCT_LIMIT, last = 0, symbol;

    const uint32_t *words = scan_words(scan);
    uint32_t at = entry.at + symbol_bits(entry.dc);
    do {
        const uint32_t window = window_at(words, 1, at);
        symbol = memory->symbols[lookup_index(window)];
        /* Indexing has read these same symbols, so each is a code, within the bits. */
        if (RARELY(!symbol))
            symbol = search_long_codes(&scan->codes.lists[TABLE_LUMA_AC], window);
        at += symbol_bits(symbol);
        last += symbol_coefficients(symbol);
        const coefficient_rule rule = memory->rules[last];
        const int value = symbol_value(symbol, window) * rule.factor;
        values[rule.position] = (int16_t)value;
        raised |= (uint32_t)value + IDCT_LIMIT;
    } while (last < BLOCK_COEFFICIENTS - 1);
    return raised < 2 * IDCT_LIMIT && (last < BLOCK_COEFFICIENTS || !symbol_value_bits(symbol));
}

/* The last block of a row writes into the plane's padding. */
TEAM_STEP void store_row(uint8_t *to, uint64_t pixels, int side) {
#ifdef __CUDACC__
    if (side == 8)
        *(uint64_t *)to = pixels;
    else if (side == 4)
        *(uint32_t *)to = (uint32_t)pixels;
    else if (side == 2)
        *(uint16_t *)to = (uint16_t)pixels;
    else
        *to = (uint8_t)pixels;
#else
    memcpy(to, &pixels, (size_t)side);
#endif
}

TEAM_STEP bool decode_block(const jpeg_luma_job *job, const batch_memory *memory, uint32_t index,
                            int side, coefficient_block *scratch) {
    const jpeg_scan *scan = job->scan;
    const uint32_t across = (uint32_t)divide_up(job->gray.width, side);
    const uint32_t column = index % across, row = index / across;
    const uint32_t mcu = row / scan->luma_down * scan->mcus_across + column / scan->luma_across;
    const uint32_t block = row % scan->luma_down * scan->luma_across + column % scan->luma_across;
    const sixteen_bytes zeros = {{0, 0, 0, 0}};
    UNROLLED
    for (int y = 0; y < BLOCK_SIDE; y++)
        scratch->rows[y] = zeros;
    const bool readable = read_coefficients(job, memory, mcu, block, scratch->values);

    coefficient_block coefficients;
    uint64_t pixels[BLOCK_SIDE];
    UNROLLED
    for (int y = 0; y < BLOCK_SIDE; y++)
        coefficients.rows[y] = scratch->rows[y];
    const bool transformed = inverse_dct(coefficients.values, side, pixels);
    UNROLLED
    for (int y = 0; y < side; y++)
        if ((int)row * side + y < job->gray.height)
            store_row(plane_row(job->gray, (int)row * side + y) + (size_t)column * (size_t)side,
                      pixels[y], side);
    return readable && transformed;
}

/* Step 6, for each batch of blocks. `side` is the job's, as a constant. */
TEAM_STEP void decode_batch(team crew, const jpeg_luma_job *job, uint32_t batch, int side,
                            batch_memory *memory) {
    if (!is_indexed(job))
        return;
    const jpeg_scan *scan = job->scan;
    team_copy(crew, memory->symbols, scan->codes.lookups[TABLE_LUMA_AC].symbols,
              sizeof memory->symbols);
    FOR_SHARE_OF(crew, index, BLOCK_COEFFICIENTS) {
        const coefficient_rule unused = {.factor = 0, .position = BLOCK_COEFFICIENTS};
        memory->rules[index] = scan->rules[index];
        memory->rules[BLOCK_COEFFICIENTS + index] = unused;
    }
    team_wait();
    FOR_SHARE_OF(crew, slot, BATCH_BLOCKS) {
        const uint32_t index = batch * BATCH_BLOCKS + slot;
        if (index < luma_block_count(job) &&
            !decode_block(job, memory, index, side, &memory->scratch[slot]))
            reject(job);
    }
}

#endif
