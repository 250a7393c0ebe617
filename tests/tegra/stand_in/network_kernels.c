/* The network's launchers, which compute from the job alone: FP16 in memory, FP32 in between. */
#include "platform/gpu/half.h"
#include "stages/detect/cuda/jobs.h"
#include "tests/tegra/stand_in/kernel.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static float widened[UINT16_MAX + 1];

static void fill_widened(void) {
    for (int bits = 0; bits <= UINT16_MAX; bits++)
        widened[bits] = half_to_float((uint16_t)bits);
}

static void prepare_widened(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_widened);
}

static void reach_halves(const uint16_t **halves, int count) {
    *halves = kernel_reach(*halves, (size_t)count * sizeof **halves);
}

static void reach_tensor(half_tensor *tensor, int channels) {
    tensor->data = kernel_reach(tensor->data, half_index(*tensor, 0, 0, channels) * 2);
}

static void reach_unit(unit_job *unit) {
    const int in = unit->in_slices * SLICE, out = unit->out_slices * SLICE;
    reach_halves(&unit->pointwise, in * out);
    reach_halves(&unit->taps, (TAPS + 2) * out);
    reach_tensor(&unit->residual, out);
    reach_tensor(&unit->output, out);
    reach_tensor(&unit->pooled, out);
}

static void reach_chain(chain_job *job) {
    const int channels = job->units[0].in_slices * SLICE;
    tile_activity *tiles = &job->activity.tiles;
    tiles->sums = kernel_reach(tiles->sums, sizeof *tiles->sums * (size_t)(tiles->columns + 1) *
                                                (size_t)(tiles->rows + 1));
    if (job->stem)
        job->gray = kernel_reach_plane(job->gray);
    reach_halves(&job->stem, (TAPS + 2) * channels);
    reach_tensor(&job->fine, channels);
    reach_tensor(&job->coarse, channels);
    job->gray_copy = kernel_reach_plane(job->gray_copy);
    reach_unit(&job->front);
    for (int index = 0; index < job->unit_count; index++)
        reach_unit(&job->units[index]);
}

/* Each cell's channels lie together. */
typedef struct {
    float *values;
    int width, height, channels;
} cell_grid;

static cell_grid make_grid(int width, int height, int channels) {
    const size_t size = sizeof(float) * (size_t)width * (size_t)height * (size_t)channels;
    return (cell_grid){memset(stand_in_allocate(size), 0, size), width, height, channels};
}

static float *cell_at(cell_grid grid, int x, int y) {
    return grid.values + ((size_t)y * (size_t)grid.width + (size_t)x) * (size_t)grid.channels;
}

/* Weights as `rows` rows of one cell each. */
static cell_grid widen_rows(const uint16_t *halves, int rows, int channels, bool transposed) {
    const cell_grid grid = make_grid(1, rows, channels);
    for (int row = 0; row < rows; row++)
        for (int channel = 0; channel < channels; channel++)
            cell_at(grid, 0, row)[channel] =
                widened[halves[transposed ? channel * rows + row : row * channels + channel]];
    return grid;
}

static void add_scaled(float *restrict sums, const float *restrict values, float factor,
                       int count) {
    for (int index = 0; index < count; index++)
        sums[index] += values[index] * factor;
}

static void add_tensor(cell_grid grid, half_tensor tensor, int enlargement) {
    for (int y = 0; tensor.data && y < grid.height; y++)
        for (int x = 0; x < grid.width; x++)
            for (int channel = 0; channel < grid.channels; channel++)
                cell_at(grid, x, y)[channel] += widened[tensor.data[half_index(
                    tensor, x / enlargement, y / enlargement, channel)]];
}

/* Not-a-number passes through, so that memory which was never written shows in the faces. */
static void apply_relu(cell_grid grid) {
    const float *end = cell_at(grid, 0, grid.height);
    for (float *value = grid.values; value < end; value++)
        *value = *value < 0 ? 0 : *value;
}

static bool is_inside(int x, int y, int width, int height) {
    return x >= 0 && y >= 0 && x < width && y < height;
}

