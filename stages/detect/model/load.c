/* From an ONNX file to a network: lowers its nodes, finds its heads, and simplifies. */
#include "stages/detect/model/lowering.h"

#include "platform/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For files that do not say. YuNet's published models lose faces above this height. */
static const double DEFAULT_LARGEST_FACE_PX = 300, DEFAULT_MIN_SCORE = 0.6;

static const struct {
    const char *name;
    int first, channels;
    bool sigmoid;
} OUTPUTS[] = {
    {"cls", HEAD_CLS, 1, true},
    {"obj", HEAD_OBJ, 1, true},
    {"bbox", HEAD_BOX, 4, false},
    {"kps", HEAD_LANDMARKS, 2 * SACCADE_LANDMARKS, false},
};
enum {
    OUTPUT_COUNT = COUNT_OF(OUTPUTS)
};

static const lowered_value *find_output(const lowering *state, int output, int stride) {
    char name[32];
    snprintf(name, sizeof name, "%s_%d", OUTPUTS[output].name, stride);
    return lowering_find(state, state->model->node_count,
                         (onnx_span){(const uint8_t *)name, strlen(name)});
}

static bool can_merge(const lowered_value *const *outputs) {
    for (int output = 0; output < OUTPUT_COUNT; output++) {
        const network_unit *unit = outputs[output]->unit;
        if (!unit || unit->relu || unit->adds_input || unit->residual != NO_TENSOR ||
            unit->input.fine == STEM_TENSOR ||
            memcmp(&unit->input, &outputs[0]->unit->input, sizeof unit->input) != 0)
            return false;
    }
    return true;
}

static void copy_channel(const network_unit *from, int channel, network_unit *to, int place) {
    for (int in = 0; in < from->in_channels; in++)
        to->pointwise[pointwise_index(to, place, in)] =
            from->pointwise[pointwise_index(from, channel, in)];
    for (int tap = 0; tap < TAPS; tap++)
        to->depthwise[tap * to->out_channels + place] =
            from->depthwise[tap * from->out_channels + channel];
    to->pointwise_bias[place] = from->pointwise_bias[channel];
    to->depthwise_bias[place] = from->depthwise_bias[channel];
}

/* The four outputs of a level fill exactly one slice, so one unit computes them where it can. */
static saccade_status add_head(network *net, int stride, const lowered_value *const *outputs,
                               saccade_error *error) {
    network_head *head = &net->heads[net->head_count++];
    network_unit *merged = NULL;
    if (can_merge(outputs))
        TRY(network_add_unit(net, outputs[0]->unit->input, HEAD_VALUES, &merged, error));
    head->stride = stride;
    for (int output = 0; output < OUTPUT_COUNT; output++)
        for (int channel = 0; channel < OUTPUTS[output].channels; channel++) {
            const int value = OUTPUTS[output].first + channel;
            head->values[value].tensor = merged ? merged->output : outputs[output]->source.fine;
            head->values[value].channel = merged ? value : channel;
            if (merged)
                copy_channel(outputs[output]->unit, channel, merged, value);
        }
    return SACCADE_OK;
}

static saccade_status find_heads(const lowering *state, saccade_error *error) {
    for (int stride = MAX_STRIDE >> (MAX_HEADS - 1); stride <= MAX_STRIDE; stride *= 2) {
        const lowered_value *outputs[OUTPUT_COUNT];
        bool any = false;
        for (int output = 0; output < OUTPUT_COUNT; output++)
            any |= (outputs[output] = find_output(state, output, stride)) != NULL;
        if (!any)
            continue;
        for (int output = 0; output < OUTPUT_COUNT; output++) {
            const lowered_value *value = outputs[output];
            if (!value || value->kind != VALUE_FLAT ||
                value->channels != OUTPUTS[output].channels ||
                value->sigmoid != OUTPUTS[output].sigmoid ||
                state->net->tensors[value->source.fine].stride != stride)
                return FAIL(error, SACCADE_ERROR_MODEL,
                            "it needs an output %s_%d: %d channels at that stride, through "
                            "Transpose and Reshape, %s Sigmoid",
                            OUTPUTS[output].name, stride, OUTPUTS[output].channels,
                            OUTPUTS[output].sigmoid ? "and" : "with no");
        }
        TRY(add_head(state->net, stride, outputs, error));
    }
    if (!state->net->head_count)
        return FAIL(error, SACCADE_ERROR_MODEL,
                    "it has no outputs like YuNet's cls_8, obj_8, bbox_8 and kps_8");
    return SACCADE_OK;
}

/* If one unit alone reads the stem's pass-through unit, it reads the stem instead. */
static void bypass_stem_unit(network *net) {
    const int passed = net->units[0].output;
    int uses = net->units[0].pooled != NO_TENSOR;
    for (const network_unit *unit = net->units; unit < net->units + net->unit_count; unit++)
        uses += (unit->input.fine == passed) + (unit->residual == passed);
    operand *input = &net->units[1].input;
    if (uses == 1 && input->fine == passed && input->coarse == NO_TENSOR)
        input->fine = STEM_TENSOR;
}

static void read_metadata(const onnx_model *model, network *net) {
    const double largest = onnx_metadata_number(model, "largest_face_px", 0);
    const double min_score = onnx_metadata_number(model, "min_score", 0);
    const double vote_iou = onnx_metadata_number(model, "vote_iou", 0);
    net->vote_iou = (float)(vote_iou > 0 && vote_iou < 1 ? vote_iou : 0);
    net->largest_face_px =
        (int)(largest >= 128 && largest <= SACCADE_MAX_SIDE ? largest : DEFAULT_LARGEST_FACE_PX);
    net->min_score = (float)(min_score > 0 && min_score <= 1 ? min_score : DEFAULT_MIN_SCORE);
}

static saccade_status build(const onnx_model *model, network *net, saccade_error *error) {
    lowering state = {model, net, calloc(model->node_count + 1, sizeof *state.values)};
    if (!state.values)
        return FAIL_MEMORY(error, "the model");
    saccade_status status = lower_nodes(&state, error);
    if (status == SACCADE_OK)
        status = find_heads(&state, error);
    free(state.values);
    TRY(status);
    bypass_stem_unit(net);
    network_form_chains(net);
    read_metadata(model, net);
    return SACCADE_OK;
}

saccade_status network_load(const uint8_t *data, size_t size, network **loaded,
                            saccade_error *error) {
    network *net = calloc(1, sizeof *net);
    if (!net)
        return FAIL_MEMORY(error, "the model");
    onnx_model model;
    saccade_status status = onnx_parse(data, size, &model, error);
    if (status == SACCADE_OK)
        status = build(&model, net, error);
    onnx_free(&model);
    if (status == SACCADE_OK)
        *loaded = net;
    else
        network_free(net);
    return status;
}
