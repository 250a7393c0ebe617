#include "pipeline/user/gpu.h"

#include "platform/gpu/gpu_check.h"
#include "platform/gpu/memory_cuda.h"

static void free_buffer(device_buffer *buffer) {
    if (buffer->data)
        cudaFree(buffer->data);
    *buffer = (device_buffer){0};
}

static saccade_status reserve(device_buffer *buffer, size_t size, saccade_error *error) {
    if (size <= buffer->capacity)
        return SACCADE_OK;
    free_buffer(buffer);
    TRY_CUDA(cudaMalloc((void **)&buffer->data, size), "to allocate device memory for a stage");
    buffer->capacity = size;
    return SACCADE_OK;
}

static saccade_status copy(plane to, plane from, bool to_gpu, gpu_stream stream,
                           saccade_error *error) {
    return gpu_check(cudaMemcpy2DAsync(to.data, to.stride, from.data, from.stride, (size_t)to.width,
                                       (size_t)to.height,
                                       to_gpu ? cudaMemcpyHostToDevice : cudaMemcpyDefault, stream),
                     "to copy pixels for a stage", error);
}

static saccade_status warp(const warp_job *job, gpu_stream stream, saccade_error *error) {
    /* An error that the stage's own calls left on this thread is not this launch's. */
    (void)cudaGetLastError();
    warp_launch(job, stream);
    return gpu_check(cudaGetLastError(), "to launch a kernel", error);
}

/* Attaching to a stream that has drained spares the driver a callback thread. */
static saccade_status drain(const shared_buffer *lent, gpu_stream stream, saccade_error *error) {
    const cudaError_t worked = cudaStreamSynchronize(stream);
    if (lent && lent->kind == &MEMORY_KIND_MANAGED) {
        TRY(shared_buffer_reclaim(lent, stream, error));
        TRY_CUDA(cudaStreamSynchronize(stream), "to hand a frame back");
    }
    return gpu_check(worked, "in a stage's work", error);
}

const user_gpu_calls USER_GPU = {.pinned = &MEMORY_KIND_PINNED,
                                 .reserve = reserve,
                                 .free = free_buffer,
                                 .copy = copy,
                                 .warp = warp,
                                 .lend = shared_buffer_lend,
                                 .drain = drain};
