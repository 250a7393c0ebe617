#include "platform/base/error.h"
#include "stages/capture/gstreamer/gstreamer.h"

saccade_status gstreamer_open(const char *description, const source_options *options,
                              source **opened, saccade_error *error) {
    (void)description, (void)options, (void)opened;
    return FAIL(error, SACCADE_ERROR_INPUT,
                "this build has no GStreamer: install libgstreamer-plugins-base1.0-dev, and build "
                "again");
}
