/* Packs a network's weights as jobs.h describes them. */
#include "stages/detect/cuda/gpu_network.h"

#include "platform/gpu/half.h"

#include <string.h>

/* Takes an array of halves, and sets `copy` to the host's side of it, or to NULL. */
static const uint16_t *take_halves(arena *weights, uint8_t *staging, int count, uint16_t **copy) {
    *copy = staging ? (uint16_t *)(staging + weights->used) : NULL;
    return arena_take(weights, (size_t)count * sizeof **copy);
}

static void pack_row(uint16_t *rows, int row, const float *values, int count) {
    for (int index = 0; index < count; index++)
        rows[row * count + index] = half_from_float(values[index]);
}

static void pack_pointwise(const network_unit *unit, uint16_t *packed) {
    for (int out = 0; out < unit->out_channels; out++)
        for (int in = 0; in < unit->in_channels; in++)
            *packed++ = half_from_float(unit->pointwise[pointwise_index(unit, out, in)]);
}

static unit_job place_unit(const network_unit *unit, arena *weights, uint8_t *staging) {
    const int in = unit->in_channels, out = unit->out_channels;
    unit_job job = {.in_slices = in / SLICE,
                    .out_slices = out / SLICE,
                    .adds_input = unit->adds_input,
                    .relu = unit->relu};
    uint16_t *copy = NULL;
    job.pointwise = take_halves(weights, staging, in * out, &copy);
    if (copy)
        pack_pointwise(unit, copy);
    job.taps = take_halves(weights, staging, (TAPS + 2) * out, &copy);
    if (copy) {
        pack_row(copy, 0, unit->depthwise, TAPS * out);
        pack_row(copy, TAPS, unit->depthwise_bias, out);
        pack_row(copy, TAPS + 1, unit->pointwise_bias, out);
    }
    return job;
}

static void pack_stem(const network *net, int channels, uint16_t *packed) {
    float sums[MAX_CHANNELS] = {0};
    for (int tap = 0; tap < TAPS; tap++) {
        pack_row(packed, tap, net->stem[tap], channels);
        for (int channel = 0; channel < channels; channel++)
            sums[channel] += net->stem[tap][channel];
    }
    pack_row(packed, TAPS, net->stem_bias, channels);
    pack_row(packed, STEM_SUM_ROW, sums, channels);
}

void gpu_network_place(gpu_network *placed, arena *weights, uint8_t *staging) {
    const network *net = placed->net;
    const int channels = net->tensors[STEM_TENSOR].channels;
    uint16_t *copy = NULL;
    placed->stem = take_halves(weights, staging, (TAPS + 2) * channels, &copy);
    if (copy)
        pack_stem(net, channels, copy);
    for (int index = 0; index < net->unit_count; index++)
        placed->units[index] = place_unit(&net->units[index], weights, staging);
    placed->has_front = gpu_can_have_front(placed);
}
