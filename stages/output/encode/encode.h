/* RGB pictures as files' bytes, with OUTPUT_MARK. `encoded` is replaced. */
#ifndef SACCADE_OUTPUT_ENCODE_H
#define SACCADE_OUTPUT_ENCODE_H

#include "stages/output/picture.h"

#include <saccade/types.h>

/* `quality` is libjpeg's, from 1 to 100. */
saccade_status encode_picture_jpeg(const picture *shown, int quality, byte_buffer *encoded,
                                   saccade_error *error);
saccade_status encode_picture_png(const picture *shown, byte_buffer *encoded, saccade_error *error);

/* `rgb` is three bytes a pixel and unpadded. */
static inline saccade_status encode_jpeg(const uint8_t *rgb, int width, int height, int quality,
                                         byte_buffer *encoded, saccade_error *error) {
    const picture shown = {.pixels.data = (uint8_t *)rgb, .width = width, .height = height};
    return encode_picture_jpeg(&shown, quality, encoded, error);
}

#endif
