/* A pipeline is the wiring of a device, its streams, their dispatcher and their sinks. */
#ifndef SACCADE_API_PIPELINE_H
#define SACCADE_API_PIPELINE_H

#include "pipeline/api/priority.h"
#include "pipeline/stream/dispatcher.h"

struct saccade_pipeline {
    saccade_settings settings; /* as no source has changed them */
    stream_context context;
    frame_stream *streams;
    int stream_count;
    saccade_error *early_failures; /* for each stream: what kept it from starting, or SACCADE_OK */
    dispatcher dispatch;
    run_priority priority;
    event_queue notices; /* that concern no one source */
    char notice[SACCADE_MAX_SOURCE_NAME + EVENT_MESSAGE_BYTES + 3];
    bool started;
    atomic_bool finished;
    saccade_error failure; /* of starting */
    saccade_error verdict; /* of finishing */
    atomic_int users;      /* the caller until it closes, each held frame, and stuck stages */
    atomic_int held[SACCADE_MAX_SOURCES];
    saccade_frame *_Atomic held_by_stage[SACCADE_MAX_SOURCES]; /* beside those; or NULL */
};

/* Does a step that may block for every source that has not failed, side by side. Of several, one
 * whose input is at fault fails alone. */
saccade_status pipeline_for_each_source(saccade_pipeline *pipeline,
                                        saccade_status (*step)(frame_stream *, saccade_error *),
                                        saccade_error *error);

/* Warms up and starts the clock, unless that was done. It gives the same error each time. */
saccade_status pipeline_start(saccade_pipeline *pipeline, bool on_own_thread, saccade_error *error);

/* Frees the pipeline after its last user. */
void pipeline_release(saccade_pipeline *pipeline);

#endif
