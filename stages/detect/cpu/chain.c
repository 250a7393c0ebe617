/* Streams a chain down a box of cells. Each unit keeps three rows, so all of it stays in cache. */
#include "stages/detect/cpu/cpu_network.h"

#include <string.h>

/* An odd count keeps a row's groups from sharing cache sets. */
enum {
    ROW_CELLS = (PIECE_MAX_WIDTH + 2 * MAX_CHAIN_UNITS + ROW_SLACK) | 1
};

/* A unit's rows start `margin` cells left of the box, where they may lie outside the tensor. */
typedef struct {
    const network_unit *unit;
    int margin;
    cell_row inputs[2]; /* the row before is kept as a residual */
    cell_row products[3];
} unit_rows;

typedef struct {
    const cpu_chain *work;
    const row_kernels *kernels;
    cell_box box;
    float *pixels[3];
    bool has_pixels;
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

/* The cells within `margin` of the box that lie in the tensor. */
typedef struct {
    int x, count;
    int skipped; /* cells of the margin that lie before x */
} row_span;

static row_span span_within(const line *running, int margin) {
    const int start = running->box.left - margin, x = max_int(start, 0);
    return (row_span){x, min_int(running->box.right + margin, running->work->width) - x, x - start};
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
static void run_stem(line *running, row_span span, int y, cell_row out) {
    float *lowest = running->pixels[2];
    running->pixels[2] = running->pixels[0];
    running->pixels[0] = lowest;
    for (int row = running->has_pixels; row < 3; row++)
        read_pixels(running->work->gray, 2 * span.x - 1, 2 * y - 1 + row, 2 * span.count + 1,
                    running->pixels[row]);
    running->has_pixels = true;
    running->kernels->stem(running->work->net, running->pixels, out, span.count);
}

/* The row from its first cell within the tensor. */
static cell_row read_input(line *running, int y) {
    const unit_rows *rows = &running->units[0];
    const network_unit *unit = rows->unit;
    const row_span span = span_within(running, rows->margin);
    const cell_row out = row_from(rows->inputs[y & 1], span.skipped);
    if (unit->input.fine == STEM_TENSOR) {
        run_stem(running, span, y, out);
        return out;
    }
    const cell_row fine = row_of(running, unit->input.fine, span.x, y);
    if (unit->input.coarse != NO_TENSOR)
        running->kernels->add_enlarged(fine, row_of(running, unit->input.coarse, span.x / 2, y / 2),
                                       span.x % 2, out, span.count, unit->in_channels);
    else if (unit->adds_input)
        copy_cells(fine, out, span.count, unit->in_channels);
    else
        return fine;
    return out;
}

static cell_row product_row(const unit_rows *rows, int y) {
    return rows->products[(y + 3 * MAX_CHAIN_UNITS) % 3];
}

/* Outside the tensor the depthwise convolution sees zeros. `input` is as read_input gives it. */
static void multiply_row(const line *running, const unit_rows *rows, cell_row input, int y) {
    const int cells = running->box.right - running->box.left + 2 * rows->margin,
              channels = rows->unit->out_channels;
    const row_span span = span_within(running, rows->margin);
    const int count = y < 0 || y >= running->work->height ? 0 : span.count;
    const cell_row products = product_row(rows, y);
    running->kernels->pointwise(rows->unit, input, row_from(products, span.skipped), count);
    clear_cells(products, span.skipped, channels);
    clear_cells(row_from(products, span.skipped + count), cells - span.skipped - count, channels);
}

/* Returns the row as read_input would. */
static cell_row finish_row(const line *running, const unit_rows *rows, int y) {
    const network_unit *unit = rows->unit;
    const cell_box box = running->box;
    const row_span span = span_within(running, rows->margin - 1);
    const bool last = rows->margin == 1, stored = running->work->net->tensors[unit->output].stored;
    cell_row products[3], residual = {0};
    for (int row = 0; row < 3; row++)
        products[row] = row_from(product_row(rows, y - 1 + row), span.skipped);
    if (unit->adds_input)
        residual = row_from(rows->inputs[y & 1], span.skipped + 1);
    else if (unit->residual != NO_TENSOR)
        residual = row_of(running, unit->residual, span.x, y);
    if (last && !stored && !residual.data) {
        running->kernels->pooled_depthwise(unit, products,
                                           row_of(running, unit->pooled, box.left / 2, y / 2),
                                           span.count / 2, y % 2 == 0);
        return (cell_row){0};
    }
    const cell_row out = !last    ? row_from(rows[1].inputs[y & 1], span.skipped)
                         : stored ? row_of(running, unit->output, span.x, y)
                                  : running->last_output;
    running->kernels->depthwise(unit, products, residual, out, span.count);
    if (y < box.top || y >= box.bottom)
        return out;
    const cell_row own = row_from(out, box.left - span.x);
    if (stored && !last)
        copy_cells(own, row_of(running, unit->output, box.left, y), box.right - box.left,
                   unit->out_channels);
    if (unit->pooled != NO_TENSOR)
        running->kernels->pool(own, row_of(running, unit->pooled, box.left / 2, y / 2),
                               (box.right - box.left) / 2, unit->out_channels, y % 2 == 0);
    return out;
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

void cpu_chain_run_box(const cpu_chain *work, cell_box box, void *scratch) {
    const int count = work->chain.count;
    if (count < 1)
        return;
    line running = {.work = work, .kernels = VARIANTS[work->isa], .box = box};
    place_line(&running, work->net, work->chain, &(arena){scratch, 0});
    for (int lead = box.top - count; lead < box.bottom + count; lead++) {
        cell_row input =
            lead >= 0 && lead < work->height ? read_input(&running, lead) : (cell_row){0};
        /* Each unit runs one row behind the one before it. */
        for (int index = 0, y = lead; index < count; index++, y--) {
            const unit_rows *rows = &running.units[index];
            multiply_row(&running, rows, input, y);
            if (y < box.top - rows->margin + 2)
                break;
            if (y >= 1 && y <= work->height)
                input = finish_row(&running, rows, y - 1);
        }
    }
}
