/* Pixels in CUDA memory that another wrote: the wait for that work, and their copy to the host. */
#ifndef SACCADE_PLATFORM_EXTERNAL_MEMORY_H
#define SACCADE_PLATFORM_EXTERNAL_MEMORY_H

#include "platform/image/pixels.h"

/* One frame's means for that. All zeros is a new one. */
typedef struct {
    void *ready, *copied; /* events */
    shared_buffer pinned;
    frame_pixels copy; /* in `pinned`, from when it is queued */
} external_memory;

/* Makes the events, `order` unless it exists, and with `like` the memory for a copy of such pixels.
 * One source's frames share one `order`. */
saccade_status external_reserve(external_memory *self, gpu_stream *order, const frame_pixels *like,
                                saccade_error *error);
void external_free(external_memory *self);
void external_close_order(gpu_stream order);

/* Gives `pixels` the addresses that kernels use, and an event of ours. It does not wait.
 * SACCADE_ERROR_USAGE if the GPU cannot reach them. */
saccade_status external_follow(external_memory *self, gpu_stream *order, frame_pixels *pixels,
                               saccade_error *error);

/* Also true after an error, which the frame's launch will then meet. */
bool external_is_ready(const frame_pixels *pixels);

/* Queues their copy, which runs beside detection and does not delay it. */
saccade_status external_begin_copy(external_memory *self, gpu_stream *order,
                                   const frame_pixels *pixels, saccade_error *error);

/* Waits for that copy, releases `pixels`, and makes them the copy. */
saccade_status external_end_copy(external_memory *self, frame_pixels *pixels, saccade_error *error);

#endif
