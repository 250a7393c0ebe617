// Gathers the cells that score high enough, so that the host reads only those.
#include "stages/detect/cuda/jobs.h"

#include <cuda_fp16.h>

namespace {

constexpr int THREADS = 256, THREAD_CELLS = 8, BLOCK_CELLS = THREADS * THREAD_CELLS;

// Cells are numbered along rows of whole pairs, so that finding one takes no division.
__host__ __device__ int padded_width(const predictor_job &predictor) {
    return round_up(predictor.width, 2);
}

__host__ __device__ int blocks_of(const predictor_job &predictor) {
    return divide_up(padded_width(predictor) * predictor.height, BLOCK_CELLS);
}

__device__ float read_value(const uint16_t *origin, int cell) {
    return __half2float(
        __ushort_as_half(__ldg(origin + (cell >> 1) * PAIR_VALUES + pair_index(cell & 1, 0))));
}

__device__ __forceinline__ void consider(const candidates_job &job, const predictor_job &predictor,
                                         int cell) {
    candidate found = {uint16_t(cell % padded_width(predictor)),
                       uint16_t(cell / padded_width(predictor)),
                       uint16_t(predictor.stride),
                       predictor.finds == FINDS_HEADS,
                       {}};
#pragma unroll
    for (int value = 0; value < CELL_VALUES; value++)
        if (value < predicted_values(predictor.finds))
            found.values[value] = read_value(predictor.values[value], cell);
    const float cls = found.values[CELL_CLS], obj = found.values[CELL_OBJ];
    // A margin leaves the last word to the host, whose expf may differ.
    if (found.column < predictor.width && cls >= predictor.floor &&
        candidate_score(cls, obj) >= 0.999F * predictor.min_score)
        job.candidates.items[atomicAdd(&job.counters[0], 1)] = found;
}

__device__ __forceinline__ void search(const candidates_job &job, const predictor_job &predictor,
                                       int block) {
    const int first = block * BLOCK_CELLS + threadIdx.x,
              count = padded_width(predictor) * predictor.height;
    unsigned promising = 0;
#pragma unroll
    for (int turn = 0; turn < THREAD_CELLS; turn++) {
        const int cell = first + turn * THREADS;
        const float obj = read_value(predictor.values[CELL_OBJ], min(cell, count - 1));
        promising |= unsigned(cell < count && obj >= predictor.floor) << turn;
    }
    for (; promising; promising &= promising - 1)
        consider(job, predictor, first + (__ffs(promising) - 1) * THREADS);
}

__global__ void __launch_bounds__(THREADS) candidates_kernel(const candidates_job job) {
    int block = blockIdx.x;
#pragma unroll
    for (int index = 0; index < MAX_PREDICTORS; index++) {
        const int own = block;
        block -= blocks_of(job.predictors[index]);
        if (block < 0) {
            search(job, job.predictors[index], own);
            break;
        }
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
    int blocks = 0;
    for (const predictor_job &predictor : job->predictors)
        blocks += blocks_of(predictor);
    candidates_kernel<<<blocks, THREADS, 0, stream>>>(*job);
}
