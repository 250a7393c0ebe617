/* Streams a chain down a piece. Each unit keeps three rows, so all of it stays in cache. In each
 * row it computes only the cells that a due cell of the chain's last unit depends on. */
#include "stages/detect/cpu/cpu_network.h"

#include <string.h>

enum {
    /* An odd count keeps a row's groups from sharing cache sets. */
    ROW_CELLS = (PIECE_MAX_WIDTH + 2 * PIECE_MARGIN + ROW_SLACK) | 1,
    KEPT_SETS = 4 * MAX_CHAIN_UNITS
};

typedef struct {
    const network_unit *unit;
    int margin;         /* how far from a due cell its inputs and products are needed */
    cell_row inputs[2]; /* the row before is kept as a residual */
    cell_row products[3];
} unit_rows;

/* Cell 0 of its rows and sets is the tensor's cell `origin`, which may lie outside it. */
typedef struct {
    const cpu_chain *work;
    const row_kernels *kernels;
    cell_box box;
    int origin;
    cell_set sets[MAX_CHAIN_UNITS + 1][KEPT_SETS]; /* by needed_cells */
    float *pixels[3];
    cell_row last_output;
    unit_rows units[MAX_CHAIN_UNITS];
} line;

static cell_row take_row(arena *scratch, int channels) {
    return (cell_row){arena_take(scratch, sizeof(float) * ROW_CELLS * channels),
                      (ptrdiff_t)ROW_CELLS * GROUP};
}

static void place_line(line *placed, const network *net, network_chain chain, arena *scratch) {
    for (int row = 0; row < 3; row++)
        placed->pixels[row] = arena_take(scratch, sizeof(float) * (2 * ROW_CELLS + 1));
    for (int index = 0; index < chain.count; index++) {
        unit_rows *rows = &placed->units[index];
        rows->unit = &net->units[chain.first + index];
        rows->margin = chain.count - index;
        rows->inputs[0] = take_row(scratch, rows->unit->in_channels);
        rows->inputs[1] =
            rows->unit->adds_input ? take_row(scratch, rows->unit->in_channels) : rows->inputs[0];
        for (int row = 0; row < 3; row++)
            rows->products[row] = take_row(scratch, rows->unit->out_channels);
    }
    placed->last_output = take_row(scratch, net->units[chain.first + chain.count - 1].out_channels);
}

size_t cpu_scratch_bytes(const network *net) {
    size_t most = 0;
    for (int chain = 0; chain < net->chain_count; chain++) {
        line ignored;
        arena scratch = {0};
        place_line(&ignored, net, net->chains[chain], &scratch);
        most = scratch.used > most ? scratch.used : most;
    }
    return most;
}

/* The cells of row `y` that lie within `margin` of a due cell. */
static cell_set *needed_cells(line *running, int margin, int y) {
    return &running->sets[margin][(unsigned)y % KEPT_SETS];
}

/* Completes the sets that the first unit's row `lead` depends on. */
static void look_ahead(line *running, int lead) {
    const int count = running->work->chain.count;
    int y = lead + count;
    *needed_cells(running, 0, y) = y >= running->box.bottom ? (cell_set){0}
                                   : y % 2                  ? *needed_cells(running, 0, y - 1)
                                           : cpu_due_cells(running->work, running->box, y);
    for (int margin = 0; margin < count; margin++, y--)
        *needed_cells(running, margin + 1, y - 1) =
            set_around(needed_cells(running, margin, y - 2), needed_cells(running, margin, y - 1),
                       needed_cells(running, margin, y));
}

/* The part of a run that lies in the tensor. No run lies wholly beside it. */
static cell_run within_tensor(const line *running, cell_run run, int y) {
    const int first = max_int(run.first, -running->origin);
    const bool has_row = y >= 0 && y < running->work->height;
    return (cell_run){first,
                      has_row ? min_int(run.end, running->work->width - running->origin) : first};
}

static cell_row row_of(const line *running, int tensor, int x, int y) {
    return tensor_row(&running->work->tensors->tensors[tensor], x, y);
}

static void copy_cells(cell_row from, cell_row to, int count, int channels) {
    for (int first = 0; first < channels; first += GROUP)
        memcpy(row_value(to, 0, first), row_value(from, 0, first), sizeof(float) * GROUP * count);
}

