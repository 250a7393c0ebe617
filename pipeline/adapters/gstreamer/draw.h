#ifndef SACCADE_GSTREAMER_DRAW_H
#define SACCADE_GSTREAMER_DRAW_H

#include <gst/video/video.h>
#include <saccade/saccade.h>

/* Draws each head's box, and each face's box and landmarks, in the frame's own format. */
void draw_boxes(GstVideoFrame *frame, const saccade_result *result);

#endif
