/* Every block counts some rows; the last one to finish finds the threshold. */
#include "platform/gpu/warp.cuh"
#include "stages/binarize/otsu.h"
#include "stages/binarize/otsu_cuda.h"

namespace {

constexpr int WARPS = GRAY_LEVELS / WARP;
constexpr int RUN = 16;
constexpr int BLOCK_ROWS = 16;

__device__ void count_rows(plane gray, uint32_t *counts) {
    const int bottom = min(int(blockIdx.x + 1) * BLOCK_ROWS, gray.height);
    for (int y = blockIdx.x * BLOCK_ROWS + threadIdx.x / WARP; y < bottom; y += WARPS)
        for (int x = threadIdx.x % WARP * RUN; x < gray.width; x += WARP * RUN) {
            const uint4 run = *reinterpret_cast<const uint4 *>(plane_row(gray, y) + x);
            const uint32_t words[] = {run.x, run.y, run.z, run.w};
#pragma unroll
            for (int pixel = 0; pixel < RUN; pixel++)
                if (x + pixel < gray.width)
                    atomicAdd(&counts[words[pixel / 4] >> 8 * (pixel % 4) & 255], 1);
        }
}

/* Each thread tries its own number as the threshold. */
__device__ int best_threshold(const uint32_t *counts) {
    __shared__ otsu_split splits[GRAY_LEVELS];
    const int threshold = threadIdx.x;
    uint32_t all = 0, dark = 0;
    uint64_t all_sum = 0, dark_sum = 0;
    for (int level = 0; level < GRAY_LEVELS; level++) {
        if (level == threshold) {
            dark = all;
            dark_sum = all_sum;
        }
        all += counts[level];
        all_sum += uint64_t(counts[level]) * level;
    }
    splits[threshold] = otsu_split_at(threshold, dark, dark_sum, all, all_sum);
    __syncthreads();
#pragma unroll 1
    for (int half = GRAY_LEVELS / 2; half > 0; half /= 2) {
        if (threshold < half)
            splits[threshold] = otsu_better(splits[threshold], splits[threshold + half]);
        __syncthreads();
    }
    return splits[0].threshold;
}

__global__ void __launch_bounds__(GRAY_LEVELS) otsu(const plane gray, otsu_state *state) {
    __shared__ uint32_t counts[GRAY_LEVELS];
    const int level = threadIdx.x;
    counts[level] = 0;
    __syncthreads();
    count_rows(gray, counts);
    __syncthreads();
    if (counts[level])
        atomicAdd(&state->histogram[level], counts[level]);
    __threadfence();
    __syncthreads();
    /* atomicInc wraps to zero at the last block, ready for the next frame. */
    if (!__syncthreads_or(level == 0 &&
                          atomicInc(&state->blocks_done, gridDim.x - 1) == gridDim.x - 1))
        return;

    __threadfence();
    counts[level] = atomicExch(&state->histogram[level], 0);
    __syncthreads();
    const int threshold = best_threshold(counts);
    if (level == 0)
        state->threshold = threshold;
}

} // namespace

void otsu_launch(plane gray, otsu_state *state, gpu_stream stream) {
    otsu<<<divide_up(gray.height, BLOCK_ROWS), GRAY_LEVELS, 0, stream>>>(gray, state);
}
