#include "element.h"

#define PACKAGE "saccade"

static gboolean register_elements(GstPlugin *plugin) {
    return gst_element_register(plugin, "saccadedetect", GST_RANK_NONE,
                                gst_saccade_detect_get_type());
}

#pragma GCC visibility push(default)
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, saccade, "Real-time face detection",
                  register_elements, VERSION, "MIT/X11", "Saccade", "Saccade")
#pragma GCC visibility pop
