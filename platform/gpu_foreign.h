/* Pixels that lie in a caller's CUDA memory, and the wait for the caller's work on them. */
#ifndef SACCADE_PLATFORM_GPU_FOREIGN_H
#define SACCADE_PLATFORM_GPU_FOREIGN_H

#include "platform/inline.h"
#include "platform/memory.h"

enum {
    MAX_FOREIGN_PLANES = 3
};

/* Rows of a caller's frame, and their place in a copy of the whole. */
typedef struct {
    const uint8_t *data;
    size_t stride, row_bytes;
    int rows;
    size_t copy_offset, copy_stride;
} caller_plane;

/* All zeros is a closed one, with no pixels. */
typedef struct {
    const uint8_t
        *gpu; /* the first plane as kernels address it; NULL if the frame is not foreign */
    caller_plane planes[MAX_FOREIGN_PLANES];
    int plane_count;
    shared_buffer copy; /* pinned; filled only for those who look at the pixels on the host */
    void *written;      /* an event, which passes when the pixels may be read */
} foreign_pixels;

/* Makes the stream that orders one source's foreign frames. Close it even if this fails. */
saccade_status foreign_order_open(gpu_stream *order, saccade_error *error);
void foreign_order_close(gpu_stream order);

/* Makes the event, and with a `copy_bytes` above 0 the copy's buffer, unless they exist. */
saccade_status foreign_reserve(foreign_pixels *pixels, size_t copy_bytes, saccade_error *error);
void foreign_free(foreign_pixels *pixels);

/* Sets `gpu` from `planes`. SACCADE_ERROR_USAGE if the GPU cannot reach one of them. */
saccade_status foreign_locate(foreign_pixels *pixels, saccade_error *error);

/* Makes `written` follow the caller's event or, with none, what is in its stream now. With
 * `copies`, the planes have reached `copy` by then too. It does not wait. */
saccade_status foreign_follow(foreign_pixels *pixels, gpu_stream order, void *caller_stream,
                              void *caller_event, bool copies, saccade_error *error);

/* Also true after an error, which the frame's launch will then meet. */
bool foreign_is_written(const foreign_pixels *pixels);

/* Fills `copy` from pixels that are written, and waits for that. */
saccade_status foreign_copy_now(foreign_pixels *pixels, gpu_stream order, saccade_error *error);

#endif
