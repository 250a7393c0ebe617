/* A kernel for each step. Grids fit the largest picture, and blocks with no work end at once. */
#include "stages/jpeg/blocks.h"

namespace {

constexpr int LOAD_BLOCKS = 16;
constexpr int LOAD_THREADS = 512;
constexpr int LONE_TEAM_THREADS = 1024;

__device__ __forceinline__ team this_block(uint32_t threads) {
    return {threadIdx.x, threads};
}

__global__ void __launch_bounds__(LOAD_THREADS) jpeg_load(const jpeg_luma_job job) {
    load_scan({blockIdx.x * LOAD_THREADS + threadIdx.x, LOAD_BLOCKS * LOAD_THREADS}, &job);
}

__global__ void __launch_bounds__(GROUP_PIECES, 4) jpeg_settle(const jpeg_luma_job job) {
    extern __shared__ group_memory memory[];
    settle_group(this_block(GROUP_PIECES), &job, blockIdx.x, memory);
}

__global__ void __launch_bounds__(LONE_TEAM_THREADS, 1) jpeg_join(const jpeg_luma_job job) {
    __shared__ code_lookup lookups[TABLE_COUNT];
    __shared__ uint32_t stale_total;
    join_groups(this_block(LONE_TEAM_THREADS), &job, lookups, &stale_total);
}

__global__ void __launch_bounds__(GROUP_PIECES, 4) jpeg_index(const jpeg_luma_job job) {
    extern __shared__ group_memory memory[];
    index_group(this_block(GROUP_PIECES), &job, blockIdx.x, &memory->input);
}

__global__ void __launch_bounds__(LONE_TEAM_THREADS, 1) jpeg_conclude(const jpeg_luma_job job) {
    conclude_index(this_block(LONE_TEAM_THREADS), &job);
}

template <int SIDE>
__global__ void __launch_bounds__(BATCH_BLOCKS) jpeg_pixels(const jpeg_luma_job job) {
    __shared__ batch_memory memory;
    decode_batch(this_block(BATCH_BLOCKS), &job, blockIdx.x, SIDE, &memory);
}

} // namespace

void jpeg_luma_launch(const jpeg_luma_job *job, gpu_stream stream) {
    const int pieces = int(job->most_pieces), side = job->block_side;
    const auto pixels = side == 8   ? jpeg_pixels<8>
                        : side == 4 ? jpeg_pixels<4>
                        : side == 2 ? jpeg_pixels<2>
                                    : jpeg_pixels<1>;
    /* They need over 48 KiB. If this fails, so does the launch, whose error the caller reads. */
    cudaFuncSetAttribute(jpeg_settle, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         sizeof(group_memory));
    cudaFuncSetAttribute(jpeg_index, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         sizeof(group_input));
    jpeg_load<<<LOAD_BLOCKS, LOAD_THREADS, 0, stream>>>(*job);
    jpeg_settle<<<divide_up(pieces, OWN_PIECES), GROUP_PIECES, sizeof(group_memory), stream>>>(
        *job);
    jpeg_join<<<1, LONE_TEAM_THREADS, 0, stream>>>(*job);
    jpeg_index<<<divide_up(pieces, GROUP_PIECES), GROUP_PIECES, sizeof(group_input), stream>>>(
        *job);
    jpeg_conclude<<<1, LONE_TEAM_THREADS, 0, stream>>>(*job);
    pixels<<<divide_up(int(luma_block_count(job)), BATCH_BLOCKS), BATCH_BLOCKS, 0, stream>>>(*job);
}
