/* Lets another decoder read a JPEG's header exactly as jpeg_decode does. */
#ifndef SACCADE_CAPTURE_JPEG_INSPECT_H
#define SACCADE_CAPTURE_JPEG_INSPECT_H

#include "stages/capture/picture/picture.h"

#include <stdio.h>

#include <jpeglib.h>

/* It may call libjpeg, whose errors end it. */
typedef bool (*jpeg_inspector)(j_decompress_ptr codec, void *user);

/* About a byte for each pixel, which photographs reach only at the highest qualities. */
static inline size_t jpeg_most_plain_bytes(int width, int height) {
    return (size_t)width * (size_t)height + 16384;
}

/* What `inspect` returns, if the picture is plain: one upright baseline scan in gray or YCbCr, of
 * no more than those bytes. Else false. `reader` starts as NULL. */
bool jpeg_inspect(jpeg_reader **reader, const uint8_t *data, size_t size, jpeg_inspector inspect,
                  void *user);

#endif
