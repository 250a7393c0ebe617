/* Copies and fills. They wait in the queue like kernels, even those of pageable memory. */
#include "tests/tegra/stand_in/device.h"

#include <string.h>

typedef struct {
    uint8_t *to;
    const uint8_t *from;
    size_t to_pitch, from_pitch, width, height;
    bool to_gpu;
} copy_order;

static void run_copy(void *argument) {
    copy_order *copy = argument;
    const size_t last_row = copy->height - 1;
    if (copy->to_gpu)
        copy->to = kernel_reach(copy->to, last_row * copy->to_pitch + copy->width);
    else
        copy->from = kernel_reach(copy->from, last_row * copy->from_pitch + copy->width);
    for (size_t row = 0; row <= last_row; row++)
        memcpy(copy->to + row * copy->to_pitch, copy->from + row * copy->from_pitch, copy->width);
}

static cudaError_t queue_copy(copy_order copy, enum cudaMemcpyKind kind, cudaStream_t stream) {
    if (kind == cudaMemcpyDefault && region_at_gpu(copy.from, 1))
        kind = cudaMemcpyDeviceToHost;
    if (kind != cudaMemcpyHostToDevice && kind != cudaMemcpyDeviceToHost)
        return breach(cudaErrorInvalidValue, "the stand-in copies only between host and GPU");
    if (!copy.to || !copy.from || copy.width > copy.to_pitch || copy.width > copy.from_pitch)
        return breach(cudaErrorInvalidValue, "a copy has no address, or rows that overlap");
    copy.to_gpu = kind == cudaMemcpyHostToDevice;
    return copy.height ? work_submit(stream, WORK_COPY, run_copy, &copy, sizeof copy) : cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    CALL(queue_copy((copy_order){to, from, size, size, size, 1, false}, kind, stream_of(stream)));
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
    const copy_order copy = {to, from, to_pitch, from_pitch, width, height, false};
    CALL(queue_copy(copy, kind, stream_of(stream)));
}

typedef struct {
    void *to;
    int value;
    size_t size;
} fill_order;

static void run_fill(void *argument) {
    const fill_order *fill = argument;
    memset(kernel_reach(fill->to, fill->size), fill->value, fill->size);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream) {
    const fill_order fill = {to, value, size};
    CALL(work_submit(stream_of(stream), WORK_FILL, run_fill, &fill, sizeof fill));
}
