#ifndef SACCADE_DEVICE_MODEL_H
#define SACCADE_DEVICE_MODEL_H

#include "pipeline/settings/settings.h"
#include "stages/detect/model/network.h"

/* True for "--model none", whose network has no layers and finds nothing. */
bool model_is_none(const saccade_settings *settings);

/* The built-in model unless another is named. SACCADE_ERROR_MODEL, with the path and the cause. */
saccade_status model_load(const saccade_settings *settings, network **net, saccade_error *error);

#endif
