/* saccadedetect: finds the faces in each buffer, and passes it on with them attached. */
#ifndef SACCADE_GSTREAMER_ELEMENT_H
#define SACCADE_GSTREAMER_ELEMENT_H

#include <gst/gst.h>

GType gst_saccade_detect_get_type(void);

#endif
