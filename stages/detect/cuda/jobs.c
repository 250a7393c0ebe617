/* Turns a network's chains into kernel jobs for one frame size. */
#include "stages/detect/cuda/gpu_network.h"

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

/* Tall blocks waste fewer steps on filling the line, and short ones share out better. The costs
 * are rough clock cycles. */
static int choose_block_rows(const chain_job *job, int sm_count) {
    enum {
        STEP_LATENCY = 450,
        WARP_STEP = 45,
        START_STEPS = 5,
        SHORT_ROWS = 72
    };
    const int strips = divide_up(job->width, STRIP_CELLS - 2 * job->halo);
    const int resident_blocks = RESIDENT_WARPS / max_int(job->warps, 1);
    /* Blocks finish unevenly under the gate, and where many share an SM, so those stay short. */
    const bool uneven = job->activity.tiles.sums || resident_blocks > 4;
    const int most_rows = uneven ? SHORT_ROWS : round_up(job->height, 2);
    int best_rows = 2;
    int64_t best_cost = INT64_MAX;
    for (int rows = 2; rows <= most_rows; rows += 2) {
        const int blocks = divide_up(strips * divide_up(job->height, rows), sm_count);
        /* Warps that share an SM hide only part of each other's waits. */
        const int64_t step =
            STEP_LATENCY * divide_up(blocks, resident_blocks) + WARP_STEP * job->warps * blocks;
        const int64_t cost = step * (rows + STEPS_PER_UNIT * job->unit_count + START_STEPS);
        if (cost < best_cost) {
            best_cost = cost;
            best_rows = rows;
        }
    }
    return best_rows;
}

chain_job gpu_chain_job(const gpu_network *placed, const gpu_tensors *tensors,
                        const network_pass *pass, int chain) {
    const network *net = placed->net;
    const network_chain span = net->chains[chain];
    const network_unit *units = &net->units[span.first];
    const half_tensor input = tensor_at(tensors, units->input.fine);
    chain_job job = {
        .gray = pass->gray,
        .stem = units->input.fine == STEM_TENSOR ? placed->stem : NULL,
        .stem_relu = net->stem_relu,
        .fine = input,
        .coarse = tensor_at(tensors, units->input.coarse),
        .unit_count = span.count,
        .width = input.width,
        .height = input.height,
        .halo = round_up(span.count, 2),
        .loader_warps = divide_up(units->in_channels / SLICE, SLICES_PER_LOADER),
        .activity = cell_activity_of(net, span, pass->active, pass->zoom),
        .method = placed->method,
    };
    if (job.stem && job.method == MATRIX_MMA && units->in_channels == SLICE)
        job.loader_warps = 0;
    job.warps = job.loader_warps;
    for (int index = 0; index < span.count; index++) {
        unit_job *unit = &job.units[index];
        *unit = placed->units[span.first + index];
        unit->residual = tensor_at(tensors, units[index].residual);
        unit->output = tensor_at(tensors, units[index].output);
        unit->pooled = tensor_at(tensors, units[index].pooled);
        job.warps += unit->out_slices;
    }
    job.block_rows = choose_block_rows(&job, placed->sm_count);
    return job;
}

candidates_job gpu_candidates_job(const gpu_network *placed, const gpu_tensors *tensors,
                                  const network_pass *pass) {
    const network *net = placed->net;
    candidates_job job = {
        .cell_count = (int)network_head_cells(net, pass->gray.width, pass->gray.height),
        .floor = candidate_floor(pass->min_score),
        .min_score = pass->min_score,
        .counters = tensors->counters,
        .candidates = pass->candidates,
    };
    for (int index = 0; index < net->head_count; index++) {
        const network_head *head = &net->heads[index];
        job.heads[index].stride = head->stride;
        for (int value = 0; value < HEAD_VALUES; value++) {
            const half_tensor tensor = tensors->tensors[head->values[value].tensor];
            job.heads[index].values[value] =
                tensor.data + half_index(tensor, 0, 0, head->values[value].channel);
            job.heads[index].width = tensor.width;
            job.heads[index].height = tensor.height;
        }
    }
    return job;
}
