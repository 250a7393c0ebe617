#ifndef SACCADE_DEVICE_MODEL_H
#define SACCADE_DEVICE_MODEL_H

#include "stages/detect/model/network.h"

/* An empty `path` is the built-in model. SACCADE_ERROR_MODEL, with the path and the cause. */
saccade_status model_load(const char *path, network **net, saccade_error *error);

#endif
