#include "stages/output/crop/warp.h"

enum {
    BLOCK_SIDE = 16
};

/* A thread for each pixel. A square block reads a compact patch of the frame, at any roll. */
static __global__ void warp_kernel(const warp_job job) {
    const int x = blockIdx.x * BLOCK_SIDE + threadIdx.x, y = blockIdx.y * BLOCK_SIDE + threadIdx.y;
    if (x >= job.width || y >= job.height)
        return;
    const warp_source source = job.source;
    const size_t pixel = ((size_t)blockIdx.z * job.height + y) * job.width + x;
    const warp_map map = job.maps[blockIdx.z];
    warp_pixel(&source, map, warp_taps(map.across), warp_taps(map.down), x, y, job.rgb + 3 * pixel);
}

void warp_launch(const warp_job *job, gpu_stream stream) {
    const dim3 blocks(divide_up(job->width, BLOCK_SIDE), divide_up(job->height, BLOCK_SIDE),
                      job->count);
    warp_kernel<<<blocks, dim3(BLOCK_SIDE, BLOCK_SIDE), 0, stream>>>(*job);
}
