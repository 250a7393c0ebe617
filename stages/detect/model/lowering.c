/* Folds ONNX nodes into units, and refuses what no unit can express. */
#include "stages/detect/model/lowering.h"

#include "platform/base/error.h"

#include <math.h>
#include <string.h>

static const int64_t ZEROS[] = {0, 0, 0, 0}, ONES[] = {1, 1, 1, 1}, TWOS[] = {2, 2};
static const float LARGEST_HALF = 65504;

typedef struct {
    lowering *state;
    const onnx_node *node;
    lowered_value *output;
    saccade_error *error;
} node_work;

#define REFUSE(work, reason)                                                                       \
    FAIL((work)->error, SACCADE_ERROR_MODEL, "its %.*s node \"%.*s\" is not supported: %s",        \
         ONNX_TEXT((work)->node->op), ONNX_TEXT((work)->node->output), (reason))

const lowered_value *lowering_find(const lowering *state, size_t end, onnx_span name) {
    while (end-- > 0)
        if (onnx_same(state->model->nodes[end].output, name))
            return &state->values[end];
    return NULL;
}

static int count_readers(const onnx_model *model, onnx_span name) {
    int count = 0;
    for (const onnx_node *node = model->nodes; node < model->nodes + model->node_count; node++)
        for (int input = 0; input < ONNX_MAX_INPUTS && !onnx_is(node->op, "Shape"); input++)
            count += onnx_same(node->inputs[input], name);
    return count;
}

/* A value that others read too comes back closed, since folding into it would change theirs. */
static lowered_value input_value(const node_work *work, int input) {
    const onnx_model *model = work->state->model;
    const onnx_span name = work->node->inputs[input];
    const lowered_value *found =
        lowering_find(work->state, (size_t)(work->node - model->nodes), name);
    lowered_value value = found ? *found : (lowered_value){0};
    if (count_readers(model, name) > 1)
        value.step = STEP_DONE;
    return value;
}

static saccade_status input_features(const node_work *work, lowered_value *value) {
    *value = input_value(work, 0);
    if (value->kind == VALUE_ENLARGED)
        return REFUSE(work, "the result of a Resize can only be added to finer features");
    if (value->kind != VALUE_FEATURES || value->sigmoid)
        return REFUSE(work, "it must follow the stem, and come before the output nodes");
    return SACCADE_OK;
}

static int stride_of(const node_work *work, lowered_value value) {
    return work->state->net->tensors[value.source.fine].stride;
}

/* Makes `value` the output of a new unit that reads it. */
static saccade_status start_unit(const node_work *work, lowered_value *value, int channels) {
    TRY(network_add_unit(work->state->net, value->source, channels, &value->unit, work->error));
    value->source = (operand){value->unit->output, NO_TENSOR};
    value->channels = channels;
    value->step = STEP_POINTWISE;
    return SACCADE_OK;
}

static saccade_status reopen(const node_work *work, lowered_value *value, unit_step latest) {
    const bool open = value->unit && value->step != STEP_STEM && value->step <= latest;
    return open ? SACCADE_OK : start_unit(work, value, value->channels);
}

static saccade_status make_one_tensor(const node_work *work, lowered_value *value) {
    return value->source.coarse == NO_TENSOR ? SACCADE_OK
                                             : start_unit(work, value, value->channels);
}

static bool fits_half(const onnx_floats *floats) {
    for (size_t index = 0; index < floats->count; index++)
        if (!(fabsf(onnx_float_at(floats, index)) * 3 <= LARGEST_HALF))
            return false;
    return true;
}

/* Weight decay leaves dead channels with weights so small that a CPU would slow down on them. */
static float weight_at(const onnx_floats *floats, size_t index) {
    const float weight = onnx_float_at(floats, index);
    return fabsf(weight) < 1e-9F ? 0 : weight;
}

static void copy_bias(const onnx_floats *bias, float *target) {
    for (size_t index = 0; index < bias->count; index++)
        target[index] = weight_at(bias, index);
}

