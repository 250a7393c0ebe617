/* Turns a picture from the way it is stored to the way a person sees it. */
#ifndef SACCADE_CAPTURE_ORIENTATION_H
#define SACCADE_CAPTURE_ORIENTATION_H

#include "platform/image/pixels.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The mirrors apply after the transposition. All zeros is upright. */
typedef struct {
    bool transposed, mirror_x, mirror_y;
} orientation;

static inline bool orientation_is_upright(orientation turn) {
    return !turn.transposed && !turn.mirror_x && !turn.mirror_y;
}

/* `tiff` is EXIF data from its byte-order mark on. Damaged data gives upright. */
orientation orientation_from_exif(const uint8_t *tiff, size_t size);

/* Where the pixels of a stored picture go in the upright one. */
typedef struct {
    uint8_t *origin;
    ptrdiff_t step_x, step_y;
    int stored_width, channels;
} upright_target;

/* The size and stride are those of the upright picture. */
upright_target orientation_target(orientation turn, uint8_t *pixels, int width, int height,
                                  size_t stride, int channels);

/* Places `count` stored rows, from row `first` on. */
void orientation_place_rows(const upright_target *target, const uint8_t *rows, ptrdiff_t stride,
                            int first, int count);

/* Mirrors host pixels from top to bottom, in place. */
void orientation_swap_rows(const frame_pixels *pixels);

#endif
