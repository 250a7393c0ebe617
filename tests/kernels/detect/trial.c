#include "tests/kernels/detect/trial.h"

#include "stages/detect/activity.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    require(memory);
    return memory;
}

static void fill(uint64_t *seed, float *values, int count, float spread) {
    for (int index = 0; index < count; index++)
        values[index] = spread * random_signed(seed);
}

static int pick_width(uint64_t *seed) {
    static const int WIDTHS[] = {16, 16, 32, 32, 48, 64, 64, 64, 96, 192};
    return WIDTHS[random_between(seed, 0, COUNT_OF(WIDTHS) - 1)];
}

static network_unit *add_unit(trial *test, operand input, int channels) {
    saccade_error error;
    network_unit *unit = NULL;
    assert_ok(network_add_unit(test->net, input, channels, &unit, &error));
    fill(&test->seed, unit->pointwise, unit->in_channels * channels,
         2 / sqrtf((float)unit->in_channels));
    fill(&test->seed, unit->pointwise_bias, channels, 0.5F);
    fill(&test->seed, unit->depthwise, TAPS * channels, 0.6F);
    fill(&test->seed, unit->depthwise_bias, channels, 0.5F);
    unit->relu = random_between(&test->seed, 0, 3);
    unit->adds_input = unit->in_channels == channels && random_between(&test->seed, 0, 1);
    return unit;
}

/* Some units at one stride, the last of `channels`. */
static network_unit *add_stage(trial *test, operand input, int channels) {
    network_unit *unit = NULL;
    int two_before = NO_TENSOR;
    for (int left = random_between(&test->seed, 1, 5); left > 0; left--) {
        unit = add_unit(test, input,
                        left > 1 && random_between(&test->seed, 0, 1) ? pick_width(&test->seed)
                                                                      : channels);
        if (!unit->adds_input && two_before > STEM_TENSOR &&
            test->net->tensors[two_before].channels == unit->out_channels)
            unit->residual = two_before;
        two_before = input.fine;
        input = (operand){unit->output, NO_TENSOR};
    }
    return unit;
}

static void add_predictor(network *net, network_unit *unit, int finds) {
    network_predictor *predictor = &net->predictors[net->predictor_count++];
    *predictor = (network_predictor){.stride = net->tensors[unit->output].stride, .finds = finds};
    for (int value = 0; value < predicted_values(finds); value++) {
        predictor->values[value].tensor = unit->output;
        predictor->values[value].channel =
            finds == FINDS_HEADS ? unit->out_channels - SLICE + max_int(value, CELL_OBJ)
                                 : (value + 5) % CELL_VALUES;
    }
    /* As in a real model, most cells score low. */
    unit->depthwise_bias[predictor->values[CELL_OBJ].channel] -= 1;
}

/* Faces alone, heads from the same unit, or heads from one of their own. */
static void add_predictors(trial *test, int features) {
    const operand input = {features, NO_TENSOR};
    const int layout = random_between(&test->seed, 0, 3);
    network_unit *unit = add_unit(test, input, layout >= 2 ? 2 * SLICE : SLICE);
    add_predictor(test->net, unit, FINDS_FACES);
    if (layout)
        add_predictor(test->net, layout >= 2 ? unit : add_unit(test, input, SLICE), FINDS_HEADS);
}

/* As published models begin. */
static network_unit *add_front(trial *test) {
    network_unit *unit = add_unit(test, (operand){STEM_TENSOR, NO_TENSOR}, SLICE);
    unit->relu = true;
    unit->adds_input = false;
    return unit;
}

static void build_network(trial *test, bool with_front) {
    network *net = test->net = allocate(1, sizeof *net);
    const int stem_channels =
        with_front || random_between(&test->seed, 0, 1) ? SLICE : pick_width(&test->seed);
    const int neck_channels = pick_width(&test->seed), stages = random_between(&test->seed, 3, 4);
    for (int tap = 0; tap < TAPS; tap++)
        fill(&test->seed, net->stem[tap], stem_channels, 0.01F);
    fill(&test->seed, net->stem_bias, stem_channels, 0.5F);
    net->stem_relu = random_between(&test->seed, 0, 3);
    int input = network_add_tensor(net, stem_channels, 2), outputs[4] = {0};
    for (int stage = 0; stage < stages; stage++) {
        network_unit *last = with_front && stage == 0
                                 ? add_front(test)
                                 : add_stage(test, (operand){input, NO_TENSOR},
                                             stage < stages - 2 ? SLICE << stage : neck_channels);
        outputs[stage] = last->output;
        if (stage < stages - 1)
            input = last->pooled = network_add_tensor(net, last->out_channels, 4 << stage);
    }
    add_predictors(test, outputs[stages - 1]);
    add_predictors(
        test, add_stage(test, (operand){outputs[stages - 2], outputs[stages - 1]}, neck_channels)
                  ->output);
    network_form_chains(net);
}

