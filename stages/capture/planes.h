/* A frame whose planes lie apart and have strides of their own, as GStreamer's and NVMM's do. */
#ifndef SACCADE_CAPTURE_PLANES_H
#define SACCADE_CAPTURE_PLANES_H

#include "platform/image.h"

typedef struct {
    const pixel_layout *layout;
    saccade_range range;
    int width, height;
    int count;
    plane each[3]; /* in the layout's order; their widths are in bytes */
    bool in_cuda;
    bool is_copy; /* of memory that could not be read where it lay */
} frame_planes;

/* With the planes' sizes, and no addresses or strides. */
frame_planes planes_shape(const pixel_layout *layout, int width, int height);

bool planes_fit_strides(const frame_planes *planes);

/* Lays the planes one after another in `memory`, which may be NULL, and returns their bytes. */
size_t planes_pack(frame_planes *planes, uint8_t *memory, size_t row_alignment);

/* The first plane as an image, and the others with Cb before Cr. */
saccade_image planes_image(const frame_planes *planes, const uint8_t *chroma[2],
                           size_t *chroma_stride);

#endif
