/* A detector as both back ends run it: a stem, then units grouped into chains, then predictors. */
#ifndef SACCADE_DETECT_NETWORK_H
#define SACCADE_DETECT_NETWORK_H

#include "platform/base/inline.h"

#include <saccade/types.h>
#include <stdbool.h>

enum {
    SLICE = 16, /* channels are padded to whole slices, with zero weights */
    TAPS = 9,
    MAX_CHANNELS = 192,
    MAX_UNITS = 256,
    MAX_TENSORS = 2 * MAX_UNITS + 1,
    MIN_STRIDE = 4, /* of a predictor */
    MAX_PREDICTORS = 12,
    MAX_STRIDE = 128,
    MAX_CHAIN_UNITS = 4,
    MAX_CHAIN_WARPS = 16,
    SLICES_PER_LOADER = 4,
    NO_TENSOR = -1,
    NO_CHANNEL = -1,
    STEM_TENSOR = 0
};

/* A predictor's raw values for one cell. A head has no landmarks. */
enum {
    CELL_CLS = 0,
    CELL_OBJ = 1,
    CELL_BOX = 2,
    CELL_LANDMARKS = 6,
    CELL_VALUES = 16
};

enum {
    FINDS_FACES,
    FINDS_HEADS,
    FINDS_COUNT
};

typedef struct {
    int channels;
    int stride;  /* pixels to a cell */
    int reach;   /* how far beyond its own pixels a cell can see */
    bool stored; /* false if it lives only inside a chain */
} tensor_shape;

/* A tensor, plus another of twice its stride enlarged by repetition. */
typedef struct {
    int fine, coarse;
} operand;

/* output = relu(depthwise3x3(pointwise(input)) + residual), and pooled = maxpool2x2(output).
 * Whatever a model leaves out has identity weights, so that this is the only operation. */
typedef struct {
    operand input;
    bool adds_input; /* the residual is the input itself */
    int residual;    /* any other residual */
    bool relu;
    int output, pooled;
    int in_channels, out_channels;
    float *pointwise; /* by pointwise_index; this allocation holds the other three too */
    float *pointwise_bias;
    float *depthwise; /* [TAPS][out_channels] */
    float *depthwise_bias;
} network_unit;

/* Units that each read the one before, and that run as one pass over memory. */
typedef struct {
    int first, count;
    bool ends_in_predictions;      /* all that it stores is whole predictors, which no unit reads */
    int obj_channels[FINDS_COUNT]; /* of those, or NO_CHANNEL */
} network_chain;

/* Where the faces of one stride are read, or its heads. A head's one score stands for both `cls`
 * and `obj`, whose geometric mean it then is. */
typedef struct {
    int stride;
    int finds;
    struct {
        int tensor, channel;
    } values[CELL_VALUES];
} network_predictor;

typedef struct {
    /* A 3x3 convolution of stride 2 on gray, which only the first unit reads. */
    float stem[TAPS][MAX_CHANNELS], stem_bias[MAX_CHANNELS];
    bool stem_relu;
    tensor_shape tensors[MAX_TENSORS];
    network_unit units[MAX_UNITS];
    network_chain chains[MAX_UNITS];
    network_predictor predictors[MAX_PREDICTORS];
    int tensor_count, unit_count, chain_count, predictor_count;
    int largest_stride; /* frames are padded with zeros to a multiple of it */
    int largest_face_px;
    bool has_heads;
    float min_score, min_head_score; /* the thresholds that the model recommends */
    float vote_iou;   /* cells that overlap a face by more help to place it; 0 if none do */
    bool clips_faces; /* to the frame, as its labels were */
} network;

/* Rows of its input that a chain's unit keeps in a GPU's shared memory. The first is fed two at a
 * time. */
HOST_DEVICE int ring_rows(int index_in_chain) {
    return index_in_chain == 0 ? 3 : 2;
}

HOST_DEVICE int predicted_values(int finds) {
    return finds == FINDS_HEADS ? CELL_LANDMARKS : CELL_VALUES;
}

static inline size_t pointwise_index(const network_unit *unit, int out, int in) {
    return ((size_t)(out / SLICE) * unit->in_channels + in) * SLICE + out % SLICE;
}

/* Cells across, or down, in a tensor of this stride. */
static inline int network_cells(const network *net, int pixels, int stride) {
    return round_up(pixels, net->largest_stride) / stride;
}

/* Reads an ONNX file's bytes. Without `with_heads`, what only heads need is left out. */
saccade_status network_from_onnx(const uint8_t *data, size_t size, bool with_heads,
                                 network **loaded, saccade_error *error);
void network_free(network *net);

/* For those who build a network. */

int network_add_tensor(network *net, int channels, int stride);

/* Appends a unit that passes its input on, as far as `out_channels` allows. */
saccade_status network_add_unit(network *net, operand input, int out_channels, network_unit **added,
                                saccade_error *error);

/* Orders the units into chains, leaves out those that no predictor needs, and works out each reach.
 */
void network_form_chains(network *net);

bool network_predicts_from(const network *net, int tensor);

/* How often units read it. */
int network_count_readers(const network *net, int tensor);

/* The cells of all predictors. */
size_t network_most_candidates(const network *net, int width, int height);

#endif
