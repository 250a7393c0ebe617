#include "platform/gpu/external_memory.h"

#include "platform/gpu/gpu_check.h"
#include "platform/gpu/memory_cuda.h"

static saccade_status have_event(void **event, saccade_error *error) {
    cudaEvent_t made = *event;
    if (!made)
        TRY_CUDA(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "to make an event");
    *event = made;
    return SACCADE_OK;
}

saccade_status external_reserve(external_memory *self, gpu_stream *order, const frame_pixels *like,
                                saccade_error *error) {
    if (!*order)
        TRY_CUDA(cudaStreamCreateWithPriority(order, cudaStreamNonBlocking, 0), "to make a stream");
    TRY(have_event(&self->ready, error));
    TRY(have_event(&self->copied, error));
    self->pinned.kind = &MEMORY_KIND_PINNED;
    if (!like)
        return SACCADE_OK;
    return shared_buffer_reserve(
        &self->pinned, layout_frame_bytes(like->layout, like->image.stride, like->image.height),
        error);
}

void external_free(external_memory *self) {
    if (self->ready)
        cudaEventDestroy(self->ready);
    if (self->copied)
        cudaEventDestroy(self->copied);
    shared_buffer_free(&self->pinned);
    *self = (external_memory){0};
}

void external_close_order(gpu_stream order) {
    if (order)
        cudaStreamDestroy(order);
}

/* A kernel that strays ends the whole process's use of the GPU, so the address is checked first. */
static saccade_status locate(frame_pixels *pixels, int index, saccade_error *error) {
    const plane given = pixels_plane(pixels, index);
    struct cudaPointerAttributes found;
    TRY_CUDA(cudaPointerGetAttributes(&found, given.data), "to locate a frame");
    /* A thread that has no context yet is told no address, and device memory has only the one. */
    if (found.type == cudaMemoryTypeDevice)
        found.devicePointer = given.data;
    if (found.type == cudaMemoryTypeUnregistered || !found.devicePointer)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the frame is said to be in CUDA memory, and is in ordinary host memory");
    if (found.type == cudaMemoryTypeDevice && found.device != 0)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the frame is on GPU %d, and detection on GPU 0; see CUDA_VISIBLE_DEVICES",
                    found.device);
    pixels_set_plane(pixels, index, found.devicePointer, given.stride);
    return SACCADE_OK;
}

saccade_status external_follow(external_memory *self, gpu_stream *order, frame_pixels *pixels,
                               saccade_error *error) {
    self->copy = (frame_pixels){0};
    for (int index = 0; index < pixels_plane_count(pixels) && pixels_plane(pixels, index).data;
         index++)
        TRY(locate(pixels, index, error));
    TRY(external_reserve(self, order, NULL, error));
    void *given = pixels->ready_event;
    pixels->ready_event = self->ready;
    if (!given)
        return gpu_check(cudaEventRecord(self->ready, pixels->ready_stream),
                         "to follow the frame's stream", error);
    /* Its owner may record that event again before the frame's turn comes, so ours stands in. */
    TRY_CUDA(cudaStreamWaitEvent(*order, given, 0), "to follow the frame's event");
    return gpu_check(cudaEventRecord(self->ready, *order), "to follow the frame's event", error);
}

bool external_is_ready(const frame_pixels *pixels) {
    return cudaEventQuery(pixels->ready_event) != cudaErrorNotReady;
}

saccade_status external_begin_copy(external_memory *self, gpu_stream *order,
                                   const frame_pixels *pixels, saccade_error *error) {
    static const char DOING[] = "to copy a frame to the host";
    frame_pixels copy;
    TRY(pixels_reserve(&copy, pixels, &self->pinned, pixels->image.stride, error));
    TRY_CUDA(cudaStreamWaitEvent(*order, self->ready, 0), DOING);
    for (int index = 0; index < pixels_plane_count(&copy) && pixels_plane(&copy, index).data;
         index++) {
        const plane from = pixels_plane(pixels, index), to = pixels_plane(&copy, index);
        TRY_CUDA(cudaMemcpy2DAsync(to.data, to.stride, from.data, from.stride, (size_t)to.width,
                                   (size_t)to.height, cudaMemcpyDefault, *order),
                 DOING);
    }
    TRY_CUDA(cudaEventRecord(self->copied, *order), DOING);
    self->copy = copy;
    return SACCADE_OK;
}

saccade_status external_end_copy(external_memory *self, frame_pixels *pixels,
                                 saccade_error *error) {
    TRY_CUDA(cudaEventSynchronize(self->copied), "to copy a frame to the host");
    pixels_release(pixels);
    *pixels = self->copy;
    return SACCADE_OK;
}
