#include "platform/gpu/checksum.h"

static __global__ void checksum_kernel(const uint8_t *bytes, size_t size, uint32_t *sum) {
    atomicAdd(sum, checksum_of(bytes, size, blockIdx.x * blockDim.x + threadIdx.x,
                               gridDim.x * blockDim.x));
}

void checksum_launch(const uint8_t *bytes, size_t size, uint32_t *sum, gpu_stream stream) {
    checksum_kernel<<<16, 256, 0, stream>>>(bytes, size, sum);
}
