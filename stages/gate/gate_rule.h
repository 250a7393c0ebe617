/* The gate's decision, shared by the CPU and the kernels. docs/internals.md explains it. */
#ifndef SACCADE_DETECT_GATE_RULE_H
#define SACCADE_DETECT_GATE_RULE_H

#include "stages/gate/gate.h"

#include <stdlib.h>

enum {
    /* This many blocks of pixels may flip, and a share of the pixels that are or were black. */
    GATE_FLIPS = 16,
    GATE_FLIPS_Q8 = 32,
    /* With no more edges than this, now and then, black pixels are only noise. */
    GATE_FLAT_EDGES = 8,

    /* Exposure may differ by this factor either way. */
    GATE_GAIN_Q12 = 4915,
    /* A cell's sum may differ by a constant, a share of its gradient, and the lesser of a share of
     * its brightness and a share of the frame's contrast. */
    GATE_CELL_FLOOR = 20,
    GATE_TEXTURE_Q8 = 96,
    GATE_BRIGHTNESS_Q8 = 16,
    GATE_CONTRAST_Q8 = 64,

    /* When more than this share of the tiles changed, all are refreshed. */
    GATE_CUT_Q8 = 160,

    GATE_CELL_PIXELS = CELL_SIDE * CELL_SIDE,
    /* In `wakes`, the tile at (dx, dy) is bit 3 * (dy + 1) + dx + 1. */
    GATE_WAKES_ITSELF = 1 << 4,
    GATE_IGNORED = 1 << 9 /* the whole of an ignored tile's `wakes` */
};

/* Aligned, so that kernels move it 16 bytes at a time. */
typedef struct __attribute__((aligned(16))) gate_tile {
    uint32_t black[TILE_SIDE];
    uint16_t gray[TILE_CELLS];
    uint16_t texture[TILE_CELLS];
    int edges;
} gate_tile;

typedef struct gate_state {
    /* What the last comparison of a whole frame left. */
    int contrast; /* the mean over tiles of the range of their cells' sums */
    int refresh_all, is_first;
    tile_box doubted[GATE_MOST_DOUBTS];
    int band_first, band_end;
    /* The comparing kernel's running totals. Zeros between frames. */
    unsigned long long totals;
} gate_state;

typedef struct {
    uint16_t wakes; /* 0 if the tile did not change */
    int contrast;
} gate_verdict;

HOST_DEVICE bool gate_skips(const gate_job *job) {
    return job->skips && *job->skips;
}

HOST_DEVICE int gate_count_bits(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __popc(bits);
#else
    /* Compilers turn this into vector code, where the built-in may be a call. */
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    bits = (bits + (bits >> 4)) & 0x0f0f0f0f;
    bits += bits >> 8;
    return (int)((bits + (bits >> 16)) & 63);
#endif
}

/* A bit for each 2x2 block of ones in two rows. */
HOST_DEVICE uint32_t gate_solid_blocks(uint32_t upper, uint32_t lower) {
    return upper & lower & (upper & lower) >> 1;
}

/* Noise flips single pixels, and movement whole strokes: only 2x2 blocks that flip one way count.
 */
HOST_DEVICE bool gate_pattern_changed(const gate_tile *now, const gate_tile *then) {
    if (max_int(now->edges, then->edges) <= GATE_FLAT_EDGES)
        return false;
    int flips = 0, black = 0;
    for (int y = 0; y < TILE_SIDE - 1; y++) {
        const uint32_t is = now->black[y], was = then->black[y];
        const uint32_t is_below = now->black[y + 1], was_below = then->black[y + 1];
        flips += gate_count_bits(gate_solid_blocks(is & ~was, is_below & ~was_below) |
                                 gate_solid_blocks(was & ~is, was_below & ~is_below));
        black += gate_count_bits(is | was);
    }
    return flips > GATE_FLIPS + (black * GATE_FLIPS_Q8 >> 8);
}

/* How much brighter the tile is than it was, as far as exposure can explain it. */
HOST_DEVICE int gate_gain_q12(const gate_tile *now, const gate_tile *then) {
    int sum_now = 0, sum_then = 0;
    for (int cell = 0; cell < TILE_CELLS; cell++) {
        sum_now += now->gray[cell];
        sum_then += then->gray[cell];
    }
    return clamp_int((sum_now << 12) / max_int(sum_then, 1), (1 << 24) / GATE_GAIN_Q12,
                     GATE_GAIN_Q12);
}

