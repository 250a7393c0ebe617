#include "stages/people/camera_motion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MEAN_LEVEL = 64,
    LEAST_SIDE = 4, /* of a sketch that is worth comparing */
    ROW_STEP = 2    /* a sketch is smooth, so every second row tells enough */
};

/* One person who moves before a bare wall shifts the estimate by less, in a sketch's pixels. */
static const float LEAST_SHIFT = 0.3F;
/* A match must leave less than this share of the difference from a blank sketch. */
static const float MOST_UNEXPLAINED = 0.85F;

/* With a rim of one for the blur. */
typedef float sketch_values[SKETCH_ROWS + 2][SKETCH_COLUMNS + 2];

_Static_assert(TILE_CELLS == 16 && 4 * 255 * CELL_SIDE * CELL_SIDE <= UINT16_MAX,
               "four of a tile's cells must add up within 16 bits");

/* Four cells at a time, as this is most of the estimate's work on a large frame. */
static uint32_t sum_tile(const uint16_t *cells) {
    const uint64_t EVEN_LANES = UINT64_C(0x0000ffff0000ffff);
    uint64_t rows[CELLS_ACROSS];
    memcpy(rows, cells, sizeof rows);
    const uint64_t columns = rows[0] + rows[1] + rows[2] + rows[3];
    const uint64_t halves = (columns & EVEN_LANES) + (columns >> 16 & EVEN_LANES);
    return (uint32_t)(halves + (halves >> 32));
}

/* For one row of the sketch, whose pixels are squares of `side` tiles. */
static void add_tiles(const tile_measures *tiles, int row, int side, int columns, int32_t *sums) {
    for (ptrdiff_t y = (ptrdiff_t)row * side; y < (ptrdiff_t)(row + 1) * side; y++)
        for (ptrdiff_t within = 0; within < side; within++) {
            const uint16_t *cells =
                tiles->cell_gradient + (y * tiles->columns + within) * TILE_CELLS;
            for (ptrdiff_t x = 0; x < columns; x++)
                sums[x] += (int32_t)sum_tile(cells + x * side * TILE_CELLS);
        }
}

/* The same for squares of `side` cells. */
static void add_cells(const tile_measures *tiles, int row, int side, int columns, int32_t *sums) {
    for (size_t y = (size_t)row * side; y < (size_t)(row + 1) * side; y++) {
        const uint16_t *cells = tiles->cell_gradient +
                                y / CELLS_ACROSS * tiles->columns * TILE_CELLS +
                                y % CELLS_ACROSS * CELLS_ACROSS;
        for (size_t column = 0, x = 0; column < (size_t)columns; column++)
            for (int within = 0; within < side; within++, x++)
                sums[column] += cells[x / CELLS_ACROSS * TILE_CELLS + x % CELLS_ACROSS];
    }
}

/* The root keeps a few hard edges from outvoting the rest. Returns the mean. */
static float reduce(const frame_sketch *sketch, const tile_measures *tiles, sketch_values values) {
    const int side = sketch->side_px / CELL_SIDE;
    float totals[SKETCH_COLUMNS] = {0}, total = 0;
    for (int y = 1; y <= sketch->rows; y++) {
        int32_t sums[SKETCH_COLUMNS] = {0};
        if (side % CELLS_ACROSS == 0)
            add_tiles(tiles, y - 1, side / CELLS_ACROSS, sketch->columns, sums);
        else
            add_cells(tiles, y - 1, side, sketch->columns, sums);
        for (int x = 0; x < SKETCH_COLUMNS; x++)
            totals[x] += values[y][x + 1] = sqrtf((float)sums[x] + 1);
        values[y][0] = values[y][1];
        values[y][sketch->columns + 1] = values[y][sketch->columns];
    }
    for (int x = 0; x < sketch->columns; x++)
        total += totals[x];
    memcpy(values[0], values[1], sizeof values[0]);
    memcpy(values[sketch->rows + 1], values[sketch->rows], sizeof values[0]);
    return total / (float)(sketch->rows * sketch->columns);
}

/* Blurred, so that a shift by part of a pixel still matches, and scaled to one mean, so that a
 * change of exposure does. */
static void draw_sketch(frame_sketch *sketch, const tile_measures *tiles, int width, int height) {
    const int across = width / CELL_SIDE, down = height / CELL_SIDE;
    int side = max_int(max_int(divide_up(across, SKETCH_COLUMNS), divide_up(down, SKETCH_ROWS)), 1);
    if (side > CELLS_ACROSS / 2)
        side = round_up(side, CELLS_ACROSS);
    sketch->columns = across / side;
    sketch->rows = down / side;
    sketch->side_px = min_int(sketch->columns, sketch->rows) < LEAST_SIDE ? 0 : side * CELL_SIDE;
    if (!sketch->side_px)
        return;
    sketch_values values = {{0}};
    const float gain = MEAN_LEVEL / 16.0F / reduce(sketch, tiles, values);
    memset(sketch->pixels, MEAN_LEVEL, sizeof sketch->pixels);
    for (int y = 0; y < sketch->rows; y++) {
        float column_sums[SKETCH_COLUMNS + 2];
        uint8_t row[SKETCH_COLUMNS];
        for (int x = 0; x < SKETCH_COLUMNS + 2; x++)
            column_sums[x] = values[y][x] + 2 * values[y + 1][x] + values[y + 2][x];
        for (int x = 0; x < SKETCH_COLUMNS; x++)
            row[x] = (uint8_t)min_int(
                (int)(gain * (column_sums[x] + 2 * column_sums[x + 1] + column_sums[x + 2])), 255);
        memcpy(&sketch->pixels[SKETCH_MARGIN + y][SKETCH_MARGIN], row, (size_t)sketch->columns);
    }
}