static void clear_cells(cell_row row, int count, int channels) {
    for (int first = 0; count > 0 && first < channels; first += GROUP)
        memset(row_value(row, 0, first), 0, sizeof(float) * GROUP * count);
}

static void read_pixels(plane gray, int x, int y, int count, float *restrict out) {
    const int first = x < 0 ? -x : 0;
    const int end = y < 0 || y >= gray.height ? first : clamp_int(gray.width - x, first, count);
    memset(out, 0, sizeof *out * first);
    for (int index = first; index < end; index++)
        out[index] = plane_row(gray, y)[x + index];
    memset(out + end, 0, sizeof *out * (count - end));
}

/* A row's lowest pixels are the next one's highest. */
static void pass_pixels_on(line *running) {
    float *lowest = running->pixels[2];
    running->pixels[2] = running->pixels[0];
    running->pixels[0] = lowest;
}

static void run_stem(line *running, cell_run run, int y, cell_row out) {
    const int margin = running->units[0].margin, count = run.end - run.first;
    const bool has_highest = y > 0 && set_contains(needed_cells(running, margin, y - 1),
                                                   needed_cells(running, margin, y));
    float *pixels[3];
    for (int row = 0; row < 3; row++)
        pixels[row] = running->pixels[row] + (ptrdiff_t)2 * run.first;
    for (int row = has_highest; row < 3; row++)
        read_pixels(running->work->gray, 2 * (running->origin + run.first) - 1, 2 * y - 1 + row,
                    2 * count + 1, pixels[row]);
    running->kernels->stem(running->work->net, pixels, out, count);
}

/* The first unit's input, from the run's first cell. */
static cell_row read_input(line *running, cell_run run, int y) {
    const network_unit *unit = running->units[0].unit;
    const int x = running->origin + run.first, count = run.end - run.first;
    const cell_row out = row_from(running->units[0].inputs[y & 1], run.first);
    if (unit->input.fine == STEM_TENSOR) {
        run_stem(running, run, y, out);
        return out;
    }
    const cell_row fine = row_of(running, unit->input.fine, x, y);
    if (unit->input.coarse != NO_TENSOR)
        running->kernels->add_enlarged(fine, row_of(running, unit->input.coarse, x / 2, y / 2),
                                       x % 2, out, count, unit->in_channels);
    else if (unit->adds_input)
        copy_cells(fine, out, count, unit->in_channels);
    else
        return fine;
    return out;
}

static cell_row product_row(const unit_rows *rows, int y) {
    return rows->products[(y + 3 * MAX_CHAIN_UNITS) % 3];
}

/* What a unit reads from a tensor after it has multiplied row `y`. */
static coming_row next_read(const line *running, const unit_rows *rows, int x, int y) {
    const network_unit *unit = rows->unit;
    if (rows != running->units || unit->input.fine == STEM_TENSOR || y + 1 == running->work->height)
        return (coming_row){0};
    return (coming_row){row_of(running, unit->input.fine, x, y + 1), unit->in_channels, 0};
}

/* And what it writes to one. */
static coming_row next_written(const line *running, const unit_rows *rows, int x, int y) {
    const network_unit *unit = rows->unit;
    if (y > 0 && running->work->net->tensors[unit->output].stored)
        return (coming_row){row_of(running, unit->output, x, y - 1), unit->out_channels, 0};
    if (y % 2 && unit->pooled != NO_TENSOR)
        return (coming_row){row_of(running, unit->pooled, x / 2, y / 2), unit->out_channels, 1};
    return (coming_row){0};
}

static void multiply_run(line *running, const unit_rows *rows, cell_run run, int y) {
    const int x = running->origin + run.first;
    const coming_row coming[COMING_ROWS] = {next_read(running, rows, x, y),
                                            next_written(running, rows, x, y)};
    const cell_row input = rows == running->units ? read_input(running, run, y)
                                                  : row_from(rows->inputs[y & 1], run.first);
    running->kernels->pointwise(rows->unit, input, row_from(product_row(rows, y), run.first),
                                run.end - run.first, coming);
}

