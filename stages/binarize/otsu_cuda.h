#ifndef SACCADE_BINARIZE_OTSU_CUDA_H
#define SACCADE_BINARIZE_OTSU_CUDA_H

#include "platform/image/tiles.h"

/* Leaves the threshold in `state`, for the next kernel on the stream. */
void otsu_launch(plane gray, otsu_state *state, gpu_stream stream);

#endif