/* A bit for each cell whose brightness moved. */
HOST_DEVICE int gate_changed_cells(const gate_tile *now, const gate_tile *then, int contrast) {
    const int gain_q12 = gate_gain_q12(now, then);
    int cells = 0;
    for (int cell = 0; cell < TILE_CELLS; cell++) {
        const int expected = min_int(then->gray[cell] * gain_q12 >> 12, 255 * GATE_CELL_PIXELS);
        const int allowed_q8 = min_int(now->texture[cell], then->texture[cell]) * GATE_TEXTURE_Q8 +
                               min_int(expected * GATE_BRIGHTNESS_Q8, contrast * GATE_CONTRAST_Q8);
        cells |= (abs(now->gray[cell] - expected) > GATE_CELL_FLOOR + (allowed_q8 >> 8)) << cell;
    }
    return cells;
}

/* A change in a cell on the tile's rim has probably crossed it, perhaps too faintly to be seen. */
HOST_DEVICE int gate_wakes(int changed_cells) {
    const int rows[3] = {0x000f, 0xffff, 0xf000}, columns[3] = {0x1111, 0xffff, 0x8888};
    int wakes = 0;
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++)
            wakes |= ((changed_cells & rows[y] & columns[x]) != 0) << (3 * y + x);
    return wakes;
}

HOST_DEVICE int gate_tile_contrast(const gate_tile *tile) {
    int darkest = tile->gray[0], brightest = tile->gray[0];
    for (int cell = 1; cell < TILE_CELLS; cell++) {
        darkest = min_int(darkest, tile->gray[cell]);
        brightest = max_int(brightest, tile->gray[cell]);
    }
    return brightest - darkest;
}

HOST_DEVICE gate_verdict gate_judge(const gate_job *job, int index, const gate_tile *now,
                                    const gate_tile *then, int contrast) {
    const int wakes = gate_wakes(gate_changed_cells(now, then, contrast)) |
                      (gate_pattern_changed(now, then) ? GATE_WAKES_ITSELF : 0);
    /* Cells outside the picture would pass for black ones. */
    const bool whole = (index % job->tiles.columns + 1) * TILE_SIDE <= job->gray.width &&
                       (index / job->tiles.columns + 1) * TILE_SIDE <= job->gray.height;
    const bool ignored = job->ignored && job->ignored[index];
    const gate_verdict verdict = {(uint16_t)(ignored ? GATE_IGNORED : wakes),
                                  whole ? gate_tile_contrast(now) : 0};
    return verdict;
}

HOST_DEVICE bool gate_has_changed(gate_verdict verdict) {
    return (verdict.wakes & ~GATE_IGNORED) != 0;
}

/* Once every tile is judged. This is the only reader of `exchange`. */
HOST_DEVICE void gate_conclude(const gate_job *job, uint32_t changed, uint32_t contrast_sum) {
    const int count = job->tiles.columns * job->tiles.rows;
    const int whole = (job->gray.width / TILE_SIDE) * (job->gray.height / TILE_SIDE);
    gate_state *state = job->state;
    state->contrast = (int)contrast_sum / max_int(whole, 1);
    if (job->seen.data) {
        const gate_exchange orders = *job->exchange;
        state->refresh_all = orders.refresh_all || (int)changed > (count * GATE_CUT_Q8 >> 8);
        state->is_first = orders.is_first;
        state->band_first = orders.band_first;
        state->band_end = orders.band_end;
        for (int index = 0; index < GATE_MOST_DOUBTS; index++)
            state->doubted[index] = orders.doubted[index];
    } else {
        job->exchange->refreshed_tiles = count;
    }
    job->exchange->changed_tiles = (int)changed;
}

HOST_DEVICE bool gate_refreshes(const gate_job *job, const gate_state *state, int column, int row) {
    const int columns = job->tiles.columns, rows = job->tiles.rows;
    int woken =
        state->refresh_all || (row < state->band_first ? row + rows : row) < state->band_end;
    for (int index = 0; index < GATE_MOST_DOUBTS; index++) {
        const tile_box box = state->doubted[index];
        woken |= column >= box.left && column < box.right && row >= box.top && row < box.bottom;
    }
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            const int x = column - dx, y = row - dy;
            if (x >= 0 && x < columns && y >= 0 && y < rows)
                woken |= job->wakes[y * columns + x] >> (3 * (dy + 1) + dx + 1) & 1;
        }
    return woken && job->wakes[row * columns + column] != GATE_IGNORED;
}

#endif