/* Outside the tensor the depthwise convolution sees zeros. */
static void multiply_row(line *running, const unit_rows *rows, int y) {
    const int channels = rows->unit->out_channels;
    const cell_row products = product_row(rows, y);
    for (cell_run run = {0}; set_next_run(needed_cells(running, rows->margin, y), &run);) {
        const cell_run inside = within_tensor(running, run, y);
        if (inside.first < inside.end)
            multiply_run(running, rows, inside, y);
        clear_cells(row_from(products, run.first), inside.first - run.first, channels);
        clear_cells(row_from(products, inside.end), run.end - inside.end, channels);
    }
}

/* Where a unit's row goes, from the run's first cell. */
static cell_row output_of(const line *running, const unit_rows *rows, cell_run run, int y) {
    if (rows->margin > 1)
        return row_from(rows[1].inputs[y & 1], run.first);
    return running->work->net->tensors[rows->unit->output].stored
               ? row_of(running, rows->unit->output, running->origin + run.first, y)
               : row_from(running->last_output, run.first);
}

static bool only_pools(const line *running, const unit_rows *rows) {
    const network_unit *unit = rows->unit;
    return rows->margin == 1 && !running->work->net->tensors[unit->output].stored &&
           !unit->adds_input && unit->residual == NO_TENSOR;
}

static void finish_run(const line *running, const unit_rows *rows, cell_run run, int y) {
    const network_unit *unit = rows->unit;
    const int x = running->origin + run.first, count = run.end - run.first;
    cell_row products[3], residual = {0};
    for (int row = 0; row < 3; row++)
        products[row] = row_from(product_row(rows, y - 1 + row), run.first - 1);
    if (unit->adds_input)
        residual = row_from(rows->inputs[y & 1], run.first);
    else if (unit->residual != NO_TENSOR)
        residual = row_of(running, unit->residual, x, y);
    if (only_pools(running, rows))
        running->kernels->pooled_depthwise(
            unit, products, row_of(running, unit->pooled, x / 2, y / 2), count / 2, y % 2 == 0);
    else
        running->kernels->depthwise(unit, products, residual, output_of(running, rows, run, y),
                                    count);
}

/* Writes due cells to the tensors that finish_run has not. */
static void keep_run(const line *running, const unit_rows *rows, cell_run run, int y) {
    const network_unit *unit = rows->unit;
    const int x = running->origin + run.first, count = run.end - run.first;
    const cell_row cells = output_of(running, rows, run, y);
    if (rows->margin > 1 && running->work->net->tensors[unit->output].stored)
        copy_cells(cells, row_of(running, unit->output, x, y), count, unit->out_channels);
    if (unit->pooled != NO_TENSOR && !only_pools(running, rows))
        running->kernels->pool(cells, row_of(running, unit->pooled, x / 2, y / 2), count / 2,
                               unit->out_channels, y % 2 == 0);
}

static void finish_row(line *running, const unit_rows *rows, int y) {
    for (cell_run run = {0}; set_next_run(needed_cells(running, rows->margin - 1, y), &run);)
        finish_run(running, rows, within_tensor(running, run, y), y);
    for (cell_run run = {0}; set_next_run(needed_cells(running, 0, y), &run);)
        keep_run(running, rows, run, y);
}

static const row_kernels *const VARIANTS[ISA_COUNT] = {
    [ISA_SCALAR] = &ROWS_SCALAR,
#if defined(__x86_64__)
    [ISA_AVX2] = &ROWS_AVX2,
    [ISA_AVX512] = &ROWS_AVX512,
#elif defined(__aarch64__)
    [ISA_NEON] = &ROWS_NEON,
#endif
};

void cpu_chain_run_piece(const cpu_chain *work, int piece, void *scratch) {
    const int count = work->chain.count;
    const cell_box box = cpu_piece_box(work, piece);
    if (count < 1 || !cells_reach_active(work->activity, work->activity.reach, box.left, box.top,
                                         box.right, box.bottom))
        return;
    line running = {.work = work,
                    .kernels = VARIANTS[work->isa],
                    .box = box,
                    .origin = box.left - PIECE_MARGIN};
    place_line(&running, work->net, work->chain, &(arena){scratch, 0});
    for (int lead = box.top - count; lead < box.bottom + count; lead++) {
        look_ahead(&running, lead);
        pass_pixels_on(&running);
        /* Each unit runs one row behind the one before it. */
        for (int index = 0, y = lead; index < count; index++, y--) {
            multiply_row(&running, &running.units[index], y);
            if (y >= 1 && y <= work->height)
                finish_row(&running, &running.units[index], y - 1);
        }
    }
}
