/* Fuses units into chains, so that the tensors between them never reach memory. */
#include "stages/detect/model/network.h"

#include <stdlib.h>
#include <string.h>

/* A block's 48 KiB of shared memory hold this many rows of a slice: its rings, and one for each
 * warp. */
enum {
    MAX_RING_SLICES = 48
};

static void mark(bool *flags, int tensor) {
    if (tensor != NO_TENSOR)
        flags[tensor] = true;
}

static void mark_predictions(const network *net, bool *flags) {
    for (int tensor = 0; tensor < net->tensor_count; tensor++)
        flags[tensor] = network_predicts_from(net, tensor);
}

static void drop_unneeded_units(network *net) {
    bool needed[MAX_TENSORS] = {false};
    mark_predictions(net, needed);
    for (int index = net->unit_count - 1; index >= 0; index--) {
        network_unit *unit = &net->units[index];
        if (unit->pooled != NO_TENSOR && !needed[unit->pooled])
            unit->pooled = NO_TENSOR;
        if (needed[unit->output] || unit->pooled != NO_TENSOR) {
            mark(needed, unit->input.fine);
            mark(needed, unit->input.coarse);
            mark(needed, unit->residual);
        } else {
            free(unit->pointwise);
            memmove(unit, unit + 1, (size_t)(--net->unit_count - index) * sizeof *unit);
        }
    }
}

/* The first unit at or after `from` that can join the chain after `last`, or NULL. */
static network_unit *find_follower(network *net, int from, const network_unit *last, int warps,
                                   const bool *finished) {
    for (network_unit *unit = net->units + from; unit < net->units + net->unit_count; unit++)
        if (unit->input.fine == last->output && unit->input.coarse == NO_TENSOR &&
            (unit->residual == NO_TENSOR || finished[unit->residual]) &&
            warps + unit->out_channels / SLICE <= MAX_CHAIN_WARPS)
            return unit;
    return NULL;
}

static network_chain form_chain(network *net, int first, const bool *finished) {
    network_chain chain = {.first = first, .count = 1};
    const network_unit *last = &net->units[first];
    int warps =
        divide_up(last->in_channels / SLICE, SLICES_PER_LOADER) + last->out_channels / SLICE;
    int ring_slices = ring_rows(0) * last->in_channels / SLICE;
    for (; chain.count < MAX_CHAIN_UNITS; chain.count++) {
        ring_slices += ring_rows(chain.count) * last->out_channels / SLICE;
        if (ring_slices + MAX_CHAIN_WARPS > MAX_RING_SLICES)
            break;
        network_unit *place = &net->units[first + chain.count];
        network_unit *follower = find_follower(net, first + chain.count, last, warps, finished);
        if (!follower)
            break;
        const network_unit moved = *follower;
        memmove(place + 1, place, (size_t)(follower - place) * sizeof *place);
        *place = moved;
        last = place;
        warps += last->out_channels / SLICE;
    }
    return chain;
}

static void work_out_reach(network *net, const network_unit *unit) {
    tensor_shape *tensors = net->tensors;
    const int stride = tensors[unit->output].stride;
    int reach = tensors[unit->input.fine].reach;
    if (unit->input.coarse != NO_TENSOR)
        reach = max_int(reach, tensors[unit->input.coarse].reach + stride);
    reach += stride;
    if (unit->residual != NO_TENSOR)
        reach = max_int(reach, tensors[unit->residual].reach);
    tensors[unit->output].reach = reach;
    if (unit->pooled != NO_TENSOR)
        tensors[unit->pooled].reach = reach;
}

static bool ends_in_predictions(const network *net, network_chain *chain) {
    const network_unit *last = &net->units[chain->first + chain->count - 1];
    chain->obj_channels[FINDS_FACES] = chain->obj_channels[FINDS_HEADS] = NO_CHANNEL;
    for (const network_unit *unit = &net->units[chain->first]; unit <= last; unit++)
        if (unit->pooled != NO_TENSOR || (unit < last && net->tensors[unit->output].stored))
            return false;
    for (int index = 0; index < net->predictor_count; index++) {
        const network_predictor *predictor = &net->predictors[index];
        int own = 0;
        for (int value = 0; value < predicted_values(predictor->finds); value++)
            own += predictor->values[value].tensor == last->output;
        if (own == predicted_values(predictor->finds))
            chain->obj_channels[predictor->finds] = predictor->values[CELL_OBJ].channel;
        else if (own)
            return false;
    }
    return network_count_readers(net, last->output) == 0;
}

void network_form_chains(network *net) {
    bool finished[MAX_TENSORS] = {false}, stored[MAX_TENSORS] = {false};
    drop_unneeded_units(net);
    mark_predictions(net, stored);
    net->tensors[STEM_TENSOR].reach = 1;
    for (int next = 0; next < net->unit_count;) {
        const network_chain chain = net->chains[net->chain_count++] =
            form_chain(net, next, finished);
        mark(stored, net->units[next].input.fine);
        mark(stored, net->units[next].input.coarse);
        for (; next < chain.first + chain.count; next++) {
            const network_unit *unit = &net->units[next];
            work_out_reach(net, unit);
            mark(stored, unit->residual);
            mark(finished, unit->output);
            mark(finished, unit->pooled);
        }
    }
    for (int tensor = STEM_TENSOR + 1; tensor < net->tensor_count; tensor++)
        net->tensors[tensor].stored = stored[tensor];
    for (int chain = 0; chain < net->chain_count; chain++)
        net->chains[chain].ends_in_predictions = ends_in_predictions(net, &net->chains[chain]);
}
