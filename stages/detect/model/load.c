/* From an ONNX file to a network: lowers its nodes, finds its predictors, and simplifies. */
#include "stages/detect/model/lowering.h"

#include "platform/base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For files that do not say. YuNet's published models lose faces above this height. */
static const double DEFAULT_LARGEST_FACE_PX = 300, DEFAULT_MIN_SCORE = 0.6;

typedef struct {
    const char *name;
    int finds;
    int first, channels; /* among the predictor's values */
    bool sigmoid;
} output_kind;

static const output_kind OUTPUTS[] = {
    {"cls", FINDS_FACES, CELL_CLS, 1, true},
    {"obj", FINDS_FACES, CELL_OBJ, 1, true},
    {"bbox", FINDS_FACES, CELL_BOX, 4, false},
    {"kps", FINDS_FACES, CELL_LANDMARKS, 2 * SACCADE_LANDMARKS, false},
    {"head_score", FINDS_HEADS, CELL_OBJ, 1, true},
    {"head_bbox", FINDS_HEADS, CELL_BOX, 4, false},
};

/* The outputs that a model has at one stride, each NULL if absent. */
typedef struct {
    int stride;
    const lowered_value *outputs[COUNT_OF(OUTPUTS)];
    bool has[FINDS_COUNT];
} output_level;

static saccade_status find_level(const lowering *state, bool with_heads, output_level *level,
                                 saccade_error *error) {
    for (size_t output = 0; output < COUNT_OF(OUTPUTS); output++) {
        char name[32];
        snprintf(name, sizeof name, "%s_%d", OUTPUTS[output].name, level->stride);
        if (with_heads || OUTPUTS[output].finds != FINDS_HEADS)
            level->outputs[output] = lowering_find(
                state, state->model->node_count, (onnx_span){(const uint8_t *)name, strlen(name)});
        level->has[OUTPUTS[output].finds] |= level->outputs[output] != NULL;
    }
    for (size_t output = 0; output < COUNT_OF(OUTPUTS); output++) {
        const output_kind *kind = &OUTPUTS[output];
        const lowered_value *value = level->outputs[output];
        if (level->has[kind->finds] &&
            (!value || value->kind != VALUE_FLAT || value->channels != kind->channels ||
             value->sigmoid != kind->sigmoid ||
             state->net->tensors[value->source.fine].stride != level->stride))
            return FAIL(error, SACCADE_ERROR_MODEL,
                        "it needs an output %s_%d: %d channels at that stride, through "
                        "Transpose and Reshape, %s Sigmoid",
                        kind->name, level->stride, kind->channels,
                        kind->sigmoid ? "and" : "with no");
    }
    return SACCADE_OK;
}

