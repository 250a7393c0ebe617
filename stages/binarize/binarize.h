/* Gray to black and white: 255 where gray is at least the threshold, else 0. */
#ifndef SACCADE_BINARIZE_BINARIZE_H
#define SACCADE_BINARIZE_BINARIZE_H

#include "platform/image/tiles.h"
#include "platform/os/cpu.h"

typedef enum {
    BINARIZE_ADAPTIVE = 0,
    BINARIZE_OTSU,
    BINARIZE_FIXED
} binarize_method;

typedef struct {
    plane gray; /* data and stride are multiples of 16; bytes past the width mean nothing */
    binarize_method method;
    int threshold; /* for BINARIZE_FIXED: 0 to 255 */
    tile_measures tiles;
    plane binary; /* written unless its data is NULL */
} binarize_job;

/* Once a frame, before the rows: finds Otsu's threshold, if that is the method. */
void binarize_begin(binarize_job *job);

/* Fills `tiles.black` and `tiles.cell_gray` in rows of tiles. Threads may take different ones at
 * once. */
void binarize_tile_rows(instruction_set isa, const binarize_job *job, int first, int end);

/* Binarize and gradient in one pass. `magnitude` is written unless its data is NULL. */
C_LINKAGE void binarize_gradient_launch(const binarize_job *job, plane magnitude,
                                        gpu_stream stream);

#endif
