/* Times the choices whose best differs between GPUs, on this one. */
#ifndef SACCADE_PIPELINE_TUNING_H
#define SACCADE_PIPELINE_TUNING_H

#include "stages/detect/cuda/gpu_network.h"

/* Sets `weights->taps`. The weights must be on the GPU. */
saccade_status tune_taps(gpu_network *weights, gpu_stream stream, saccade_error *error);

#endif
