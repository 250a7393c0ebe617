/* The library's settings as the element's properties. */
#ifndef SACCADE_GSTREAMER_PROPERTIES_H
#define SACCADE_GSTREAMER_PROPERTIES_H

#include <gst/gst.h>
#include <saccade/saccade.h>

/* Installs "config", and a property for each setting that applies, with ids from `first_id`. */
void properties_install(GObjectClass *object_class, guint first_id);

/* `chosen` has a field for each property that was set. `video` and `degrees` describe the stream;
 * `video` may be NULL, to check the properties alone. */
saccade_status properties_apply(const GstStructure *chosen, const GstStructure *video, int degrees,
                                saccade_settings *settings, saccade_error *error);

#endif
