/* The row kernels on vectors. Each instruction set's file defines `lanes`, its operations and the
 * shapes that fill its registers, and then includes this. */
#include "stages/detect/cpu/rows.h"

#include <math.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 24")

#ifndef SPANS_GROUPS
#define cell_load(values, group_step) ((void)(group_step), lanes_load(values))
#define cell_store(values, group_step, vector) ((void)(group_step), lanes_store(values, vector))
#endif

enum {
    SLICE_VECTORS = SLICE / LANES,
    /* Kernels that treat channels alike take a whole group at a time, or more. */
    RUN_VECTORS = (GROUP + LANES - 1) / LANES,
    RUN_CHANNELS = RUN_VECTORS * LANES,
    MOST_SUMS = 24,
    LINE_CELLS = 2,   /* of a group, in a cache line */
    SECOND_CACHE = 2, /* as __builtin_prefetch names it */
    CACHED_CELLS = 4 * NARROW_BLOCK_CELLS
};
_Static_assert((int)NARROW_BLOCK_CELLS <= (int)ROW_SLACK, "a block may overhang its row");

/* A block is some cells in some slices. Its shape is constant, so its sums stay in registers. */
typedef struct {
    ptrdiff_t cells, vectors;
} block_shape;

static const block_shape NARROW_BLOCK = {.cells = NARROW_BLOCK_CELLS, .vectors = SLICE_VECTORS};

ALWAYS_INLINE void block_start(lanes *block, block_shape shape, const float *bias) {
    UNROLLED
    for (ptrdiff_t index = 0; index < shape.cells * shape.vectors; index++)
        block[index] = lanes_load(bias + index % shape.vectors * LANES);
}

/* Adds each cell's factor times one input's weights, whose slices lie `slice_step` apart. */
ALWAYS_INLINE void block_add(lanes *block, block_shape shape, const float *weights,
                             ptrdiff_t slice_step, const float *factors, ptrdiff_t cell_step) {
    lanes loaded[WIDE_BLOCK_SLICES * SLICE_VECTORS];
    UNROLLED
    for (ptrdiff_t vector = 0; vector < shape.vectors; vector++)
        loaded[vector] = lanes_load(weights + vector / SLICE_VECTORS * slice_step +
                                    vector % SLICE_VECTORS * LANES);
    UNROLLED
    for (ptrdiff_t cell = 0; cell < shape.cells; cell++) {
        const lanes factor = lanes_spread(factors[cell * cell_step]);
        lanes *sums = block + cell * shape.vectors;
        UNROLLED
        for (ptrdiff_t vector = 0; vector < shape.vectors; vector++)
            sums[vector] = lanes_multiply_add(loaded[vector], factor, sums[vector]);
    }
}

/* Adds every input channel, whose weights are a slice each. */
ALWAYS_INLINE void block_add_inputs(lanes *block, block_shape shape, const float *weights,
                                    cell_row in, ptrdiff_t channels) {
    const float *inputs = in.data, *const end = weights + channels * SLICE;
#ifdef FACTORS_BY_LANE
    /* One flat loop over half groups: unrolled further, it no longer fits the registers. */
    for (ptrdiff_t step = LANES; weights < end; inputs += step, step = in.group_step - step) {
        lanes factors[NARROW_BLOCK_CELLS];
        UNROLLED
        for (ptrdiff_t cell = 0; cell < shape.cells; cell++)
            factors[cell] = lanes_load(inputs + cell * GROUP);
        UNROLLED
        for (int index = 0; index < LANES * SLICE_VECTORS; index++, weights += LANES) {
            const lanes loaded = lanes_load(weights);
            UNROLLED
            for (ptrdiff_t cell = 0; cell < shape.cells; cell++) {
                const lanes factor = lanes_spread(factors[cell][index / SLICE_VECTORS]);
                lanes *sum = &block[cell * SLICE_VECTORS + index % SLICE_VECTORS];
                *sum = lanes_multiply_add(loaded, factor, *sum);
            }
        }
    }
#else
    for (; weights < end; inputs += in.group_step) {
        UNROLLED
        for (ptrdiff_t input = 0; input < GROUP; input++, weights += SLICE)
            block_add(block, shape, weights, channels * SLICE, inputs + input, GROUP);
    }
#endif
}

ALWAYS_INLINE void block_store(const lanes *block, block_shape shape, cell_row out, bool relu) {
    UNROLLED
    for (ptrdiff_t index = 0; index < shape.cells * shape.vectors; index++) {
        const lanes sum = block[index];
        const ptrdiff_t cell = index / shape.vectors, vector = index % shape.vectors;
        cell_store(row_value(out, cell, vector * LANES), out.group_step,
                   relu ? lanes_larger(sum, lanes_spread(0)) : sum);
    }
}

