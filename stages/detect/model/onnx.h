/* The parts of an ONNX file that a detector needs, read in place from its protobuf encoding. */
#ifndef SACCADE_DETECT_ONNX_H
#define SACCADE_DETECT_ONNX_H

#include <saccade/types.h>
#include <stdbool.h>

enum {
    ONNX_MAX_NODES = 4096,
    ONNX_MAX_INPUTS = 4,
    ONNX_MAX_RANK = 4
};

/* Bytes of the file: a string, or an encoded message. */
typedef struct {
    const uint8_t *data;
    size_t size;
} onnx_span;

/* The two arguments of "%.*s". */
#define ONNX_TEXT(span) (int)((span).size < 80 ? (span).size : 80), (const char *)(span).data

typedef struct {
    onnx_span message;
    onnx_span op;
    onnx_span inputs[ONNX_MAX_INPUTS]; /* an absent one is empty */
    onnx_span output;
} onnx_node;

typedef struct {
    int rank;
    int64_t dims[ONNX_MAX_RANK];
    size_t count;
    onnx_span values;
} onnx_floats;

typedef struct {
    onnx_span file;
    onnx_span graph;
    onnx_node *nodes;
    size_t node_count;
} onnx_model;

/* The model points into `data`. Free it whether or not this succeeds. */
saccade_status onnx_parse(const uint8_t *data, size_t size, onnx_model *model,
                          saccade_error *error);
void onnx_free(onnx_model *model);

bool onnx_is(onnx_span span, const char *text);
bool onnx_same(onnx_span first, onnx_span second);

bool onnx_is_input(const onnx_model *model, onnx_span name);

/* False unless `name` is an initializer or a Constant, of 32-bit floats held in the file. */
bool onnx_find_floats(const onnx_model *model, onnx_span name, onnx_floats *floats);
float onnx_float_at(const onnx_floats *floats, size_t index);

/* True if the attribute is a list of integers equal to `expected`; `if_absent` if there is none. */
bool onnx_ints_are(const onnx_node *node, const char *name, const int64_t *expected, size_t count,
                   bool if_absent);
int64_t onnx_int(const onnx_node *node, const char *name, int64_t if_absent);
onnx_span onnx_string(const onnx_node *node, const char *name, const char *if_absent);

/* A plain decimal from the model's metadata_props. */
double onnx_metadata_number(const onnx_model *model, const char *key, double if_absent);

#endif
