/* Hides what masks cover. For a stream: masks_follow on every frame, then redact_rgb on those that
 * are shown. */
#ifndef SACCADE_OUTPUT_REDACT_H
#define SACCADE_OUTPUT_REDACT_H

#include "platform/image.h"
#include "stages/output/masks.h"

typedef enum {
    REDACT_BLUR = 0,
    REDACT_MOSAIC,
    REDACT_SOLID
} redact_style;

/* `rgb` is three bytes a pixel and unpadded. */
void redact_rgb(uint8_t *rgb, int width, int height, const mask_set *masks, redact_style style);

/* One plane of a picture, at any subsampling. `black` is what a solid mask writes. */
void redact_plane(plane samples, uint8_t black, const mask_set *masks, redact_style style);

#endif
