/* One NVMM surface, as the CPU and as the GPU see it. */
#ifndef SACCADE_CAPTURE_NVMM_SURFACE_H
#define SACCADE_CAPTURE_NVMM_SURFACE_H

#include "platform/base/bytes.h"
#include "platform/image/pixels.h"
#include "stages/capture/nvmm/board.h"

#include <sys/types.h>

/* All zeros is a closed one. It has its own copy of the surface's description: other elements
 * overwrite the mappings in theirs, and the pool may free it before the registration is dropped. */
typedef struct {
    nvbuf_surface batch;
    nvbuf_entry entry;
    ino_t identity; /* of its dma-buf, since a new surface may get a freed one's descriptor */
    const pixel_layout *layout;
    saccade_range range;
    void *registration;
    driver_frame on_gpu;
    uint8_t *untiled_on_gpu;
    byte_buffer untiled_on_cpu;
} nvmm_surface;

/* `data` and `size` are those of a mapped GStreamer buffer. It takes nothing that needs closing.
 * SACCADE_ERROR_INPUT for a surface that cannot be read. */
saccade_status nvmm_surface_describe(const void *data, size_t size, nvmm_surface *surface,
                                     saccade_error *error);
bool nvmm_surface_is_same(const nvmm_surface *first, const nvmm_surface *second);

/* A hardware engine's surface, which reaches CUDA only through EGL. */
bool nvmm_surface_is_dma_buf(const nvmm_surface *surface);

/* The planes last until the unmap. */
saccade_status nvmm_surface_map_on_cpu(nvmm_surface *surface, frame_pixels *planes,
                                       saccade_error *error);
void nvmm_surface_unmap_on_cpu(nvmm_surface *surface);

/* The planes are ready after CUDA's default stream. The first call registers the surface. */
saccade_status nvmm_surface_map_on_gpu(nvmm_surface *surface, frame_pixels *planes,
                                       saccade_error *error);

/* SACCADE_ERROR_GPU unless the first plane of `on_gpu` is what the CPU sees. It maps on the CPU. */
saccade_status nvmm_surface_check(nvmm_surface *surface, const frame_pixels *on_gpu,
                                  byte_buffer *scratch, saccade_error *error);

void nvmm_surface_close(nvmm_surface *surface);

#endif