static void stem(const network *net, float *const pixels[3], cell_row out, int count) {
    const float *factors[TAPS];
    for (int tap = 0; tap < TAPS; tap++)
        factors[tap] = pixels[tap / 3] + tap % 3;
    for (ptrdiff_t first = 0; first < net->tensors[STEM_TENSOR].channels; first += SLICE)
        for (ptrdiff_t x = 0; x < count; x += NARROW_BLOCK_CELLS) {
            const cell_row cells = {.data = row_value(out, x, first), .group_step = out.group_step};
            lanes block[MOST_SUMS];
            block_start(block, NARROW_BLOCK, net->stem_bias + first);
#pragma GCC unroll 1
            for (int tap = 0; tap < TAPS; tap++)
                block_add(block, NARROW_BLOCK, net->stem[tap] + first, 0, factors[tap] + 2 * x, 2);
            if (net->stem_relu)
                block_store(block, NARROW_BLOCK, cells, true);
            else
                block_store(block, NARROW_BLOCK, cells, false);
        }
}

/* The cells from `left` to just before `right`. */
typedef struct {
    const network_unit *unit;
    cell_row in, out;
    const coming_row *coming;
    ptrdiff_t left, right;
} pointwise_work;

/* A block's worth at a time, since a burst would stall on the few misses that may be pending. */
ALWAYS_INLINE void fetch_block(const coming_row *coming, block_shape shape, ptrdiff_t x,
                               int first) {
    if (first + shape.vectors * LANES > coming->channels)
        return;
    const float *values = row_value(coming->cells, x >> coming->halvings, first);
    UNROLLED
    for (ptrdiff_t group = 0; group < shape.vectors * LANES / GROUP; group++) {
        UNROLLED
        for (ptrdiff_t cell = 0; cell < shape.cells; cell += LINE_CELLS)
            __builtin_prefetch(values + group * coming->cells.group_step + cell * GROUP, 0,
                               SECOND_CACHE);
    }
}

/* Computes `slices` of the output from the channel `first` on. */
ALWAYS_INLINE void pointwise_slices(pointwise_work work, int first, ptrdiff_t slices,
                                    ptrdiff_t cells) {
    const ptrdiff_t channels = work.unit->in_channels;
    const float *const weights = work.unit->pointwise + pointwise_index(work.unit, first, 0);
    const float *const bias = work.unit->pointwise_bias + first;
    const block_shape shape = {.cells = cells, .vectors = slices * SLICE_VECTORS};
    work.out.data = row_value(work.out, 0, first);
    for (ptrdiff_t x = work.left; x < work.right; x += cells) {
        for (int row = 0; row < COMING_ROWS; row++)
            fetch_block(&work.coming[row], shape, x, first);
        lanes block[MOST_SUMS];
        block_start(block, shape, bias);
        block_add_inputs(block, shape, weights, row_from(work.in, x), channels);
        block_store(block, shape, row_from(work.out, x), false);
    }
}

ALWAYS_INLINE void pointwise_cells(pointwise_work work) {
    const int channels = work.unit->out_channels;
    int first = 0;
    if (WIDE_BLOCK_SLICES > 1) {
        for (; first + WIDE_BLOCK_SLICES * SLICE <= channels; first += WIDE_BLOCK_SLICES * SLICE)
            pointwise_slices(work, first, WIDE_BLOCK_SLICES, WIDE_BLOCK_CELLS);
        for (; first + 2 * SLICE <= channels; first += 2 * SLICE)
            pointwise_slices(work, first, 2, WIDE_BLOCK_CELLS);
    }
    for (; first < channels; first += SLICE)
        pointwise_slices(work, first, 1, NARROW_BLOCK_CELLS);
}

/* How many of a row's last cells go in one or two shorter blocks, which overhang it less. */
static int end_cells(int count) {
    const int over = count % NARROW_BLOCK_CELLS, more = over + NARROW_BLOCK_CELLS;
    if (over == 0 || over > END_BLOCK_CELLS)
        return 0;
    return more <= min_int(count, 2 * END_BLOCK_CELLS) ? more : over;
}

/* Inlined, it would cost the main loop registers. */
__attribute__((noinline)) static void pointwise_end(pointwise_work work) {
    for (int first = 0; first < work.unit->out_channels; first += SLICE)
        pointwise_slices(work, first, 1, END_BLOCK_CELLS);
}

