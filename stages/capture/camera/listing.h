/* A camera's modes and controls, in words. It changes nothing, so it works on a busy camera. */
#ifndef SACCADE_CAMERA_LISTING_H
#define SACCADE_CAMERA_LISTING_H

#include "platform/base/bytes.h"
#include "stages/capture/camera/system.h"

#include <saccade/types.h>

/* Appends whole lines to `text`. */
saccade_status camera_list(const camera_system *system, const char *path, byte_buffer *text,
                           saccade_error *error);

#endif