static float value_at(const plain_tensor *tensor, int x, int y, int channel) {
    return x < 0 || y < 0 || x >= tensor->width || y >= tensor->height
               ? 0
               : tensor_cell(tensor, x, y)[channel];
}

static plain_tensor make_tensor(const trial *test, int stride, int channels) {
    const int width = network_cells(test->net, test->gray.width, stride),
              height = network_cells(test->net, test->gray.height, stride);
    return (plain_tensor){allocate((size_t)width * height * channels, sizeof(float)), width, height,
                          channels};
}

static void expect_stem(trial *test) {
    const network *net = test->net;
    const plain_tensor out = test->expected[STEM_TENSOR];
    for (int index = 0; index < out.width * out.height * out.channels; index++) {
        const int channel = index % out.channels, cell = index / out.channels;
        double sum = net->stem_bias[channel];
        for (int tap = 0; tap < TAPS; tap++) {
            const int x = cell % out.width * 2 + tap % 3 - 1,
                      y = cell / out.width * 2 + tap / 3 - 1;
            if (x >= 0 && y >= 0 && x < test->gray.width && y < test->gray.height)
                sum += (double)net->stem[tap][channel] * plane_row(test->gray, y)[x];
        }
        out.data[index] = (float)(net->stem_relu ? fmax(sum, 0) : sum);
    }
}

static float input_at(const trial *test, operand input, int x, int y, int channel) {
    const float coarse = input.coarse == NO_TENSOR
                             ? 0
                             : value_at(&test->expected[input.coarse], x / 2, y / 2, channel);
    return value_at(&test->expected[input.fine], x, y, channel) + coarse;
}

static void expect_products(const trial *test, const network_unit *unit,
                            const plain_tensor *products) {
    for (int cell = 0; cell < products->width * products->height; cell++) {
        const int x = cell % products->width, y = cell / products->width;
        float *sums = memcpy(tensor_cell(products, x, y), unit->pointwise_bias,
                             sizeof *sums * unit->out_channels);
        for (int in = 0; in < unit->in_channels; in++) {
            const float value = input_at(test, unit->input, x, y, in);
            for (int out = 0; out < unit->out_channels; out++)
                sums[out] += value * unit->pointwise[pointwise_index(unit, out, in)];
        }
    }
}

static void expect_unit(trial *test, const network_unit *unit) {
    const plain_tensor out = test->expected[unit->output];
    const plain_tensor products =
        make_tensor(test, test->net->tensors[unit->output].stride, out.channels);
    expect_products(test, unit, &products);
    for (int index = 0; index < out.width * out.height * out.channels; index++) {
        const int channel = index % out.channels, x = index / out.channels % out.width,
                  y = index / out.channels / out.width;
        double sum = unit->depthwise_bias[channel];
        for (int tap = 0; tap < TAPS; tap++)
            sum += (double)unit->depthwise[tap * out.channels + channel] *
                   value_at(&products, x + tap % 3 - 1, y + tap / 3 - 1, channel);
        if (unit->adds_input)
            sum += input_at(test, unit->input, x, y, channel);
        if (unit->residual != NO_TENSOR)
            sum += value_at(&test->expected[unit->residual], x, y, channel);
        out.data[index] = (float)(unit->relu ? fmax(sum, 0) : sum);
        if (unit->pooled != NO_TENSOR) {
            float *pooled = tensor_cell(&test->expected[unit->pooled], x / 2, y / 2) + channel;
            *pooled = x % 2 || y % 2 ? fmaxf(*pooled, out.data[index]) : out.data[index];
        }
    }
    free(products.data);
}

