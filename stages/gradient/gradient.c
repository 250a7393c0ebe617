#include "stages/gradient/gradient_variants.h"

#include <math.h>
#include <string.h>

static gradient_variant *const VARIANTS[ISA_COUNT] = {
    [ISA_SCALAR] = gradient_tile_scalar,
#if defined(__x86_64__)
    [ISA_AVX2] = gradient_tile_avx2,
    [ISA_AVX512] = gradient_tile_avx2,
#elif defined(__aarch64__)
    [ISA_NEON] = gradient_tile_neon,
#endif
};

static void measure_tile(gradient_variant *variant, const gradient_job *job, int column, int row) {
    const size_t index = (size_t)row * (size_t)job->tiles.columns + (size_t)column;
    tile_padding padding;
    const tile_window tile = tile_window_at(job->gray, column, row, 1, &padding);
    uint8_t magnitudes[TILE_SIDE * TILE_SIDE];
    uint16_t *cells = job->tiles.cell_texture + index * TILE_CELLS;
    job->tiles.edges[index] = (uint16_t)variant(tile, magnitudes, cells);
    memcpy(job->tiles.cell_gradient + index * TILE_CELLS, cells, TILE_CELLS * sizeof *cells);
    if (job->magnitude.data)
        for (int y = 0; y < tile.height; y++)
            memcpy(plane_row(job->magnitude, row * TILE_SIDE + y) + (size_t)column * TILE_SIDE,
                   magnitudes + (size_t)y * TILE_SIDE, (size_t)tile.width);
}

void gradient_tile_rows(instruction_set isa, const gradient_job *job, int first, int end) {
    for (int row = first; row < end; row++)
        for (int column = 0; column < job->tiles.columns; column++)
            measure_tile(VARIANTS[isa], job, column, row);
}

typedef struct {
    int first, end; /* cells */
    int pixels;
} cell_span;

/* Empty if the box lies outside, or is not a number. */
static cell_span cells_touched(float start, float length, int size) {
    const float end = start + length;
    if (!(length > 0 && end > 0 && start < (float)size))
        return (cell_span){0};
    const int first_cell = (int)fmaxf(start, 0) / CELL_SIDE;
    const int end_cell = divide_up((int)ceilf(fminf(end, (float)size)), CELL_SIDE);
    return (cell_span){first_cell, end_cell,
                       min_int(end_cell * CELL_SIDE, size) - first_cell * CELL_SIDE};
}

/* Of the cells of one tile, whose first is at (left, top). */
static uint32_t sum_within(const uint16_t *cells, int left, int top, cell_span across,
                           cell_span down) {
    uint32_t sum = 0;
    if (left >= across.first && left + CELLS_ACROSS <= across.end && top >= down.first &&
        top + CELLS_ACROSS <= down.end) {
        for (int cell = 0; cell < TILE_CELLS; cell++)
            sum += cells[cell];
        return sum;
    }
    for (int y = max_int(down.first - top, 0); y < min_int(down.end - top, CELLS_ACROSS); y++)
        for (int x = max_int(across.first - left, 0); x < min_int(across.end - left, CELLS_ACROSS);
             x++)
            sum += cells[y * CELLS_ACROSS + x];
    return sum;
}

float gradient_sharpness(const tile_measures *tiles, int width, int height, const float box[4]) {
    const cell_span across = cells_touched(box[0], box[2], width);
    const cell_span down = cells_touched(box[1], box[3], height);
    if (across.pixels <= 0 || down.pixels <= 0)
        return 0;
    uint64_t sum = 0;
    /* Tile by tile, as they lie in memory: the GPU wrote them, so none is in cache. */
    for (int top = down.first / CELLS_ACROSS * CELLS_ACROSS; top < down.end; top += CELLS_ACROSS)
        for (int left = across.first / CELLS_ACROSS * CELLS_ACROSS; left < across.end;
             left += CELLS_ACROSS) {
            const ptrdiff_t tile = top / CELLS_ACROSS * tiles->columns + left / CELLS_ACROSS;
            sum += sum_within(tiles->cell_gradient + tile * TILE_CELLS, left, top, across, down);
        }
    return (float)((double)sum / across.pixels / down.pixels);
}
