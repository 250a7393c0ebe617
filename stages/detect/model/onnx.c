#include "stages/detect/model/onnx.h"

#include "platform/base/error.h"
#include "platform/base/number.h"

#include <stdlib.h>
#include <string.h>

/* Field numbers, by message. */
enum {
    MODEL_GRAPH = 7,
    MODEL_METADATA = 14,
    ENTRY_KEY = 1,
    ENTRY_VALUE = 2
};
enum {
    GRAPH_NODE = 1,
    GRAPH_INITIALIZER = 5,
    GRAPH_INPUT = 11,
    VALUE_NAME = 1
};
enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_OP = 4,
    NODE_ATTRIBUTE = 5
};
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_INT = 3,
    ATTRIBUTE_STRING = 4,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_INTS = 8
};
enum {
    TENSOR_DIMS = 1,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9
};

enum {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
    TYPE_FLOAT = 1
};

typedef struct {
    uint64_t number;
    int wire;
    uint64_t integer;
    onnx_span bytes;
} field;

static bool take_varint(onnx_span *rest, uint64_t *value) {
    *value = 0;
    for (size_t index = 0; index < rest->size && index < 10; index++) {
        *value |= (uint64_t)(rest->data[index] & 0x7f) << (7 * index);
        if (rest->data[index] < 0x80) {
            *rest = (onnx_span){rest->data + index + 1, rest->size - index - 1};
            return true;
        }
    }
    return false;
}

/* Leaves `message` as it was if the field is malformed, so that what is left over shows it. */
static bool take_field(onnx_span *message, field *taken) {
    onnx_span rest = *message;
    uint64_t tag = 0;
    if (!take_varint(&rest, &tag))
        return false;
    *taken = (field){.number = tag >> 3, .wire = (int)(tag & 7)};
    uint64_t size = 0;
    if (taken->wire == WIRE_FIXED32 || taken->wire == WIRE_FIXED64)
        size = taken->wire == WIRE_FIXED32 ? 4 : 8;
    else if ((taken->wire != WIRE_VARINT && taken->wire != WIRE_BYTES) ||
             !take_varint(&rest, taken->wire == WIRE_VARINT ? &taken->integer : &size))
        return false;
    if (size > rest.size)
        return false;
    taken->bytes = (onnx_span){rest.data, size};
    *message = (onnx_span){rest.data + size, rest.size - size};
    return true;
}

static bool take_numbered(onnx_span *message, uint64_t number, field *taken) {
    while (take_field(message, taken))
        if (taken->number == number)
            return true;
    return false;
}

static onnx_span text_span(const char *text) {
    return (onnx_span){(const uint8_t *)text, strlen(text)};
}

static onnx_span bytes_of(onnx_span message, uint64_t number) {
    field found;
    return take_numbered(&message, number, &found) ? found.bytes : text_span("");
}

static bool is_whole(onnx_span message) {
    field ignored;
    while (take_field(&message, &ignored))
        continue;
    return message.size == 0;
}

/* Among the repeated field `number`, finds the message whose field `name_number` is `name`. */
static bool find_named(onnx_span message, uint64_t number, uint64_t name_number, onnx_span name,
                       onnx_span *found) {
    for (field next; take_numbered(&message, number, &next);)
        if (onnx_same(bytes_of(next.bytes, name_number), name)) {
            *found = next.bytes;
            return true;
        }
    return false;
}

/* Reads a repeated integer, packed or not. The count may exceed `capacity`. */
static size_t read_integers(onnx_span message, uint64_t number, int64_t *values, size_t capacity) {
    size_t count = 0;
    for (field next; take_numbered(&message, number, &next);)
        for (bool single = next.wire == WIRE_VARINT;
             single || take_varint(&next.bytes, &next.integer); single = false, count++)
            if (count < capacity)
                values[count] = (int64_t)next.integer;
    return count;
}

static onnx_node read_node(onnx_span message) {
    onnx_node node = {message, bytes_of(message, NODE_OP), {{0}}, bytes_of(message, NODE_OUTPUT)};
    for (size_t index = 0; index < ONNX_MAX_INPUTS; index++) {
        field input;
        node.inputs[index] =
            take_numbered(&message, NODE_INPUT, &input) ? input.bytes : text_span("");
    }
    return node;
}

saccade_status onnx_parse(const uint8_t *data, size_t size, onnx_model *model,
                          saccade_error *error) {
    *model = (onnx_model){.file = {data, size}};
    model->graph = bytes_of(model->file, MODEL_GRAPH);
    if (!model->graph.size || !is_whole(model->file) || !is_whole(model->graph))
        return FAIL(error, SACCADE_ERROR_MODEL, "it is not an ONNX file, or it is cut short");
    model->nodes = calloc(ONNX_MAX_NODES, sizeof *model->nodes);
    if (!model->nodes)
        return FAIL_MEMORY(error, "the model");
    onnx_span rest = model->graph;
    for (field next; take_numbered(&rest, GRAPH_NODE, &next);) {
        if (model->node_count == ONNX_MAX_NODES)
            return FAIL(error, SACCADE_ERROR_MODEL, "it has more than %d nodes", ONNX_MAX_NODES);
        if (!is_whole(next.bytes))
            return FAIL(error, SACCADE_ERROR_MODEL, "its node %zu is corrupt", model->node_count);
        model->nodes[model->node_count++] = read_node(next.bytes);
    }
    return SACCADE_OK;
}

