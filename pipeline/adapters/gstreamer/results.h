/* A result in GStreamer's terms. docs/gstreamer.md lists the fields. */
#ifndef SACCADE_GSTREAMER_RESULTS_H
#define SACCADE_GSTREAMER_RESULTS_H

#include <gst/gst.h>
#include <saccade/saccade.h>

void results_attach(GstBuffer *buffer, const saccade_result *result);

/* The structures of the bus messages "saccade", "saccade-visit" and "saccade-crossing". */
GstStructure *results_describe(const saccade_result *result);
GstStructure *results_describe_visit(const saccade_visit *visit);
GstStructure *results_describe_crossing(const saccade_crossing *crossing);

#endif
