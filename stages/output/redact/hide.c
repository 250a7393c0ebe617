/* Blur and mosaic both keep only the means of a few cells, whatever the size of the face. A
 * Gaussian blur keeps far more, and can be partly undone. */
#include "stages/output/redact/hide.h"

#include <math.h>

enum {
    CELLS = 4, /* across a mask, and down */
    WEIGHT_ONE = 256,
    LIMITED_BLACK = 16,
    NO_CHROMA = 128
};

/* One colour of a masked area. */
typedef struct {
    uint8_t *data;
    int width, height;
    size_t stride, step;
} channel;

typedef struct {
    int columns, rows;
    uint8_t means[CELLS][CELLS];
} cell_grid;

static uint8_t *sample_at(channel area, int x, int y) {
    return area.data + (size_t)y * area.stride + (size_t)x * area.step;
}

static channel cell_of(channel area, const cell_grid *grid, int column, int row) {
    const int left = column * area.width / grid->columns, top = row * area.height / grid->rows;
    return (channel){.data = sample_at(area, left, top),
                     .width = (column + 1) * area.width / grid->columns - left,
                     .height = (row + 1) * area.height / grid->rows - top,
                     .stride = area.stride,
                     .step = area.step};
}

static uint8_t mean_of(channel area) {
    uint64_t sum = 0;
    for (int y = 0; y < area.height; y++)
        for (int x = 0; x < area.width; x++)
            sum += *sample_at(area, x, y);
    const uint64_t count = (uint64_t)area.width * (uint64_t)area.height;
    return (uint8_t)((sum + count / 2) / count);
}

static void fill(channel area, uint8_t value) {
    for (int y = 0; y < area.height; y++)
        for (int x = 0; x < area.width; x++)
            *sample_at(area, x, y) = value;
}

/* Where a pixel lies among the cells' centres, in 1/WEIGHT_ONE of a cell. */
static int place_among_cells(int pixel, int side, int cells) {
    const int place = (2 * pixel + 1) * cells * (WEIGHT_ONE / 2) / side - WEIGHT_ONE / 2;
    return clamp_int(place, 0, (cells - 1) * WEIGHT_ONE);
}

static int mix(int from, int to, int place) {
    return from * WEIGHT_ONE + (to - from) * (place % WEIGHT_ONE);
}

static void interpolate(channel area, const cell_grid *grid) {
    for (int y = 0; y < area.height; y++) {
        const int down = place_among_cells(y, area.height, grid->rows);
        const uint8_t *above = grid->means[down / WEIGHT_ONE];
        const uint8_t *below = grid->means[divide_up(down, WEIGHT_ONE)];
        int row[CELLS];
        for (int column = 0; column < CELLS; column++)
            row[column] = mix(above[column], below[column], down);
        for (int x = 0; x < area.width; x++) {
            const int across = place_among_cells(x, area.width, grid->columns);
            const int value =
                mix(row[across / WEIGHT_ONE], row[divide_up(across, WEIGHT_ONE)], across);
            *sample_at(area, x, y) = (uint8_t)(value / (WEIGHT_ONE * WEIGHT_ONE));
        }
    }
}

static void hide(channel area, uint8_t black, redact_style style) {
    if (style == REDACT_SOLID) {
        fill(area, black);
        return;
    }
    cell_grid grid = {.columns = clamp_int(area.width / 2, 1, CELLS),
                      .rows = clamp_int(area.height / 2, 1, CELLS)};
    for (int row = 0; row < grid.rows; row++)
        for (int column = 0; column < grid.columns; column++) {
            const channel cell = cell_of(area, &grid, column, row);
            grid.means[row][column] = mean_of(cell);
            if (style == REDACT_MOSAIC)
                fill(cell, grid.means[row][column]);
        }
    if (style == REDACT_BLUR)
        interpolate(area, &grid);
}

static void hide_channel(channel whole, uint8_t black, const mask *where, redact_style style) {
    const int left = (int)floorf(where->low[0] * (float)whole.width);
    const int top = (int)floorf(where->low[1] * (float)whole.height);
    channel area = whole;
    area.data = sample_at(whole, left, top);
    area.width = (int)ceilf(where->high[0] * (float)whole.width) - left;
    area.height = (int)ceilf(where->high[1] * (float)whole.height) - top;
    if (area.width > 0 && area.height > 0)
        hide(area, black, style);
}

static void hide_area(const picture *shown, const mask *where, redact_style style) {
    const bool is_rgb = picture_is_rgb(shown);
    for (int index = 0; index < 3; index++) {
        const plane samples = picture_plane(shown, is_rgb ? 0 : index);
        const channel whole = {.data = samples.data + (is_rgb ? index : 0),
                               .width = samples.width,
                               .height = samples.height,
                               .stride = samples.stride,
                               .step = is_rgb ? 3 : 1};
        const uint8_t dark = shown->full_range ? 0 : LIMITED_BLACK;
        hide_channel(whole, is_rgb ? 0 : index ? NO_CHROMA : dark, where, style);
    }
}

void hide_everything(const picture *shown) {
    hide_area(shown, &(mask){.high = {1, 1}}, REDACT_SOLID);
}

void hide_masked(const picture *shown, uint64_t frame, const byte_buffer *masks,
                 redact_style style) {
    if (masks->failed)
        hide_everything(shown);
    for (size_t index = 0; index < masks_total(masks); index++)
        if (masks_begin(masks)[index].frame == frame)
            hide_area(shown, &masks_begin(masks)[index], style);
}
