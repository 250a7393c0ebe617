#include "platform/image/tiles.h"

#include <string.h>

tile_measures tile_measures_place(int width, int height, arena *work, arena *results) {
    tile_measures tiles = {.columns = divide_up(width, TILE_SIDE),
                           .rows = divide_up(height, TILE_SIDE)};
    const size_t count = (size_t)tiles.columns * (size_t)tiles.rows;
    const size_t cell_bytes = count * TILE_CELLS * sizeof(uint16_t);
    tiles.black = arena_take(work, count * TILE_SIDE * sizeof *tiles.black);
    tiles.edges = arena_take(work, count * sizeof *tiles.edges);
    tiles.cell_gradient = arena_take(results, cell_bytes);
    tiles.cell_texture = arena_take(work, cell_bytes);
    tiles.cell_gray = arena_take(work, cell_bytes);
    tiles.otsu = arena_take(work, sizeof *tiles.otsu);
    return tiles;
}

/* Copies the tile's part of a row and TILE_BORDER pixels on each side. Constant sizes keep the
 * usual cases to a few moves. */
static void pad_row(const uint8_t *row, int width, int left, uint8_t *padded) {
    if (left > 0)
        memcpy(padded, row + left - TILE_BORDER, TILE_BORDER);
    else
        memset(padded, row[0], TILE_BORDER);

    uint8_t *rest = padded + TILE_BORDER;
    const int remaining = width - left;
    if (remaining >= TILE_SIDE + TILE_BORDER) {
        memcpy(rest, row + left, TILE_SIDE + TILE_BORDER);
        return;
    }
    memset(rest, row[width - 1], TILE_SIDE + TILE_BORDER);
    if (remaining == TILE_SIDE)
        memcpy(rest, row + left, TILE_SIDE);
    else
        memcpy(rest, row + left, (size_t)remaining);
}

tile_window tile_window_at(plane gray, int column, int row, int border, tile_padding *padding) {
    const int left = column * TILE_SIDE, top = row * TILE_SIDE;
    tile_window window = {plane_row(gray, top) + left, (ptrdiff_t)gray.stride,
                          min_int(TILE_SIDE, gray.width - left),
                          min_int(TILE_SIDE, gray.height - top)};
    if (left >= border && left + TILE_SIDE + border <= gray.width && top >= border &&
        top + TILE_SIDE + border <= gray.height)
        return window;

    for (int y = -border; y < TILE_SIDE + border; y++)
        pad_row(plane_row(gray, clamp_int(top + y, 0, gray.height - 1)), gray.width, left,
                padding->pixels[TILE_BORDER + y]);
    window.pixels = (const uint8_t *)padding + (size_t)TILE_BORDER * (TILE_WINDOW_SIDE + 1);
    window.stride = TILE_WINDOW_SIDE;
    return window;
}

const uint8_t *tile_column_mask(tile_window tile) {
    static const uint64_t ONES_THEN_ZEROS[2 * CELLS_ACROSS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                                               UINT64_MAX};
    return (const uint8_t *)ONES_THEN_ZEROS + TILE_SIDE - tile.width;
}
