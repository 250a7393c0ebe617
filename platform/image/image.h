/* Views of pixels, and the facts of each pixel format. */
#ifndef SACCADE_PLATFORM_IMAGE_H
#define SACCADE_PLATFORM_IMAGE_H

#include "platform/base/inline.h"

#include <saccade/types.h>
#include <stdbool.h>

/* One byte a pixel. */
typedef struct {
    uint8_t *data;
    int width;
    int height;
    size_t stride;
} plane;

HOST_DEVICE uint8_t *plane_row(plane view, int y) {
    return view.data + (size_t)y * view.stride;
}

#define FOURCC(a, b, c, d)                                                                         \
    ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)

/* The colours of the top-left two by two samples. */
typedef enum {
    BAYER_NONE = 0,
    BAYER_RGGB,
    BAYER_GRBG,
    BAYER_GBRG,
    BAYER_BGGR
} bayer_order;

/* One exact layout. Those that differ only in what detection ignores share a saccade_format. */
typedef struct {
    char fourcc[5];          /* V4L2's, padded with spaces */
    const char *ffmpeg_name; /* of the layout with the same bytes, whatever their depth */
    saccade_format format;
    int bits; /* in a sample */
    bayer_order order;
    int chroma_shift_x, chroma_shift_y; /* NV12 and I420: log2 of the pixels that share chroma */
    bool red_first;                     /* Cr comes before Cb */
} pixel_layout;

/* These return NULL for what they do not know. A name is a fourcc or FFmpeg's, in any case. */
const pixel_layout *layout_from_name(const char *name, saccade_range *implied_range);
const pixel_layout *layout_from_fourcc(uint32_t fourcc);
/* The usual layout of a known format. */
const pixel_layout *layout_from_format(saccade_format format);
uint32_t layout_fourcc(const pixel_layout *layout);

/* The stride of the chroma that follows a luma plane; 0 for the formats of one plane. */
size_t layout_chroma_stride(const pixel_layout *layout, size_t stride);

/* The bytes of a whole frame, with chroma and the last row's padding. */
size_t layout_frame_bytes(const pixel_layout *layout, size_t stride, int height);

bool format_is_known(saccade_format format);
const char *format_name(saccade_format format);

/* The bytes of one unpadded row; of the luma plane for NV12 and I420. */
size_t format_row_bytes(saccade_format format, int width);

/* The bytes from `data` to the end of the last pixel that detection reads. */
size_t image_luma_bytes(const saccade_image *image);

bool image_is_limited_range(const saccade_image *image);

/* SACCADE_ERROR_FRAME for a size that is empty or past the limits. */
saccade_status image_check_size(int64_t width, int64_t height, saccade_error *error);

#endif
