#include "stages/binarize/binarize_variants.h"
#include "stages/binarize/otsu.h"

static const binarize_variant *const VARIANTS[ISA_COUNT] = {
    [ISA_SCALAR] = &BINARIZE_SCALAR,
#if defined(__x86_64__)
    [ISA_AVX2] = &BINARIZE_AVX2,
    [ISA_AVX512] = &BINARIZE_AVX2,
#elif defined(__aarch64__)
    [ISA_NEON] = &BINARIZE_NEON,
#endif
};

static void count_levels(plane gray, uint32_t *histogram) {
    /* Neighbours often share a level, and would wait on each other's count in a single table. */
    uint32_t counts[4][GRAY_LEVELS] = {{0}};
    for (int y = 0; y < gray.height; y++) {
        const uint8_t *row = plane_row(gray, y);
        int x = 0;
        for (; x + 4 <= gray.width; x += 4)
            for (int table = 0; table < 4; table++)
                counts[table][row[x + table]]++;
        for (; x < gray.width; x++)
            counts[0][row[x]]++;
    }
    for (int level = 0; level < GRAY_LEVELS; level++)
        histogram[level] =
            counts[0][level] + counts[1][level] + counts[2][level] + counts[3][level];
}

static int otsu_threshold(plane gray) {
    uint32_t histogram[GRAY_LEVELS];
    count_levels(gray, histogram);
    const uint64_t all = (uint64_t)gray.width * (uint64_t)gray.height;
    uint64_t all_sum = 0, dark = 0, dark_sum = 0;
    for (int level = 0; level < GRAY_LEVELS; level++)
        all_sum += (uint64_t)level * histogram[level];

    otsu_split best = otsu_split_at(0, 0, 0, all, all_sum);
    for (int level = 0; level < GRAY_LEVELS - 1; level++) {
        dark += histogram[level];
        dark_sum += (uint64_t)level * histogram[level];
        best = otsu_better(best, otsu_split_at(level + 1, dark, dark_sum, all, all_sum));
    }
    return best.threshold;
}

void binarize_begin(binarize_job *job) {
    if (job->method == BINARIZE_OTSU)
        job->tiles.otsu->threshold = otsu_threshold(job->gray);
}

static void clear_outside(tile_window tile, uint32_t *black) {
    if (tile.width == TILE_SIDE && tile.height == TILE_SIDE)
        return;
    for (int y = 0; y < TILE_SIDE; y++)
        black[y] &= y < tile.height ? UINT32_MAX >> (TILE_SIDE - tile.width) : 0;
}

static void draw_tile(plane binary, int column, int row, tile_window tile, const uint32_t *black) {
    for (int y = 0; y < tile.height; y++) {
        uint8_t *pixels = plane_row(binary, row * TILE_SIDE + y) + (size_t)column * TILE_SIDE;
        for (int x = 0; x < tile.width; x++)
            pixels[x] = black[y] >> x & 1 ? 0 : 255;
    }
}

static void binarize_tile(const binarize_variant *variant, const binarize_job *job, int column,
                          int row) {
    const size_t index = (size_t)row * (size_t)job->tiles.columns + (size_t)column;
    uint32_t *black = job->tiles.black + index * TILE_SIDE;
    const bool adaptive = job->method == BINARIZE_ADAPTIVE;
    tile_padding padding;
    const tile_window tile =
        tile_window_at(job->gray, column, row, adaptive ? TILE_BORDER : 0, &padding);

    if (adaptive) {
        variant->adaptive(tile, black);
    } else {
        const int threshold =
            job->method == BINARIZE_OTSU ? job->tiles.otsu->threshold : job->threshold;
        variant->fixed(tile, (uint8_t)clamp_int(threshold, 0, 255), black);
    }
    clear_outside(tile, black);
    variant->sum_cells(tile, job->tiles.cell_gray + index * TILE_CELLS);
    if (job->binary.data)
        draw_tile(job->binary, column, row, tile, black);
}

void binarize_tile_rows(instruction_set isa, const binarize_job *job, int first, int end) {
    for (int row = first; row < end; row++)
        for (int column = 0; column < job->tiles.columns; column++)
            binarize_tile(VARIANTS[isa], job, column, row);
}
