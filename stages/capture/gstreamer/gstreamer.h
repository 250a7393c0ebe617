/* The source "gst:PIPELINE", in gst-launch-1.0's syntax and without a sink. */
#ifndef SACCADE_CAPTURE_GSTREAMER_H
#define SACCADE_CAPTURE_GSTREAMER_H

#include "stages/capture/source_kind.h"

/* What follows "gst:", or NULL for any other name. */
const char *gstreamer_description(const char *name);

/* The name without the passwords of its properties, or the logins and queries of its URLs. */
void gstreamer_public_name(const char *name, char *text, size_t size);

/* True if the value of any property in the name is this file. */
bool gstreamer_names_file(const char *name, const char *path);

/* Sets `opened` as soon as there is something to close, also if it then fails. */
saccade_status gstreamer_open(const char *description, const source_options *options,
                              source **opened, saccade_error *error);

#define CSI_PREFIX "csi://"

/* The same, for "csi://N". */
saccade_status csi_open(const char *name, const source_options *options, source **opened,
                        saccade_error *error);

#endif