/* Every slice of the output reads the same cells, so take few enough to stay in the first cache. */
static void pointwise(const network_unit *unit, cell_row in, cell_row out, int count,
                      const coming_row coming[COMING_ROWS]) {
    const int end = count - end_cells(count);
    for (int x = 0; x < end; x += CACHED_CELLS)
        pointwise_cells((pointwise_work){unit, in, out, coming, x, min_int(x + CACHED_CELLS, end)});
    if (end < count)
        pointwise_end((pointwise_work){unit, in, out, coming, end, count});
}

/* Neighbouring vectors of one cell, so that NEON can load and store them in pairs. */
typedef struct {
    lanes at[RUN_VECTORS];
} channel_run;

ALWAYS_INLINE channel_run run_load(const float *values) {
    channel_run run;
    UNROLLED
    for (ptrdiff_t vector = 0; vector < RUN_VECTORS; vector++)
        run.at[vector] = lanes_load(values + vector * LANES);
    return run;
}

/* A row that starts at the run's first channel. */
ALWAYS_INLINE cell_row row_of_run(cell_row row, ptrdiff_t first) {
    return (cell_row){.data = row_value(row, 0, first), .group_step = row.group_step};
}

ALWAYS_INLINE channel_run run_of_cell(cell_row row, ptrdiff_t x) {
    channel_run run;
    UNROLLED
    for (ptrdiff_t vector = 0; vector < RUN_VECTORS; vector++)
        run.at[vector] = cell_load(row.data + x * GROUP + vector * LANES, row.group_step);
    return run;
}

ALWAYS_INLINE void run_store(cell_row row, ptrdiff_t x, channel_run run) {
    UNROLLED
    for (ptrdiff_t vector = 0; vector < RUN_VECTORS; vector++)
        cell_store(row.data + x * GROUP + vector * LANES, row.group_step, run.at[vector]);
}

ALWAYS_INLINE channel_run run_add(channel_run first, channel_run second) {
    UNROLLED
    for (ptrdiff_t vector = 0; vector < RUN_VECTORS; vector++)
        first.at[vector] = lanes_add(first.at[vector], second.at[vector]);
    return first;
}

ALWAYS_INLINE channel_run run_larger(channel_run first, channel_run second) {
    UNROLLED
    for (ptrdiff_t vector = 0; vector < RUN_VECTORS; vector++)
        first.at[vector] = lanes_larger(first.at[vector], second.at[vector]);
    return first;
}

typedef struct {
    channel_run taps[TAPS];
    const float *bias;
    cell_row rows[3], residual, out;
    bool has_residual;
    lanes lowest;
} depthwise_work;

/* A column of products finishes one cell's sum, continues the next one's, and begins a third. */
ALWAYS_INLINE void add_column(const depthwise_work *work, ptrdiff_t x, channel_run *finished,
                              channel_run *continued, channel_run *begun) {
    *begun = run_load(work->bias);
    UNROLLED
    for (ptrdiff_t row = 0; row < 3; row++) {
        const channel_run values = run_of_cell(work->rows[row], x), *taps = work->taps + 3 * row;
        UNROLLED
        for (ptrdiff_t at = 0; at < RUN_VECTORS; at++) {
            finished->at[at] = lanes_multiply_add(values.at[at], taps[2].at[at], finished->at[at]);
            continued->at[at] =
                lanes_multiply_add(values.at[at], taps[1].at[at], continued->at[at]);
            begun->at[at] = lanes_multiply_add(values.at[at], taps[0].at[at], begun->at[at]);
        }
    }
}

ALWAYS_INLINE void finish_cell(const depthwise_work *work, ptrdiff_t x, channel_run *finished,
                               channel_run *continued, channel_run *begun) {
    add_column(work, x + 2, finished, continued, begun);
    if (work->has_residual)
        *finished = run_add(*finished, run_of_cell(work->residual, x));
    UNROLLED
    for (ptrdiff_t at = 0; at < RUN_VECTORS; at++)
        finished->at[at] = lanes_larger(finished->at[at], work->lowest);
    run_store(work->out, x, *finished);
}