static bool has_geometry(const node_work *work, const onnx_floats *weights, int side, int stride) {
    const onnx_node *node = work->node;
    return weights->dims[2] == side && weights->dims[3] == side &&
           onnx_ints_are(node, "strides", stride == 1 ? ONES : TWOS, 2, stride == 1) &&
           onnx_ints_are(node, "pads", side == 1 ? ZEROS : ONES, 4, side == 1) &&
           onnx_ints_are(node, "dilations", ONES, 2, true);
}

static saccade_status lower_stem(const node_work *work, const onnx_floats *weights,
                                 const onnx_floats *bias) {
    network *net = work->state->net;
    const int channels = (int)weights->dims[0];
    const size_t planes = (size_t)weights->dims[1];
    if (net->tensor_count)
        return REFUSE(work, "only one convolution may read the picture");
    if (!has_geometry(work, weights, 3, 2) || (planes != 1 && planes != 3) ||
        onnx_int(work->node, "group", 1) != 1)
        return REFUSE(work, "the stem must be 3x3, of stride 2 and padding 1, on 1 or 3 channels");
    /* Gray repeated to three channels meets the sum of their weights. */
    for (size_t index = 0; index < weights->count; index++)
        net->stem[index % TAPS][index / TAPS / planes] += weight_at(weights, index);
    copy_bias(bias, net->stem_bias);
    *work->output = (lowered_value){.kind = VALUE_FEATURES};
    work->output->source = (operand){network_add_tensor(net, channels, 2), NO_TENSOR};
    /* A unit of its own lets many nodes read the stem. It is removed later if one does. */
    TRY(start_unit(work, work->output, channels));
    work->output->step = STEP_STEM;
    return SACCADE_OK;
}

static saccade_status lower_pointwise(const node_work *work, const onnx_floats *weights,
                                      const onnx_floats *bias) {
    const int in = work->output->channels;
    TRY(start_unit(work, work->output, (int)weights->dims[0]));
    network_unit *unit = work->output->unit;
    memset(unit->pointwise, 0, sizeof(float) * unit->in_channels * unit->out_channels);
    for (int index = 0; index < (int)weights->count; index++)
        unit->pointwise[pointwise_index(unit, index / in, index % in)] =
            weight_at(weights, (size_t)index);
    copy_bias(bias, unit->pointwise_bias);
    return SACCADE_OK;
}

static saccade_status lower_depthwise(const node_work *work, const onnx_floats *weights,
                                      const onnx_floats *bias) {
    TRY(reopen(work, work->output, STEP_POINTWISE));
    network_unit *unit = work->output->unit;
    for (size_t index = 0; index < weights->count; index++)
        unit->depthwise[index % TAPS * unit->out_channels + index / TAPS] =
            weight_at(weights, index);
    copy_bias(bias, unit->depthwise_bias);
    work->output->step = STEP_DEPTHWISE;
    return SACCADE_OK;
}

static saccade_status lower_conv(const node_work *work) {
    const onnx_model *model = work->state->model;
    const onnx_node *node = work->node;
    onnx_floats weights, bias = {0};
    if (!onnx_find_floats(model, node->inputs[1], &weights) || weights.rank != 4 ||
        !weights.count ||
        (node->inputs[2].size && (!onnx_find_floats(model, node->inputs[2], &bias) ||
                                  bias.count != (size_t)weights.dims[0])))
        return REFUSE(work, "its weights must be 32-bit floats, held in the file");
    if (!fits_half(&weights) || !fits_half(&bias))
        return REFUSE(work, "a weight is not a number, or is too large for FP16");
    if (weights.dims[0] > MAX_CHANNELS)
        return REFUSE(work, "it has more than 192 channels");
    if (!onnx_is(onnx_string(node, "auto_pad", "NOTSET"), "NOTSET"))
        return REFUSE(work, "its padding must be explicit");
    if (onnx_is_input(model, node->inputs[0]))
        return lower_stem(work, &weights, &bias);
    TRY(input_features(work, work->output));
    const int64_t group = onnx_int(node, "group", 1), channels = work->output->channels;
    if (has_geometry(work, &weights, 1, 1) && group == 1 && weights.dims[1] == channels)
        return lower_pointwise(work, &weights, &bias);
    if (has_geometry(work, &weights, 3, 1) && group == channels && weights.dims[0] == channels &&
        weights.dims[1] == 1)
        return lower_depthwise(work, &weights, &bias);
    return REFUSE(work,
                  "after the stem, a convolution must be 1x1, or 3x3 depthwise with padding 1, "
                  "and of stride 1");
}