static void add_stem(cell_grid grid, const chain_job *job) {
    const cell_grid taps = widen_rows(job->stem, TAPS + 1, grid.channels, false);
    for (int y = 0; y < grid.height; y++)
        for (int x = 0; x < grid.width; x++) {
            add_scaled(cell_at(grid, x, y), cell_at(taps, 0, TAPS), 1, grid.channels);
            for (int tap = 0; tap < TAPS; tap++) {
                const int column = 2 * x - 1 + tap % 3, row = 2 * y - 1 + tap / 3;
                if (is_inside(column, row, job->gray.width, job->gray.height))
                    add_scaled(cell_at(grid, x, y), cell_at(taps, 0, tap),
                               plane_row(job->gray, row)[column], grid.channels);
            }
        }
    if (job->stem_relu)
        apply_relu(grid);
    free(taps.values);
}

/* A slice at a time, whose sums stay in registers. */
static cell_grid pointwise(cell_grid input, const unit_job *unit, const float *bias) {
    typedef float quad __attribute__((vector_size(4 * sizeof(float)), may_alias));
    const cell_grid mixed = make_grid(input.width, input.height, unit->out_slices * SLICE);
    const cell_grid weights = widen_rows(unit->pointwise, input.channels, mixed.channels, true);
    for (int cell = 0; cell < input.width * input.height; cell++)
        for (int first = 0; first < mixed.channels; first += SLICE) {
            quad sums[SLICE / 4];
            memcpy(sums, bias + first, sizeof sums);
            for (int in = 0; in < input.channels; in++)
                for (int part = 0; part < SLICE / 4; part++)
                    sums[part] += ((const quad *)(cell_at(weights, 0, in) + first))[part] *
                                  cell_at(input, cell, 0)[in];
            memcpy(cell_at(mixed, cell, 0) + first, sums, sizeof sums);
        }
    free(weights.values);
    return mixed;
}

static cell_grid depthwise(cell_grid input, cell_grid taps) {
    const cell_grid output = make_grid(input.width, input.height, input.channels);
    for (int y = 0; y < input.height; y++)
        for (int x = 0; x < input.width; x++) {
            float *sums = cell_at(output, x, y);
            add_scaled(sums, cell_at(taps, 0, TAPS), 1, input.channels);
            for (int tap = 0; tap < TAPS; tap++) {
                const int column = x - 1 + tap % 3, row = y - 1 + tap / 3;
                if (!is_inside(column, row, input.width, input.height))
                    continue;
                const float *values = cell_at(input, column, row), *factors = cell_at(taps, 0, tap);
                for (int channel = 0; channel < input.channels; channel++)
                    sums[channel] += values[channel] * factors[channel];
            }
        }
    return output;
}

static cell_grid pool(cell_grid grid) {
    const cell_grid pooled = make_grid(grid.width / 2, grid.height / 2, grid.channels);
    for (int y = 0; y < pooled.height; y++)
        for (int x = 0; x < pooled.width; x++)
            for (int channel = 0; channel < grid.channels; channel++) {
                float largest = cell_at(grid, 2 * x, 2 * y)[channel];
                for (int other = 1; other < 4; other++) {
                    const float value =
                        cell_at(grid, 2 * x + other % 2, 2 * y + other / 2)[channel];
                    largest = value > largest ? value : largest;
                }
                cell_at(pooled, x, y)[channel] = largest;
            }
    return pooled;
}

static void store(cell_grid grid, half_tensor tensor) {
    for (int y = 0; tensor.data && y < tensor.height; y++)
        for (int x = 0; x < tensor.width; x++)
            for (int channel = 0; channel < grid.channels; channel++)
                tensor.data[half_index(tensor, x, y, channel)] =
                    half_from_float(cell_at(grid, x, y)[channel]);
}

static cell_grid run_unit(cell_grid input, const unit_job *unit) {
    const cell_grid taps = widen_rows(unit->taps, TAPS + 2, unit->out_slices * SLICE, false);
    const cell_grid mixed = pointwise(input, unit, cell_at(taps, 0, TAPS + 1));
    const cell_grid output = depthwise(mixed, taps);
    if (unit->adds_input)
        add_scaled(output.values, input.values, 1, output.width * output.height * output.channels);
    add_tensor(output, unit->residual, 1);
    if (unit->relu)
        apply_relu(output);
    store(output, unit->output);
    if (unit->pooled.data) {
        const cell_grid pooled = pool(output);
        store(pooled, unit->pooled);
        free(pooled.values);
    }
    free(taps.values);
    free(mixed.values);
    return output;
}

