/* RAW10 and RAW12 as MIPI CSI-2 packs them: the high bytes of a few samples, then one byte of all
 * their low bits. They are unpacked to words, which is what the kernels read. */
#ifndef SACCADE_CAPTURE_PACKED_H
#define SACCADE_CAPTURE_PACKED_H

#include "platform/image/image.h"

typedef struct {
    char fourcc[5]; /* V4L2's */
    const char *unpacked_name;
} packed_format;

/* These return NULL for what is not packed. A name is a fourcc, in any case. */
const packed_format *packed_from_name(const char *name);
const packed_format *packed_from_fourcc(uint32_t fourcc);
uint32_t packed_fourcc(const packed_format *format);

/* Of the samples once they are unpacked. */
const pixel_layout *packed_layout(const packed_format *format);
size_t packed_row_bytes(const packed_format *format, int width);

/* Writes unpadded rows of little-endian words, with each sample in the low bits. */
void packed_unpack(const packed_format *format, const uint8_t *data, size_t stride, int width,
                   int height, uint8_t *words);

#endif
