/* A running GStreamer pipeline, and the samples that reach its end. */
#ifndef SACCADE_CAPTURE_GSTREAMER_LAUNCH_H
#define SACCADE_CAPTURE_GSTREAMER_LAUNCH_H

#include "platform/base/event.h"
#include "platform/os/thread.h"
#include "stages/capture/gstreamer/library.h"

enum {
    /* Few, since each keeps a buffer from a small pool. */
    MOST_WAITING_SAMPLES = 3
};

/* Only a live pipeline drops samples, or knows when they were captured. */
typedef struct {
    GstSample *sample;
    int64_t running_ns;  /* its timestamp; SACCADE_NOT_MEASURED if it has none */
    int64_t captured_ns; /* that moment on CLOCK_MONOTONIC; SACCADE_NOT_MEASURED if implausible */
    int64_t arrived_ns;
    uint64_t dropped_before;
} launch_sample;

typedef struct {
    GstElement *pipeline;
    GstAppSink *sink;
    GstBus *bus;
    int stop_descriptor, arrival_descriptor;
    int64_t timeout_ns; /* of a live pipeline's silence */
    _Atomic bool live;
    char warning[EVENT_MESSAGE_BYTES]; /* the latest from an element, or empty */
    saccade_error failure;             /* told after the samples that came before it */
    monitor guard;                     /* of the next two */
    launch_sample waiting[MOST_WAITING_SAMPLES];
    int waiting_count;
} launch;

/* Sets it playing. Close it even if this fails. */
saccade_status launch_open(launch *self, const char *description, int stop_descriptor,
                           int64_t timeout_ns, saccade_error *error);

/* Never blocks. The caller gives up the sample's reference. */
bool launch_try_take(launch *self, launch_sample *taken);

/* SACCADE_END after the last sample, or on a stop. */
saccade_status launch_take(launch *self, launch_sample *taken, saccade_error *error);

/* Clockwise, that the tags so far ask of a player. A mirror comes before the turn. */
int launch_quarter_turns(const launch *self, bool *is_mirrored);

void launch_close(launch *self);

#endif