static cell_grid run_front(const chain_job *job) {
    for (int y = 0; job->gray_copy.data && y < job->gray.height; y++)
        memcpy(plane_row(job->gray_copy, y), plane_row(job->gray, y), (size_t)job->gray.width);
    const cell_grid stem = make_grid(2 * job->width, 2 * job->height, SLICE);
    add_stem(stem, job);
    const cell_grid output = run_unit(stem, &job->front), pooled = pool(output);
    free(stem.values);
    free(output.values);
    return pooled;
}

static cell_grid load_input(const chain_job *job) {
    const cell_grid grid = make_grid(job->width, job->height, job->units[0].in_slices * SLICE);
    if (job->stem)
        add_stem(grid, job);
    add_tensor(grid, job->fine, 1);
    add_tensor(grid, job->coarse, 2);
    return grid;
}

static bool writes_tensors(const chain_job *job) {
    const unit_job *last = &job->units[job->unit_count - 1];
    return last->output.data || last->pooled.data;
}

/* Under the gate it recomputes every cell or none. */
static void run_chain(void *argument) {
    chain_job *job = argument;
    reach_chain(job);
    if (!writes_tensors(job) ||
        !cells_reach_active(job->activity, job->activity.reach, 0, 0, job->width, job->height))
        return;
    prepare_widened();
    cell_grid grid = job->front.taps ? run_front(job) : load_input(job);
    for (int index = 0; index < job->unit_count; index++) {
        const cell_grid output = run_unit(grid, &job->units[index]);
        free(grid.values);
        grid = output;
    }
    free(grid.values);
}

void chain_launch(const chain_job *job, gpu_stream stream) {
    kernel_launch(__func__, run_chain, job, sizeof *job, stream);
}

static void gather(const candidates_job *job, const predictor_job *predictor) {
    const half_tensor shape = {NULL, predictor->width, predictor->height};
    const size_t last = half_index(shape, shape.width - 1, shape.height - 1, 0);
    const uint16_t *values[CELL_VALUES] = {0};
    for (int value = 0; value < predicted_values(predictor->finds); value++)
        values[value] = kernel_reach(predictor->values[value], (last + 1) * 2);
    /* Backwards, since the real kernel keeps no order and the host must not need one. */
    for (int cell = shape.width * shape.height - 1; cell >= 0; cell--) {
        candidate found = {.column = (uint16_t)(cell % shape.width),
                           .row = (uint16_t)(cell / shape.width),
                           .stride = (uint16_t)predictor->stride,
                           .is_head = predictor->finds == FINDS_HEADS};
        const size_t offset = half_index(shape, found.column, found.row, 0);
        for (int value = 0; value < predicted_values(predictor->finds); value++)
            found.values[value] = widened[values[value][offset]];
        const float cls = found.values[CELL_CLS], obj = found.values[CELL_OBJ];
        if (fminf(cls, obj) >= predictor->floor &&
            candidate_score(cls, obj) >= 0.999F * predictor->min_score)
            job->candidates.items[job->counters[0]++] = found;
    }
}

static void run_candidates(void *argument) {
    candidates_job *job = argument;
    candidate_list *list = &job->candidates;
    job->counters = kernel_reach(job->counters, 2 * sizeof *job->counters);
    list->count = kernel_reach(list->count, sizeof *list->count);
    /* Counters that were never cleared would send the real kernel past the list's end too. */
    list->items = kernel_reach(list->items,
                               ((size_t)job->counters[0] + job->cell_count) * sizeof *list->items);
    prepare_widened();
    for (int index = 0; index < MAX_PREDICTORS; index++)
        if (job->predictors[index].width)
            gather(job, job->predictors + index);
    *list->count = job->counters[0];
    job->counters[0] = 0;
}

void candidates_launch(const candidates_job *job, gpu_stream stream) {
    kernel_launch(__func__, run_candidates, job, sizeof *job, stream);
}