typedef struct {
    const frame_sketch *before, *after;
    uint8_t in_picture[SKETCH_COLUMNS]; /* 255 or 0, so that every row is compared whole */
} sketch_pair;

static int row_difference(const sketch_pair *pair, const uint8_t *first, const uint8_t *second) {
    int sum = 0;
    for (int x = 0; x < SKETCH_COLUMNS; x++) {
        const uint8_t one = first[x] & pair->in_picture[x], other = second[x] & pair->in_picture[x];
        sum += abs(one - other);
    }
    return sum;
}

/* It gives up once the sum reaches `enough`. */
static int difference(const sketch_pair *pair, int across, int down, int enough) {
    int sum = 0;
    for (int y = SKETCH_MARGIN; y < SKETCH_MARGIN + pair->before->rows && sum < enough;
         y += ROW_STEP)
        sum += row_difference(pair, &pair->before->pixels[y][SKETCH_MARGIN],
                              &pair->after->pixels[y + down][SKETCH_MARGIN + across]);
    return sum;
}

static int difference_from_blank(const sketch_pair *pair) {
    const uint8_t *blank = pair->before->pixels[0];
    int sum = 0;
    for (int y = SKETCH_MARGIN; y < SKETCH_MARGIN + pair->before->rows; y += ROW_STEP)
        sum += row_difference(pair, &pair->before->pixels[y][SKETCH_MARGIN], blank);
    return sum;
}

typedef struct {
    int shift[2];
    int difference;
} match;

static match best_around(const sketch_pair *pair, match best, const int middle[2], int reach,
                         int step) {
    for (int down = middle[1] - reach; down <= middle[1] + reach; down += step)
        for (int across = middle[0] - reach; across <= middle[0] + reach; across += step) {
            if (abs(across) > SKETCH_REACH || abs(down) > SKETCH_REACH)
                continue;
            const int sum = difference(pair, across, down, best.difference);
            if (sum < best.difference)
                best = (match){.shift = {across, down}, .difference = sum};
        }
    return best;
}

/* Starts from the guess in `shift`. False if no shift makes the two alike. */
static bool find_shift(const sketch_pair *pair, int shift[2]) {
    const int texture = difference_from_blank(pair);
    if (texture < pair->before->columns * pair->before->rows)
        return false;
    match best = best_around(pair, (match){.difference = INT32_MAX}, shift, 0, 1);
    /* Another shift could hardly better a match that leaves so little. */
    if (best.difference > texture / 4) {
        const match rough = best_around(pair, best, (const int[]){0, 0}, SKETCH_REACH, 2);
        best = best_around(pair, rough, rough.shift, 1, 1);
    }
    memcpy(shift, best.shift, sizeof best.shift);
    return (float)best.difference < MOST_UNEXPLAINED * (float)texture;
}

/* The tip of the V through the differences at the best shift and on both sides of it. */
static float refined(const sketch_pair *pair, const int best[2], int axis) {
    const int across = axis == 0, down = axis == 1;
    const int at = difference(pair, best[0], best[1], INT32_MAX);
    const int lower = difference(pair, best[0] - across, best[1] - down, INT32_MAX);
    const int higher = difference(pair, best[0] + across, best[1] + down, INT32_MAX);
    const int slope = max_int(max_int(lower, higher) - at, 1);
    return (float)best[axis] + fmaxf(fminf((float)(lower - higher) / (float)(2 * slope), 1), -1);
}

void camera_motion_estimate(camera_motion *motion, const tile_measures *tiles, int width,
                            int height, float shift_px[2]) {
    const frame_sketch *before = &motion->sketches[motion->latest];
    frame_sketch *after = &motion->sketches[motion->latest ^= 1];
    draw_sketch(after, tiles, width, height);
    sketch_pair pair = {.before = before, .after = after};
    memset(pair.in_picture, 255, (size_t)after->columns);
    shift_px[0] = shift_px[1] = 0;
    const bool comparable = after->side_px && before->side_px == after->side_px &&
                            before->columns == after->columns && before->rows == after->rows;
    if (!comparable || !find_shift(&pair, motion->last_shift)) {
        motion->last_shift[0] = motion->last_shift[1] = 0;
        return;
    }
    for (int axis = 0; axis < 2; axis++) {
        const float shift = refined(&pair, motion->last_shift, axis);
        shift_px[axis] = fabsf(shift) < LEAST_SHIFT ? 0 : shift * (float)after->side_px;
    }
}

void camera_motion_forget(camera_motion *motion) {
    motion->sketches[motion->latest].side_px = 0;
}
