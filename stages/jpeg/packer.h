/* The host's share of decoding a JPEG on the GPU: reading its header, and one copy of its bits. */
#ifndef SACCADE_CAPTURE_JPEG_PACKER_H
#define SACCADE_CAPTURE_JPEG_PACKER_H

#include "stages/jpeg/scan.h"

#include <stdbool.h>

typedef struct jpeg_packer jpeg_packer;

/* NULL if memory ran out. */
jpeg_packer *jpeg_packer_create(void);
void jpeg_packer_free(jpeg_packer *packer);

/* Gives the picture's size. False unless it is plain, as jpeg_inspect has it. `data` must last
 * until it is packed. */
bool jpeg_packer_read_header(jpeg_packer *packer, const uint8_t *data, size_t size, int *width,
                             int *height);

/* The room that a picture of this size gets: about a byte for each pixel. */
size_t jpeg_packed_capacity(int width, int height);

/* Packs the picture whose header was just read. False if it does not fit, or lacks restart markers
 * that it announced. */
bool jpeg_packer_pack(const jpeg_packer *packer, jpeg_scan *packed, size_t capacity);

#endif
