/* Keeps a live state up with a sink's frames, and makes the pictures that it is asked for. */
#ifndef SACCADE_SINKS_LIVE_FOLLOWER_H
#define SACCADE_SINKS_LIVE_FOLLOWER_H

#include "pipeline/sinks/live/live_state.h"
#include "pipeline/sinks/live/thumbnails.h"
#include "pipeline/sinks/sink.h"

enum {
    /* One is wanted at a time, but the runner counts the last a moment longer. */
    FOLLOWER_QUEUE_FRAMES = 2
};

typedef struct {
    size_t place;               /* in the state, which has only the sources that the sink serves */
    bool snapshots_arrivals;    /* unasked */
    _Atomic int64_t claimed_ns; /* when a frame set out for the sink's thread, or 0 */
    byte_buffer notes;          /* the latest */
} followed_source;

/* After opening it, a sink may set `thumbnails`, `before_event` and `snapshots_arrivals`. */
typedef struct {
    live_state *state;
    thumbnail_store *thumbnails; /* the close frees it */
    void (*before_event)(sink *self, size_t source_index);
    followed_source sources[SACCADE_MAX_SOURCES];
    byte_buffer text;                     /* the detector's thread's */
    byte_buffer rgb, scratch, jpeg, view; /* the sink's thread's */
} frame_follower;

/* `follower` is all zeros. Close it even if this fails. */
saccade_status follower_open(frame_follower *follower, const sink *owner, saccade_error *error);
void follower_close(frame_follower *follower);

/* A sink_kind's calls, for a state that begins with a follower. A picture that cannot be made is
 * left out, and ends no run. */
bool follower_wants(sink *self, const saccade_frame *frame);
saccade_status follower_take(sink *self, const saccade_frame *frame, saccade_error *error);
void follower_take_visits(sink *self, const saccade_visit *visits, size_t count);

#endif
