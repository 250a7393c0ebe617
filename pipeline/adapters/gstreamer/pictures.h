/* The video that the element takes, and a mapped frame of it as the library's input. */
#ifndef SACCADE_GSTREAMER_PICTURES_H
#define SACCADE_GSTREAMER_PICTURES_H

#include <gst/video/video.h>
#include <saccade/saccade.h>

GstCaps *pictures_caps(void);

saccade_input pictures_describe(const GstVideoFrame *frame);

#endif