static saccade_status lower_relu(const node_work *work) {
    lowered_value *value = work->output;
    TRY(input_features(work, value));
    if (value->unit && value->step == STEP_STEM) {
        work->state->net->stem_relu = true;
    } else {
        TRY(reopen(work, value, STEP_RESIDUAL));
        value->unit->relu = true;
    }
    value->step = STEP_DONE;
    return SACCADE_OK;
}

static saccade_status lower_pool(const node_work *work) {
    const onnx_node *node = work->node;
    lowered_value *value = work->output;
    if (!onnx_ints_are(node, "kernel_shape", TWOS, 2, false) ||
        !onnx_ints_are(node, "strides", TWOS, 2, false) ||
        !onnx_ints_are(node, "pads", ZEROS, 4, true) ||
        !onnx_ints_are(node, "dilations", ONES, 2, true))
        return REFUSE(work, "it must be 2x2, of stride 2, with no padding");
    TRY(input_features(work, value));
    const int stride = 2 * stride_of(work, *value);
    if (stride > MAX_STRIDE)
        return REFUSE(work, "its stride would pass 128 pixels");
    if (!value->unit)
        TRY(start_unit(work, value, value->channels));
    if (value->unit->pooled == NO_TENSOR)
        value->unit->pooled = network_add_tensor(work->state->net, value->channels, stride);
    value->source.fine = value->unit->pooled;
    value->unit = NULL;
    return SACCADE_OK;
}

/* True for the attributes under which doubling takes cell x from cell x / 2. */
static bool repeats_cells(const onnx_node *node) {
    const onnx_span mapping = onnx_string(node, "coordinate_transformation_mode", "half_pixel");
    const onnx_span rounding = onnx_string(node, "nearest_mode", "round_prefer_floor");
    const bool centred = onnx_is(mapping, "half_pixel") || onnx_is(mapping, "pytorch_half_pixel");
    return onnx_is(onnx_string(node, "mode", "nearest"), "nearest") &&
           (centred || onnx_is(mapping, "asymmetric")) &&
           (onnx_is(rounding, "round_prefer_floor") ||
            onnx_is(rounding, centred ? "round_prefer_ceil" : "floor"));
}

/* The factor is not read: the Add that follows only fits if it is two. */
static saccade_status lower_resize(const node_work *work) {
    if (!repeats_cells(work->node))
        return REFUSE(work, "it must double the size by repeating the nearest cell");
    TRY(input_features(work, work->output));
    TRY(make_one_tensor(work, work->output));
    work->output->kind = VALUE_ENLARGED;
    return SACCADE_OK;
}

static saccade_status add_residual(const node_work *work, lowered_value sum, lowered_value other) {
    const bool open = sum.unit && sum.step != STEP_STEM && sum.step <= STEP_DEPTHWISE;
    if (open && sum.unit->input.fine == other.source.fine &&
        sum.unit->input.coarse == other.source.coarse) {
        sum.unit->adds_input = true;
    } else {
        TRY(make_one_tensor(work, &other));
        /* Tensors are numbered as they are made, and a residual must exist before its unit. */
        if (!open || other.source.fine >= sum.unit->output)
            TRY(start_unit(work, &sum, sum.channels));
        sum.unit->residual = other.source.fine;
    }
    sum.step = STEP_RESIDUAL;
    *work->output = sum;
    return SACCADE_OK;
}

