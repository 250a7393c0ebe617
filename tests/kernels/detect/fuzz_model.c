/* Whatever file loads must also run. Values have one-letter names, so that a changed byte rewires
 * the graph instead of breaking it. */
#include "tests/support/fuzz.h"

#include "stages/detect/cpu/cpu_network.h"

#include <stdlib.h>
#include <string.h>

static void put_varint(byte_buffer *message, size_t value) {
    for (; value >= 128; value >>= 7)
        bytes_append(message, &(uint8_t){(value & 127) | 128}, 1);
    bytes_append(message, &(uint8_t){(uint8_t)value}, 1);
}

static void put_int(byte_buffer *message, size_t number, size_t value) {
    put_varint(message, number << 3);
    put_varint(message, value);
}

static void put_bytes(byte_buffer *message, size_t number, const void *data, size_t size) {
    put_varint(message, number << 3 | 2);
    put_varint(message, size);
    bytes_append(message, data, size);
}

static void put_and_free(byte_buffer *message, size_t number, byte_buffer *part) {
    put_bytes(message, number, part->data, part->size);
    bytes_free(part);
}

/* Each of `digits` is one integer. */
static void put_attribute(byte_buffer *node, const char *name, const char *digits) {
    byte_buffer attribute = {0};
    put_bytes(&attribute, 1, name, strlen(name));
    for (const char *digit = digits; *digit; digit++)
        put_int(&attribute, digits[1] ? 8 : 3, (size_t)(*digit - '0'));
    put_and_free(node, 5, &attribute);
}

static void put_weights(byte_buffer *graph, char name, size_t out, size_t in, size_t side) {
    static const float ZEROS[32] = {0};
    const size_t dims[] = {out, in, side, side};
    byte_buffer tensor = {0};
    for (size_t axis = 0; axis < COUNT_OF(dims); axis++)
        put_int(&tensor, 1, dims[axis]);
    put_int(&tensor, 2, 1);
    put_bytes(&tensor, 8, &name, 1);
    put_bytes(&tensor, 9, ZEROS, sizeof(float) * out * in * side * side);
    put_and_free(graph, 5, &tensor);
}

bool fuzz_sample(size_t index, byte_buffer *sample) {
    static const struct {
        const char *op, *inputs, *output, *attributes[2][2];
    } NODES[] = {
        {"Conv", "aS", "b", {{"strides", "22"}, {"pads", "1111"}}},
        {"Relu", "b", "c", {{0}}},
        {"MaxPool", "c", "d", {{"strides", "22"}, {"kernel_shape", "22"}}},
        {"Conv", "dP", "e", {{0}}},
        {"Conv", "eD", "f", {{"group", "2"}, {"pads", "1111"}}},
        {"Add", "fd", "g", {{0}}},
        {"MaxPool", "g", "h", {{"strides", "22"}, {"kernel_shape", "22"}}},
        {"Resize", "h", "i", {{0}}},
        {"Add", "gi", "j", {{0}}},
        {"Conv", "jC", "k", {{0}}},
        {"Conv", "jB", "l", {{0}}},
        {"Conv", "jK", "m", {{0}}},
        {"Transpose", "k", "n", {{"perm", "0231"}}},
        {"Transpose", "l", "o", {{"perm", "0231"}}},
        {"Transpose", "m", "p", {{"perm", "0231"}}},
        {"Reshape", "n", "q", {{0}}},
        {"Sigmoid", "q", "cls_4", {{0}}},
        {"Sigmoid", "q", "obj_4", {{0}}},
        {"Reshape", "o", "bbox_4", {{0}}},
        {"Reshape", "p", "kps_4", {{0}}},
    };
    if (index > 0)
        return false;
    byte_buffer graph = {0}, part = {0};
    for (size_t node = 0; node < COUNT_OF(NODES); node++) {
        for (const char *input = NODES[node].inputs; *input; input++)
            put_bytes(&part, 1, input, 1);
        put_bytes(&part, 2, NODES[node].output, strlen(NODES[node].output));
        put_bytes(&part, 4, NODES[node].op, strlen(NODES[node].op));
        for (int given = 0; given < 2 && NODES[node].attributes[given][0]; given++)
            put_attribute(&part, NODES[node].attributes[given][0],
                          NODES[node].attributes[given][1]);
        put_and_free(&graph, 1, &part);
    }
    put_weights(&graph, 'S', 2, 1, 3);
    put_weights(&graph, 'P', 2, 2, 1);
    put_weights(&graph, 'D', 2, 1, 3);
    put_weights(&graph, 'C', 1, 2, 1);
    put_weights(&graph, 'B', 4, 2, 1);
    put_weights(&graph, 'K', 10, 2, 1);
    put_bytes(&part, 1, "a", 1);
    put_and_free(&graph, 11, &part);
    put_and_free(sample, 7, &graph);
    put_bytes(&part, 1, "min_score", 9);
    put_bytes(&part, 2, "0.75", 4);
    put_and_free(sample, 14, &part);

    network *net = NULL;
    if (network_from_onnx(sample->data, sample->size, true, &net, NULL) != SACCADE_OK ||
        net->min_score != 0.75F)
        abort();
    network_free(net);
    return true;
}

static void run(const network *net) {
    enum {
        SIDE = 16
    };
    static uint8_t pixels[SIDE * SIDE];
    static cpu_tensors tensors;
    arena work = {0};
    cpu_tensors_place(&tensors, net, SIDE, SIDE, &work);
    uint8_t *memory = malloc(work.used), *scratch = calloc(1, cpu_scratch_bytes(net));
    candidate *found = malloc(sizeof *found * network_most_candidates(net, SIDE, SIDE));
    uint32_t count = 0;
    cpu_tensors_place(&tensors, net, SIDE, SIDE, &(arena){memory, 0});
    const network_pass pass = {
        .gray = {pixels, SIDE, SIDE, SIDE}, .zoom = 1, .candidates = {&count, found}};
    for (int chain = 0; chain < net->chain_count; chain++) {
        const cpu_chain pieces = cpu_chain_of(net, &tensors, &pass, chain, cpu_best_isa(), 1);
        for (int piece = 0; piece < pieces.piece_count; piece++)
            cpu_chain_run_piece(&pieces, piece, scratch);
    }
    cpu_find_candidates(net, &tensors, &pass);
    free(memory);
    free(scratch);
    free(found);
}

void fuzz_one(const uint8_t *data, size_t size) {
    saccade_error error = {0};
    network *net = NULL;
    if (network_from_onnx(data, size, true, &net, &error) == SACCADE_OK)
        run(net);
    else if (error.status != SACCADE_ERROR_MODEL || !error.message[0])
        abort();
    network_free(net);
}