/* What all of a predictor's outputs read, if one unit can compute them; else NULL. */
static const operand *shared_input(const output_level *level, int finds) {
    const operand *input = NULL;
    for (size_t output = 0; output < COUNT_OF(OUTPUTS) && level->has[finds]; output++) {
        if (OUTPUTS[output].finds != finds)
            continue;
        const network_unit *unit = level->outputs[output]->unit;
        if (!unit || unit->relu || unit->adds_input || unit->residual != NO_TENSOR ||
            unit->input.fine == STEM_TENSOR ||
            (input && memcmp(&unit->input, input, sizeof *input) != 0))
            return NULL;
        input = &unit->input;
    }
    return input;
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

/* Its outputs move to `merged` from the channel `first` on, unless that is NULL. */
static void add_predictor(network *net, const output_level *level, int finds, network_unit *merged,
                          int first) {
    network_predictor *predictor = &net->predictors[net->predictor_count++];
    *predictor = (network_predictor){.stride = level->stride, .finds = finds};
    for (size_t output = 0; output < COUNT_OF(OUTPUTS); output++) {
        const lowered_value *source = level->outputs[output];
        for (int channel = 0; OUTPUTS[output].finds == finds && channel < OUTPUTS[output].channels;
             channel++) {
            const int value = OUTPUTS[output].first + channel;
            predictor->values[value].tensor = merged ? merged->output : source->source.fine;
            predictor->values[value].channel = merged ? first + value : channel;
            if (merged)
                copy_channel(source->unit, channel, merged, first + value);
        }
    }
    if (finds == FINDS_HEADS) {
        predictor->values[CELL_CLS] = predictor->values[CELL_OBJ];
        net->has_heads = true;
    }
}

/* A predictor fits one slice. If faces and heads read the same features, one unit computes both,
 * so that those never reach memory. */
static saccade_status add_level(network *net, const output_level *level, saccade_error *error) {
    const operand *faces = shared_input(level, FINDS_FACES),
                  *heads = shared_input(level, FINDS_HEADS);
    const bool together = faces && heads && memcmp(faces, heads, sizeof *faces) == 0;
    network_unit *for_faces = NULL, *for_heads = NULL;
    if (faces)
        TRY(network_add_unit(net, *faces, together ? SLICE + CELL_LANDMARKS : SLICE, &for_faces,
                             error));
    if (heads && !together)
        TRY(network_add_unit(net, *heads, CELL_LANDMARKS, &for_heads, error));
    if (level->has[FINDS_FACES])
        add_predictor(net, level, FINDS_FACES, for_faces, 0);
    if (level->has[FINDS_HEADS])
        add_predictor(net, level, FINDS_HEADS, together ? for_faces : for_heads,
                      together ? SLICE : 0);
    return SACCADE_OK;
}

static saccade_status find_predictors(const lowering *state, bool with_heads,
                                      saccade_error *error) {
    bool has_faces = false;
    for (int stride = MIN_STRIDE; stride <= MAX_STRIDE; stride *= 2) {
        output_level level = {.stride = stride};
        TRY(find_level(state, with_heads, &level, error));
        TRY(add_level(state->net, &level, error));
        has_faces |= level.has[FINDS_FACES];
    }
    if (!has_faces)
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

static float read_threshold(const onnx_model *model, const char *key) {
    const double score = onnx_metadata_number(model, key, 0);
    return (float)(score > 0 && score <= 1 ? score : DEFAULT_MIN_SCORE);
}

static void read_metadata(const onnx_model *model, network *net) {
    const double largest = onnx_metadata_number(model, "largest_face_px", 0);
    const double vote_iou = onnx_metadata_number(model, "vote_iou", 0);
    net->vote_iou = (float)(vote_iou > 0 && vote_iou < 1 ? vote_iou : 0);
    net->clips_faces = onnx_metadata_number(model, "clip_faces", 0) > 0;
    net->largest_face_px =
        (int)(largest >= 128 && largest <= SACCADE_MAX_SIDE ? largest : DEFAULT_LARGEST_FACE_PX);
    net->min_score = read_threshold(model, "min_score");
    net->min_head_score = read_threshold(model, "min_head_score");
}

static saccade_status build(const onnx_model *model, bool with_heads, network *net,
                            saccade_error *error) {
    lowering state = {model, net, calloc(model->node_count + 1, sizeof *state.values)};
    if (!state.values)
        return FAIL_MEMORY(error, "the model");
    saccade_status status = lower_nodes(&state, error);
    if (status == SACCADE_OK)
        status = find_predictors(&state, with_heads, error);
    free(state.values);
    TRY(status);
    bypass_stem_unit(net);
    network_form_chains(net);
    read_metadata(model, net);
    return SACCADE_OK;
}

saccade_status network_from_onnx(const uint8_t *data, size_t size, bool with_heads,
                                 network **loaded, saccade_error *error) {
    network *net = calloc(1, sizeof *net);
    if (!net)
        return FAIL_MEMORY(error, "the model");
    onnx_model model;
    saccade_status status = onnx_parse(data, size, &model, error);
    if (status == SACCADE_OK)
        status = build(&model, with_heads, net, error);
    onnx_free(&model);
    if (status == SACCADE_OK)
        *loaded = net;
    else
        network_free(net);
    return status;
}
