#include "stages/detect/model/network.h"

#include "platform/base/error.h"

#include <stdlib.h>
#include <string.h>

int network_add_tensor(network *net, int channels, int stride) {
    net->tensors[net->tensor_count] = (tensor_shape){round_up(channels, SLICE), stride, 0, false};
    net->largest_stride = max_int(net->largest_stride, stride);
    return net->tensor_count++;
}

saccade_status network_add_unit(network *net, operand input, int out_channels, network_unit **added,
                                saccade_error *error) {
    if (net->unit_count == MAX_UNITS)
        return FAIL(error, SACCADE_ERROR_MODEL, "it has more than %d convolution units", MAX_UNITS);
    const tensor_shape shape = net->tensors[input.fine];
    const size_t in = (size_t)shape.channels, out = (size_t)round_up(out_channels, SLICE);
    const size_t bytes = sizeof(float) * out * (in + TAPS + 2);
    /* A slice is one cache line, so no vector of weights straddles two. */
    float *weights = aligned_alloc(sizeof(float) * SLICE, bytes);
    if (!weights)
        return FAIL_MEMORY(error, "the model");
    memset(weights, 0, bytes);
    network_unit *unit = *added = &net->units[net->unit_count++];
    *unit = (network_unit){
        .input = input,
        .residual = NO_TENSOR,
        .output = network_add_tensor(net, out_channels, shape.stride),
        .pooled = NO_TENSOR,
        .in_channels = (int)in,
        .out_channels = (int)out,
        .pointwise = weights,
        .pointwise_bias = weights + out * in,
        .depthwise = weights + out * (in + 1),
        .depthwise_bias = weights + out * (in + 1 + TAPS),
    };
    for (int channel = 0; channel < out_channels; channel++) {
        if (channel < unit->in_channels)
            unit->pointwise[pointwise_index(unit, channel, channel)] = 1;
        unit->depthwise[TAPS / 2 * out + channel] = 1;
    }
    return SACCADE_OK;
}

int network_count_readers(const network *net, int tensor) {
    int readers = 0;
    for (const network_unit *unit = net->units; unit < net->units + net->unit_count; unit++)
        readers += (unit->input.fine == tensor) + (unit->input.coarse == tensor) +
                   (unit->residual == tensor);
    return readers;
}

bool network_predicts_from(const network *net, int tensor) {
    for (int index = 0; index < net->predictor_count; index++) {
        const network_predictor *predictor = &net->predictors[index];
        for (int value = 0; value < predicted_values(predictor->finds); value++)
            if (predictor->values[value].tensor == tensor)
                return true;
    }
    return false;
}

size_t network_most_candidates(const network *net, int width, int height) {
    size_t cells = 0;
    for (int index = 0; index < net->predictor_count; index++) {
        const int stride = net->predictors[index].stride;
        cells += (size_t)network_cells(net, width, stride) * network_cells(net, height, stride);
    }
    return cells;
}

void network_free(network *net) {
    for (int index = 0; net && index < net->unit_count; index++)
        free(net->units[index].pointwise);
    free(net);
}
