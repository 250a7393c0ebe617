/* Turns a network's chains into kernel jobs for one frame size. */
#include "stages/detect/cuda/gpu_network.h"

#include "stages/detect/cuda/shares.h"

matrix_method gpu_best_method(int sm_version) {
    static const int BUILT[] = {BUILT_SM_VERSIONS};
    int running = 0;
    for (size_t index = 0; index < COUNT_OF(BUILT); index++)
        if (BUILT[index] <= sm_version)
            running = max_int(running, BUILT[index]);
    return running >= 75 ? MATRIX_MMA : running >= 70 ? MATRIX_WMMA : MATRIX_PORTABLE;
}

void gpu_tensors_place(gpu_tensors *placed, const network *net, int width, int height,
                       arena *work) {
    for (int index = 0; index < net->tensor_count; index++) {
        const tensor_shape *shape = &net->tensors[index];
        half_tensor *tensor = &placed->tensors[index];
        *tensor = (half_tensor){NULL, network_cells(net, width, shape->stride),
                                network_cells(net, height, shape->stride)};
        if (shape->stored)
            tensor->data =
                arena_take(work, half_index(*tensor, 0, 0, shape->channels) * sizeof(uint16_t));
    }
    placed->counters = arena_take(work, 2 * sizeof *placed->counters);
}

static half_tensor tensor_at(const gpu_tensors *tensors, int index) {
    return index == NO_TENSOR ? (half_tensor){0} : tensors->tensors[index];
}

/* Chain 0 is one plain unit of one slice, and only the first unit of chain 1 reads it, pooled. */
static bool starts_like_a_front(const network *net) {
    const network_unit *front = net->units, *next = front + 1;
    return net->chain_count > 1 && net->largest_stride > FRONT_STRIDE &&
           net->chains[0].count == 1 && front->in_channels == SLICE &&
           front->out_channels == SLICE && front->relu && !front->adds_input &&
           front->residual == NO_TENSOR && !net->tensors[front->output].stored &&
           next->input.fine == front->pooled && next->input.coarse == NO_TENSOR &&
           network_count_readers(net, front->pooled) == 1 &&
           !network_predicts_from(net, front->pooled);
}

bool gpu_can_have_front(const gpu_network *placed) {
    const network *net = placed->net;
    if (placed->method != MATRIX_MMA || !starts_like_a_front(net))
        return false;
    chain_job job = {
        .front = placed->units[0], .unit_count = net->chains[1].count, .method = placed->method};
    for (int index = 0; index < job.unit_count; index++)
        job.units[index] = placed->units[1 + index];
    return chain_can_be_wide(&job);
}

chain_job gpu_chain_job(const gpu_network *placed, const gpu_tensors *tensors,
                        const network_pass *pass, int chain, int sm_count) {
    const network *net = placed->net;
    const network_chain span = net->chains[chain];
    const network_unit *units = &net->units[span.first];
    const half_tensor input = tensor_at(tensors, units->input.fine);
    const bool has_front = chain == 1 && placed->has_front;
    chain_job job = {
        .gray = pass->gray,
        .stem = has_front || units->input.fine == STEM_TENSOR ? placed->stem : NULL,
        .stem_relu = net->stem_relu,
        .front = has_front ? placed->units[0] : (unit_job){0},
        .fine = has_front ? (half_tensor){0} : input,
        .coarse = tensor_at(tensors, units->input.coarse),
        .predictions =
            tensor_at(tensors, span.ends_in_predictions ? units[span.count - 1].output : NO_TENSOR),
        .unit_count = span.count,
        .width = input.width,
        .height = input.height,
        .sm_count = sm_count,
        .halo = round_up(span.count, 2),
        .activity = cell_activity_of(net, span, pass),
        .method = placed->method,
        .taps = placed->taps,
    };
    for (int index = 0; index < span.count; index++) {
        unit_job *unit = &job.units[index];
        *unit = placed->units[span.first + index];
        unit->residual = tensor_at(tensors, units[index].residual);
        unit->output = tensor_at(tensors, units[index].output);
        unit->pooled = tensor_at(tensors, units[index].pooled);
    }
    chain_set_width(&job, NARROW_CELLS);
    chain_set_width(&job, chain_best_width(&job));
    return job;
}

candidates_job gpu_candidates_job(const gpu_network *placed, const gpu_tensors *tensors,
                                  const network_pass *pass) {
    const network *net = placed->net;
    candidates_job job = {
        .cell_count = (int)network_most_candidates(net, pass->gray.width, pass->gray.height),
        .counters = tensors->counters,
        .candidates = pass->candidates,
    };
    for (int index = 0; index < net->predictor_count; index++) {
        const network_predictor *predictor = &net->predictors[index];
        const half_tensor shape = tensors->tensors[predictor->values[CELL_OBJ].tensor];
        job.predictors[index] =
            (predictor_job){.width = shape.width,
                            .height = shape.height,
                            .stride = predictor->stride,
                            .finds = predictor->finds,
                            .floor = pass_floor(pass, predictor->finds),
                            .min_score = pass_min_score(pass, predictor->finds)};
        for (int value = 0; value < predicted_values(predictor->finds); value++)
            job.predictors[index].values[value] =
                tensors->tensors[predictor->values[value].tensor].data +
                half_index(shape, 0, 0, predictor->values[value].channel);
    }
    return job;
}
