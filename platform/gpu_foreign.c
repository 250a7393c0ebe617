#include "platform/gpu_foreign.h"

#include "platform/gpu_check.h"
#include "platform/memory_cuda.h"

saccade_status foreign_order_open(gpu_stream *order, saccade_error *error) {
    return gpu_check(cudaStreamCreateWithPriority(order, cudaStreamNonBlocking, 0),
                     "to make a stream", error);
}

void foreign_order_close(gpu_stream order) {
    if (order)
        cudaStreamDestroy(order);
}

saccade_status foreign_reserve(foreign_pixels *pixels, size_t copy_bytes, saccade_error *error) {
    cudaEvent_t written = pixels->written;
    if (!written)
        TRY_CUDA(cudaEventCreateWithFlags(&written, cudaEventDisableTiming), "to make an event");
    pixels->written = written;
    pixels->copy.kind = &MEMORY_KIND_PINNED;
    return shared_buffer_reserve(&pixels->copy, copy_bytes, error);
}

void foreign_free(foreign_pixels *pixels) {
    if (pixels->written)
        cudaEventDestroy(pixels->written);
    shared_buffer_free(&pixels->copy);
    *pixels = (foreign_pixels){0};
}

/* A kernel that strays ends the whole process's use of the GPU, so the address is checked first. */
static saccade_status locate(const uint8_t *data, const uint8_t **gpu, saccade_error *error) {
    struct cudaPointerAttributes found;
    TRY_CUDA(cudaPointerGetAttributes(&found, data), "to locate a frame");
    if (found.type == cudaMemoryTypeUnregistered || !found.devicePointer)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the frame is said to be in CUDA memory, and is in ordinary host memory");
    if (found.type == cudaMemoryTypeDevice && found.device != 0)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the frame is on GPU %d, and detection on GPU 0; see CUDA_VISIBLE_DEVICES",
                    found.device);
    *gpu = found.devicePointer;
    return SACCADE_OK;
}

saccade_status foreign_locate(foreign_pixels *pixels, saccade_error *error) {
    const uint8_t *chroma;
    for (int index = 1; index < pixels->plane_count; index++)
        TRY(locate(pixels->planes[index].data, &chroma, error));
    return locate(pixels->planes[0].data, &pixels->gpu, error);
}

static saccade_status queue_copy(const foreign_pixels *pixels, gpu_stream order,
                                 saccade_error *error) {
    for (const caller_plane *from = pixels->planes; from < pixels->planes + pixels->plane_count;
         from++)
        TRY_CUDA(cudaMemcpy2DAsync(pixels->copy.host + from->copy_offset, from->copy_stride,
                                   from->data, from->stride, from->row_bytes, (size_t)from->rows,
                                   cudaMemcpyDefault, order),
                 "to copy a frame to the host");
    return SACCADE_OK;
}

saccade_status foreign_follow(foreign_pixels *pixels, gpu_stream order, void *caller_stream,
                              void *caller_event, bool copies, saccade_error *error) {
    if (!caller_event)
        TRY_CUDA(cudaEventRecord(pixels->written, caller_stream), "to follow the caller's stream");
    if (!caller_event && !copies)
        return SACCADE_OK;
    /* The caller may record its event again before the frame's turn comes, so ours stands in. */
    TRY_CUDA(cudaStreamWaitEvent(order, caller_event ? caller_event : pixels->written, 0),
             "to follow the caller's event");
    if (copies)
        TRY(queue_copy(pixels, order, error));
    return gpu_check(cudaEventRecord(pixels->written, order), "to follow the caller's event",
                     error);
}

bool foreign_is_written(const foreign_pixels *pixels) {
    return cudaEventQuery(pixels->written) != cudaErrorNotReady;
}

saccade_status foreign_copy_now(foreign_pixels *pixels, gpu_stream order, saccade_error *error) {
    TRY(queue_copy(pixels, order, error));
    return gpu_check(cudaStreamSynchronize(order), "to copy a frame to the host", error);
}