trial *trial_create(uint64_t seed, int largest_side) {
    trial *test = allocate(1, sizeof *test);
    test->seed = seed;
    build_network(test, seed % 4 == 0 || seed % 4 == 1);
    const int width = random_between(&test->seed, 1, largest_side),
              height = random_between(&test->seed, 1, largest_side / 2);
    const size_t stride = round_up_size((size_t)width, 16);
    test->gray = (plane){allocate(stride, (size_t)height), width, height, stride};
    random_fill(&test->seed, test->gray.data, stride * (size_t)height);
    test->changed =
        (tile_activity){NULL, divide_up(width, TILE_SIDE), divide_up(height, TILE_SIDE)};
    test->changed.sums =
        allocate((size_t)(test->changed.columns + 1) * (test->changed.rows + 1), sizeof(uint32_t));
    for (int tensor = 0; tensor < test->net->tensor_count; tensor++)
        test->expected[tensor] = make_tensor(test, test->net->tensors[tensor].stride,
                                             test->net->tensors[tensor].channels);
    expect_stem(test);
    for (int index = 0; index < test->net->unit_count; index++)
        expect_unit(test, &test->net->units[index]);
    return test;
}

void trial_free(trial *test) {
    for (int tensor = 0; tensor < test->net->tensor_count; tensor++)
        free(test->expected[tensor].data);
    network_free(test->net);
    free(test->gray.data);
    free(test->changed.sums);
    free(test);
}

void trial_change_tiles(trial *test) {
    const tile_activity tiles = test->changed;
    const ptrdiff_t pitch = tiles.columns + 1;
    for (int row = 0; row < tiles.rows; row++)
        for (int column = 0; column < tiles.columns; column++) {
            const bool changes = random_between(&test->seed, 0, tiles.rows * tiles.columns) < 2;
            uint32_t *sum = &tiles.sums[(row + 1) * pitch + column + 1];
            *sum = changes + sum[-1] + sum[-pitch] - sum[-pitch - 1];
            const int left = column * TILE_SIDE;
            for (int y = row * TILE_SIDE;
                 changes && y < min_int((row + 1) * TILE_SIDE, test->gray.height); y++)
                random_fill(&test->seed, plane_row(test->gray, y) + left,
                            (size_t)min_int(TILE_SIDE, test->gray.width - left));
        }
}

double trial_error(const trial *test, int tensor, const float *values) {
    const plain_tensor *expected = &test->expected[tensor];
    double largest = 0, worst = 0;
    for (int index = 0; index < expected->width * expected->height * expected->channels; index++) {
        if (isnan(values[index]))
            return INFINITY;
        largest = fmax(largest, fabsf(expected->data[index]));
        worst = fmax(worst, fabsf(expected->data[index] - values[index]));
    }
    return worst / largest;
}

static int count_stale_in(const trial *test, network_chain chain, plain_tensor before,
                          plain_tensor gated, plain_tensor whole) {
    const network_pass pass = {.active = test->changed,
                               .zoom = 1,
                               .min_score = TRIAL_HIGH_SCORE,
                               .min_head_score = TRIAL_HIGH_SCORE};
    const cell_activity cells = cell_activity_of(test->net, chain, &pass);
    int stale = 0;
    for (int cell = 0; cell < whole.width * whole.height; cell++) {
        const int x = cell % whole.width, y = cell / whole.width;
        if (memcmp(tensor_cell(&gated, x, y), tensor_cell(&whole, x, y),
                   sizeof(float) * whole.channels) == 0)
            continue;
        assert_true(chain.ends_in_predictions);
        assert_false(cells_reach_active(cells, cells.near_reach, x, y, x + 1, y + 1));
        for (int finds = 0; finds < FINDS_COUNT; finds++)
            assert_true(chain.obj_channels[finds] == NO_CHANNEL ||
                        tensor_cell(&before, x, y)[chain.obj_channels[finds]] <
                            pass_floor(&pass, finds) - WARM_MARGIN);
        stale++;
    }
    return stale;
}

int trial_count_stale(const trial *test, tensor_reader *copy_out, const void *before,
                      const void *gated, const void *whole) {
    int stale = 0;
    for (int index = 0; index < test->net->chain_count; index++) {
        const network_chain chain = test->net->chains[index];
        const int tensor = test->net->units[chain.first + chain.count - 1].output;
        if (!test->net->tensors[tensor].stored)
            continue;
        const plain_tensor earlier = copy_out(test, before, tensor),
                           kept = copy_out(test, gated, tensor),
                           fresh = copy_out(test, whole, tensor);
        stale += count_stale_in(test, chain, earlier, kept, fresh);
        free(earlier.data);
        free(kept.data);
        free(fresh.data);
    }
    return stale;
}