void onnx_free(onnx_model *model) {
    free(model->nodes);
    *model = (onnx_model){0};
}

bool onnx_same(onnx_span first, onnx_span second) {
    return first.size == second.size &&
           (!first.size || !memcmp(first.data, second.data, first.size));
}

bool onnx_is(onnx_span span, const char *text) {
    return onnx_same(span, text_span(text));
}

static bool find_attribute(const onnx_node *node, const char *name, onnx_span *attribute) {
    return find_named(node->message, NODE_ATTRIBUTE, ATTRIBUTE_NAME, text_span(name), attribute);
}

static bool find_constant(const onnx_model *model, onnx_span name, onnx_span *tensor) {
    /* Exporters pass a weight that two nodes share through Identity. Nodes are in order. */
    for (size_t index = model->node_count; index-- > 0;) {
        const onnx_node *node = &model->nodes[index];
        if (!onnx_same(node->output, name))
            continue;
        if (onnx_is(node->op, "Constant") && find_attribute(node, "value", tensor)) {
            *tensor = bytes_of(*tensor, ATTRIBUTE_TENSOR);
            return true;
        }
        if (!onnx_is(node->op, "Identity"))
            return false;
        name = node->inputs[0];
    }
    return find_named(model->graph, GRAPH_INITIALIZER, TENSOR_NAME, name, tensor);
}

static bool is_constant(const onnx_model *model, onnx_span name) {
    onnx_span ignored;
    return find_constant(model, name, &ignored);
}

bool onnx_is_input(const onnx_model *model, onnx_span name) {
    onnx_span ignored;
    return find_named(model->graph, GRAPH_INPUT, VALUE_NAME, name, &ignored) &&
           !is_constant(model, name);
}

bool onnx_find_floats(const onnx_model *model, onnx_span name, onnx_floats *floats) {
    onnx_span tensor;
    int64_t type = 0;
    if (!name.size || !find_constant(model, name, &tensor) ||
        read_integers(tensor, TENSOR_TYPE, &type, 1) != 1 || type != TYPE_FLOAT)
        return false;
    *floats = (onnx_floats){.count = 1, .values = bytes_of(tensor, TENSOR_RAW)};
    if (!floats->values.size)
        floats->values = bytes_of(tensor, TENSOR_FLOATS);
    const size_t rank = read_integers(tensor, TENSOR_DIMS, floats->dims, ONNX_MAX_RANK);
    if (rank > ONNX_MAX_RANK)
        return false;
    floats->rank = (int)rank;
    for (size_t axis = 0; axis < rank; axis++) {
        if (floats->dims[axis] < 0 || floats->dims[axis] > INT16_MAX)
            return false;
        floats->count *= (size_t)floats->dims[axis];
    }
    return floats->values.size == floats->count * sizeof(float);
}

float onnx_float_at(const onnx_floats *floats, size_t index) {
    float value;
    memcpy(&value, floats->values.data + index * sizeof value, sizeof value);
    return value;
}

bool onnx_ints_are(const onnx_node *node, const char *name, const int64_t *expected, size_t count,
                   bool if_absent) {
    onnx_span attribute;
    int64_t values[ONNX_MAX_RANK];
    if (!find_attribute(node, name, &attribute))
        return if_absent;
    return read_integers(attribute, ATTRIBUTE_INTS, values, ONNX_MAX_RANK) == count &&
           !memcmp(values, expected, count * sizeof *values);
}

int64_t onnx_int(const onnx_node *node, const char *name, int64_t if_absent) {
    onnx_span attribute;
    int64_t value = 0;
    if (!find_attribute(node, name, &attribute))
        return if_absent;
    read_integers(attribute, ATTRIBUTE_INT, &value, 1);
    return value;
}

onnx_span onnx_string(const onnx_node *node, const char *name, const char *if_absent) {
    onnx_span attribute;
    return find_attribute(node, name, &attribute) ? bytes_of(attribute, ATTRIBUTE_STRING)
                                                  : text_span(if_absent);
}

double onnx_metadata_number(const onnx_model *model, const char *key, double if_absent) {
    onnx_span entry;
    if (!find_named(model->file, MODEL_METADATA, ENTRY_KEY, text_span(key), &entry))
        return if_absent;
    const onnx_span text = bytes_of(entry, ENTRY_VALUE);
    char copy[32] = "";
    double number = 0;
    if (text.size < sizeof copy)
        memcpy(copy, text.data, text.size);
    const char *rest = number_parse(copy, &number);
    return rest && !*rest ? number : if_absent;
}
