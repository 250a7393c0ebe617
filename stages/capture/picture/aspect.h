/* Stretches a frame whose pixels are far from square to the shape in which a player shows it. */
#ifndef SACCADE_CAPTURE_ASPECT_H
#define SACCADE_CAPTURE_ASPECT_H

#include "stages/capture/frame.h"

bool aspect_needs_correcting(double aspect);

/* `aspect` is a pixel's width over its height, or 0 if unknown. The frame is GREY or planar YUV in
 * its own `pixels`. It only ever grows, so no detail is lost. */
saccade_status aspect_correct(source_frame *frame, double aspect, byte_buffer *scratch,
                              saccade_error *error);

#endif
