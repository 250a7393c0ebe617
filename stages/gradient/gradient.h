/* gx = right - left and gy = below - above, a missing neighbour being the pixel itself.
 * The magnitude is min(255, |gx| + |gy|). On the GPU, binarize_gradient_launch computes it. */
#ifndef SACCADE_GRADIENT_GRADIENT_H
#define SACCADE_GRADIENT_GRADIENT_H

#include "platform/image/tiles.h"
#include "platform/os/cpu.h"

typedef struct {
    plane gray; /* data and stride are multiples of 16; bytes past the width mean nothing */
    tile_measures tiles;
    plane magnitude; /* written unless its data is NULL */
} gradient_job;

/* Takes rows of tiles. Threads may take different ones at once. */
void gradient_tile_rows(instruction_set isa, const gradient_job *job, int first, int end);

/* The mean magnitude of the cells that a box touches, in pixels of a width by height plane. */
float gradient_sharpness(const tile_measures *tiles, int width, int height, const float box[4]);

#endif
