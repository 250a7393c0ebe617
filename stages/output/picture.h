/* A picture that an output owns, and so may change: RGB, or a video's own planes, which no
 * conversion has touched. */
#ifndef SACCADE_OUTPUT_PICTURE_H
#define SACCADE_OUTPUT_PICTURE_H

#include "platform/base/bytes.h"
#include "platform/image/image.h"

/* Reserve these past the pixels: FFmpeg's scaler reads whole vectors. */
enum {
    PICTURE_SPARE_BYTES = 64
};

typedef struct {
    byte_buffer pixels; /* unpadded, one plane after another */
    int width, height;
    const pixel_layout *layout; /* SACCADE_FORMAT_RGB, or SACCADE_FORMAT_I420 with Cb first */
    bool full_range;
    byte_buffer profile; /* the ICC profile of its RGB; empty for sRGB */
} picture;

static inline void picture_free(picture *shown) {
    bytes_free(&shown->pixels);
    bytes_free(&shown->profile);
}

static inline bool picture_is_rgb(const picture *shown) {
    return shown->layout->format == SACCADE_FORMAT_RGB;
}

static inline int picture_plane_count(const picture *shown) {
    return picture_is_rgb(shown) ? 1 : 3;
}

static inline plane picture_plane(const picture *shown, int index) {
    const pixel_layout *layout = shown->layout;
    plane samples = {.data = shown->pixels.data,
                     .width = shown->width,
                     .height = shown->height,
                     .stride = format_row_bytes(layout->format, shown->width)};
    for (int passed = 0; passed < index; passed++) {
        samples.data += samples.stride * (size_t)samples.height;
        samples.width = divide_up(shown->width, 1 << layout->chroma_shift_x);
        samples.height = divide_up(shown->height, 1 << layout->chroma_shift_y);
        samples.stride = (size_t)samples.width;
    }
    return samples;
}

#endif