static saccade_status lower_add(const node_work *work) {
    lowered_value first = input_value(work, 0), second = input_value(work, 1);
    if (first.kind == VALUE_ENLARGED ||
        (second.kind == VALUE_FEATURES && second.source.fine > first.source.fine)) {
        const lowered_value swapped = first;
        first = second;
        second = swapped;
    }
    const bool enlarged = second.kind == VALUE_ENLARGED;
    if (first.kind != VALUE_FEATURES || (second.kind != VALUE_FEATURES && !enlarged) ||
        first.sigmoid || second.sigmoid || first.channels != second.channels ||
        stride_of(work, second) != stride_of(work, first) * (enlarged ? 2 : 1))
        return REFUSE(work, "it must add two feature maps of one shape");
    if (!enlarged)
        return add_residual(work, first, second);
    TRY(make_one_tensor(work, &first));
    first.source.coarse = second.source.fine;
    first.unit = NULL;
    *work->output = first;
    return SACCADE_OK;
}

static saccade_status lower_transpose(const node_work *work) {
    static const int64_t channels_last[] = {0, 2, 3, 1};
    *work->output = input_value(work, 0);
    if (work->output->kind != VALUE_FEATURES ||
        !onnx_ints_are(work->node, "perm", channels_last, 4, false))
        return REFUSE(work, "it may only put the channels of an output last");
    TRY(make_one_tensor(work, work->output));
    work->output->kind = VALUE_TRANSPOSED;
    return SACCADE_OK;
}

static saccade_status lower_reshape(const node_work *work) {
    *work->output = input_value(work, 0);
    if (work->output->kind == VALUE_OTHER)
        return SACCADE_OK;
    if (work->output->kind != VALUE_TRANSPOSED)
        return REFUSE(work, "it may only flatten an output, after its Transpose");
    work->output->kind = VALUE_FLAT;
    return SACCADE_OK;
}

static saccade_status lower_sigmoid(const node_work *work) {
    *work->output = input_value(work, 0);
    if (work->output->kind == VALUE_OTHER || work->output->kind == VALUE_ENLARGED ||
        work->output->sigmoid)
        return REFUSE(work, "it may only end a score output");
    work->output->sigmoid = true;
    return SACCADE_OK;
}

static saccade_status lower_identity(const node_work *work) {
    *work->output = input_value(work, 0);
    return SACCADE_OK;
}

/* Shapes follow from the frame's size, so arithmetic on them is left out. */
static saccade_status lower_shape_arithmetic(const node_work *work) {
    for (int input = 0; input < ONNX_MAX_INPUTS && !onnx_is(work->node->op, "Shape"); input++)
        if (input_value(work, input).kind != VALUE_OTHER ||
            onnx_is_input(work->state->model, work->node->inputs[input]))
            return REFUSE(work, "this operator may only work on shapes");
    return SACCADE_OK;
}

static saccade_status lower_node(const node_work *work) {
    static const struct {
        const char *op;
        saccade_status (*lower)(const node_work *);
    } operators[] = {
        {"Conv", lower_conv},           {"Relu", lower_relu},       {"MaxPool", lower_pool},
        {"Resize", lower_resize},       {"Upsample", lower_resize}, {"Add", lower_add},
        {"Transpose", lower_transpose}, {"Reshape", lower_reshape}, {"Sigmoid", lower_sigmoid},
        {"Identity", lower_identity},
    };
    static const char *const on_shapes[] = {"Constant", "Shape",  "Gather", "Unsqueeze",
                                            "Squeeze",  "Concat", "Slice",  "Cast",
                                            "Mul",      "Div",    "Floor"};
    for (size_t index = 0; index < COUNT_OF(operators); index++)
        if (onnx_is(work->node->op, operators[index].op))
            return operators[index].lower(work);
    for (size_t index = 0; index < COUNT_OF(on_shapes); index++)
        if (onnx_is(work->node->op, on_shapes[index]))
            return lower_shape_arithmetic(work);
    return REFUSE(work, "the engine runs Conv, Relu, MaxPool, Resize and Add, as in YuNet");
}

saccade_status lower_nodes(lowering *state, saccade_error *error) {
    for (size_t index = 0; index < state->model->node_count; index++)
        TRY(lower_node(
            &(node_work){state, &state->model->nodes[index], &state->values[index], error}));
    return SACCADE_OK;
}
