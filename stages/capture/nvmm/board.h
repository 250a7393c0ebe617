/* The parts of a Jetson's NvBufSurface, EGL and CUDA driver libraries that NVMM needs. They are
 * declared here and loaded when first used, so that a build needs none of the board's files. */
#ifndef SACCADE_CAPTURE_NVMM_BOARD_H
#define SACCADE_CAPTURE_NVMM_BOARD_H

#include <stddef.h>
#include <stdint.h>

enum {
    NVBUF_PLANES = 4,
    NVBUF_PITCH_LINEAR = 0,
    NVBUF_MAP_FOR_READING = 0,
    NVBUF_EVERY_PLANE = -1,
    /* An entry's size differs between releases, and these are the least that one has. */
    NVBUF_SURFACE_BYTES = 64,
    NVBUF_ENTRY_BYTES = 384
};

typedef enum {
    NVBUF_DEFAULT = 0,
    NVBUF_CUDA_PINNED,
    NVBUF_CUDA_DEVICE,
    NVBUF_CUDA_MANAGED,
    NVBUF_SURFACE_ARRAY,
    NVBUF_HANDLE,
    NVBUF_SYSTEM,
    NVBUF_CUDA_ARRAY
} nvbuf_memory;

typedef struct {
    uint32_t count;
    uint32_t width[NVBUF_PLANES], height[NVBUF_PLANES], pitch[NVBUF_PLANES], offset[NVBUF_PLANES];
    uint32_t size[NVBUF_PLANES], pixel_bytes[NVBUF_PLANES];
} nvbuf_planes;

/* NvBufSurfaceParams. */
typedef struct {
    uint32_t width, height, pitch, colour_format, layout;
    uint64_t dma_buf;
    uint32_t size;
    uint8_t *data;
    nvbuf_planes planes;
    void *reserved[16];
    uint8_t *mapped[NVBUF_PLANES];
    void *egl_image;
    void *rest[24];
} nvbuf_entry;

/* NvBufSurface: a batch of pictures. */
typedef struct {
    uint32_t gpu, batch_size, filled, contiguous, memory;
    nvbuf_entry *entries;
    void *rest[8];
} nvbuf_surface;

_Static_assert(offsetof(nvbuf_surface, entries) == 24 && offsetof(nvbuf_entry, planes) == 48 &&
                   offsetof(nvbuf_entry, egl_image) == 312,
               "the layout of nvbufsurface.h");

enum {
    DRIVER_FRAME_OF_ARRAYS = 0,
    DRIVER_READ_ONLY = 1,
    DRIVER_HOST_MEMORY = 1,
    DRIVER_DEVICE_MEMORY = 2,
    DRIVER_ARRAY_MEMORY = 3
};

/* CUeglFrame. */
typedef struct {
    void *planes[3];
    unsigned width, height, depth, pitch, plane_count, channels, kind, colour_format, sample_format;
} driver_frame;

/* CUDA_MEMCPY2D, whose source and destination have the same fields. */
typedef struct {
    struct {
        size_t x, y;
        unsigned memory;
        const void *host, *device;
        void *array;
        size_t pitch;
    } from, to;
    size_t row_bytes, rows;
} driver_copy;

/* Each returns 0 if it worked. */
typedef struct {
    int (*NvBufSurfaceMap)(nvbuf_surface *, int entry, int plane, int access);
    int (*NvBufSurfaceUnMap)(nvbuf_surface *, int entry, int plane);
    int (*NvBufSurfaceSyncForCpu)(nvbuf_surface *, int entry, int plane);
    int (*NvBufSurface2Raw)(nvbuf_surface *, unsigned entry, unsigned plane, unsigned width,
                            unsigned height, uint8_t *to);
    int (*NvBufSurfaceMapEglImage)(nvbuf_surface *, int entry);
    int (*NvBufSurfaceUnMapEglImage)(nvbuf_surface *, int entry);

    int (*cuCtxPushCurrent_v2)(void *context);
    int (*cuCtxPopCurrent_v2)(void **context);
    int (*cuGraphicsEGLRegisterImage)(void **resource, void *image, unsigned flags);
    int (*cuGraphicsResourceGetMappedEglFrame)(driver_frame *, void *resource, unsigned index,
                                               unsigned level);
    int (*cuGraphicsUnregisterResource)(void *resource);
    int (*cuMemAlloc_v2)(uint8_t **memory, size_t size);
    int (*cuMemFree_v2)(uint8_t *memory);
    int (*cuMemcpy2D_v2)(const driver_copy *);
    void *context; /* the primary one, which the CUDA runtime uses too */
} board_libraries;

extern board_libraries nvmm_board;

/* Each fills its part of `nvmm_board` once, and returns NULL or why it cannot. */
const char *nvmm_load_surfaces(void);
const char *nvmm_load_driver(void);

#endif
