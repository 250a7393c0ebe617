// Gathers the cells that score high enough, so that the host reads only those.
#include "stages/detect/cuda/jobs.h"

#include <cuda_fp16.h>

namespace {

constexpr int THREADS = 256;

__device__ float read_value(const uint16_t *origin, size_t offset) {
    return __half2float(__ushort_as_half(__ldg(origin + offset)));
}

__global__ void __launch_bounds__(THREADS) candidates_kernel(const candidates_job job) {
    int cell = blockIdx.x * THREADS + threadIdx.x;
#pragma unroll
    for (int index = 0; index < MAX_PREDICTORS; index++) {
        const predictor_job &predictor = job.predictors[index];
        const int own = cell;
        cell -= predictor.width * predictor.height;
        if (own < 0 || cell >= 0)
            continue;
        const int column = own % predictor.width, row = own / predictor.width;
        const size_t offset =
            half_index(half_tensor{nullptr, predictor.width, predictor.height}, column, row, 0);
        const float cls = read_value(predictor.values[CELL_CLS], offset),
                    obj = read_value(predictor.values[CELL_OBJ], offset);
        // A margin leaves the last word to the host, whose expf may differ.
        if (!(fminf(cls, obj) >= predictor.floor &&
              candidate_score(cls, obj) >= 0.999F * predictor.min_score))
            continue;
        candidate found = {uint16_t(column),
                           uint16_t(row),
                           uint16_t(predictor.stride),
                           predictor.finds == FINDS_HEADS,
                           {}};
#pragma unroll
        for (int value = 0; value < CELL_VALUES; value++)
            if (value < predicted_values(predictor.finds))
                found.values[value] = read_value(predictor.values[value], offset);
        job.candidates.items[atomicAdd(&job.counters[0], 1)] = found;
    }
    // The last block to finish tells the host, since atomics on host memory are not portable.
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        if (atomicInc(&job.counters[1], gridDim.x - 1) == gridDim.x - 1)
            *job.candidates.count = atomicExch(&job.counters[0], 0);
    }
}

} // namespace

void candidates_launch(const candidates_job *job, gpu_stream stream) {
    candidates_kernel<<<divide_up(job->cell_count, THREADS), THREADS, 0, stream>>>(*job);
}