/* For one run of channels, from `first` on. */
ALWAYS_INLINE depthwise_work depthwise_work_of(const network_unit *unit, const cell_row rows[3],
                                               const cell_row *residual, cell_row out,
                                               ptrdiff_t first) {
    depthwise_work work;
    work.bias = unit->depthwise_bias + first;
    work.has_residual = residual;
    work.residual = row_of_run(residual ? *residual : out, first);
    work.out = row_of_run(out, first);
    work.lowest = lanes_spread(unit->relu ? 0 : -INFINITY);
    UNROLLED
    for (ptrdiff_t row = 0; row < 3; row++)
        work.rows[row] = row_of_run(rows[row], first);
    UNROLLED
    for (ptrdiff_t tap = 0; tap < TAPS; tap++)
        work.taps[tap] = run_load(unit->depthwise + tap * unit->out_channels + first);
    return work;
}

/* The three sums take turns, so none is moved. */
ALWAYS_INLINE void depthwise_channels(const network_unit *unit, const cell_row rows[3],
                                      const cell_row *residual, cell_row out, ptrdiff_t count,
                                      ptrdiff_t first) {
    const depthwise_work work = depthwise_work_of(unit, rows, residual, out, first);
    channel_run a, b = work.taps[0], c = b; /* of cells before the row, which are not stored */
    add_column(&work, 0, &b, &c, &a);
    add_column(&work, 1, &c, &a, &b);
    ptrdiff_t x = 0;
    for (; x + 3 <= count; x += 3) {
        finish_cell(&work, x, &a, &b, &c);
        finish_cell(&work, x + 1, &b, &c, &a);
        finish_cell(&work, x + 2, &c, &a, &b);
    }
    if (x < count)
        finish_cell(&work, x, &a, &b, &c);
    if (x + 1 < count)
        finish_cell(&work, x + 1, &b, &c, &a);
}

static void depthwise(const network_unit *unit, const cell_row rows[3], cell_row residual,
                      cell_row out, int count) {
    for (int first = 0; first < unit->out_channels; first += RUN_CHANNELS) {
        if (residual.data)
            depthwise_channels(unit, rows, &residual, out, count, first);
        else
            depthwise_channels(unit, rows, NULL, out, count, first);
    }
}

/* The ReLU can wait for the largest cell, and the row above has had it already. */
ALWAYS_INLINE void pool_pair(const depthwise_work *work, ptrdiff_t x, bool first, channel_run *left,
                             channel_run *right, channel_run *next) {
    add_column(work, 2 * x + 2, left, right, next);
    channel_run largest = *left;
    add_column(work, 2 * x + 3, right, next, left);
    largest = run_larger(largest, *right);
    UNROLLED
    for (ptrdiff_t at = 0; at < RUN_VECTORS; at++)
        largest.at[at] =
            lanes_larger(largest.at[at], first ? work->lowest : run_of_cell(work->out, x).at[at]);
    run_store(work->out, x, largest);
}

static void pooled_depthwise(const network_unit *unit, const cell_row rows[3], cell_row out,
                             int out_count, bool first) {
    for (int channel = 0; channel < unit->out_channels; channel += RUN_CHANNELS) {
        const depthwise_work work = depthwise_work_of(unit, rows, NULL, out, channel);
        channel_run a, b = work.taps[0], c = b;
        add_column(&work, 0, &b, &c, &a);
        add_column(&work, 1, &c, &a, &b);
        for (ptrdiff_t x = 0; x < out_count; x++) {
            pool_pair(&work, x, first, &a, &b, &c);
            b = a;
            a = c;
        }
    }
}

static void pool(cell_row in, cell_row out, int out_count, int channels, bool first) {
    for (int channel = 0; channel < channels; channel += RUN_CHANNELS) {
        const cell_row cells = row_of_run(in, channel), pooled = row_of_run(out, channel);
        for (ptrdiff_t x = 0; x < out_count; x++) {
            const channel_run across =
                run_larger(run_of_cell(cells, 2 * x), run_of_cell(cells, 2 * x + 1));
            run_store(pooled, x, first ? across : run_larger(across, run_of_cell(pooled, x)));
        }
    }
}

static void add_enlarged(cell_row fine, cell_row coarse, int odd, cell_row out, int count,
                         int channels) {
    for (int channel = 0; channel < channels; channel += RUN_CHANNELS) {
        const cell_row cells = row_of_run(fine, channel), halved = row_of_run(coarse, channel),
                       sums = row_of_run(out, channel);
        for (ptrdiff_t x = 0; x < count; x++)
            run_store(sums, x, run_add(run_of_cell(cells, x), run_of_cell(halved, (x + odd) >> 1)));
    }
}

const row_kernels ROW_KERNELS = {.stem = stem,
                                 .pointwise = pointwise,
                                 .depthwise = depthwise,
                                 .pool = pool,
                                 .pooled_depthwise = pooled_depthwise,
                                 .add_enlarged = add_enlarged};
