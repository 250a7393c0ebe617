/* Makes a clip like a camera's, for measuring: no B-frames, a key frame every two seconds, and
 * 4 Mb/s at 1080p30. */
#ifndef SACCADE_CAPTURE_CLIP_WRITER_H
#define SACCADE_CAPTURE_CLIP_WRITER_H

#include "platform/image/image.h"

/* `codec` is "h264" or "hevc", for Matroska, or "mjpeg", for a bare stream. The gray scene pans,
 * under a sensor's grain. SACCADE_ERROR_INPUT if FFmpeg or its encoder is missing. */
saccade_status clip_write(const char *path, const char *codec, plane scene, double fps, int frames,
                          saccade_error *error);

#endif
