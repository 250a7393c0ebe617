/* What binarize and gradient measure in each tile, and which tiles the gate marks active. */
#ifndef SACCADE_PLATFORM_TILES_H
#define SACCADE_PLATFORM_TILES_H

#include "platform/base/arena.h"

enum {
    TILE_SIDE = 32,
    CELL_SIDE = 8,
    CELLS_ACROSS = TILE_SIDE / CELL_SIDE,
    TILE_CELLS = CELLS_ACROSS * CELLS_ACROSS,

    /* An adaptive pixel is black if it is more than the margin below its window's mean. */
    ADAPTIVE_RADIUS = 7,
    ADAPTIVE_AREA = (2 * ADAPTIVE_RADIUS + 1) * (2 * ADAPTIVE_RADIUS + 1),
    ADAPTIVE_MARGIN = 8,
    /* A gradient is strong if its magnitude is above this. */
    EDGE_MAGNITUDE = 20,

    GRAY_LEVELS = 256
};

/* Between frames, all but the threshold are zeros. */
typedef struct {
    uint32_t histogram[GRAY_LEVELS];
    uint32_t blocks_done;
    int threshold;
} otsu_state;

/* Tiles are in reading order, and so are the TILE_CELLS cells of each. A row's leftmost pixel is
 * its lowest bit. Pixels outside the picture count for nothing. */
typedef struct {
    int columns, rows;
    uint32_t *black;         /* TILE_SIDE words a tile: a bit for each black pixel of each row */
    uint16_t *edges;         /* for each tile, its pixels with a strong gradient */
    uint16_t *cell_gradient; /* for each cell, the sum of its gradient magnitudes */
    uint16_t *cell_texture;  /* the same sums in `work`, where the GPU reads them quickly */
    uint16_t *cell_gray;     /* for each cell, the sum of its pixels */
    otsu_state *otsu;
} tile_measures;

/* The host reads what comes from `results`. Both arenas start as zeros. */
tile_measures tile_measures_place(int width, int height, arena *work, arena *results);

enum {
    TILE_BORDER = 8,
    TILE_WINDOW_SIDE = TILE_SIDE + 2 * TILE_BORDER
};

/* A whole tile and a border around it can be read through this view, even at the picture's edge. */
typedef struct {
    const uint8_t *pixels; /* the tile's top left */
    ptrdiff_t stride;
    int width, height; /* of the part inside the picture */
} tile_window;

typedef struct {
    uint8_t pixels[TILE_WINDOW_SIDE][TILE_WINDOW_SIDE];
} tile_padding;

/* `border` is at most TILE_BORDER. Where the window leaves the picture, it is a copy in `padding`
 * with the picture's edges replicated. */
tile_window tile_window_at(plane gray, int column, int row, int border, tile_padding *padding);

/* TILE_SIDE bytes: 255 for each column inside the picture, else 0. */
const uint8_t *tile_column_mask(tile_window tile);

/* A summed-area table of active tiles: (rows + 1) by (columns + 1), with a first row and column of
 * zeros. NULL `sums` means that every tile is active. */
typedef struct {
    uint32_t *sums;
    int columns, rows;
} tile_activity;

/* True if an active tile touches these pixels. The ends are included, and may lie outside. */
HOST_DEVICE bool tiles_any_active(tile_activity tiles, int left, int top, int right, int bottom) {
    if (!tiles.sums)
        return true;
    const int pitch = tiles.columns + 1;
    const int x0 = min_int(max_int(left, 0) / TILE_SIDE, tiles.columns - 1);
    const int x1 = min_int(max_int(right, 0) / TILE_SIDE + 1, tiles.columns);
    const int y0 = min_int(max_int(top, 0) / TILE_SIDE, tiles.rows - 1) * pitch;
    const int y1 = min_int(max_int(bottom, 0) / TILE_SIDE + 1, tiles.rows) * pitch;
    return tiles.sums[y1 + x1] + tiles.sums[y0 + x0] != tiles.sums[y1 + x0] + tiles.sums[y0 + x1];
}

#endif
