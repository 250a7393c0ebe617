/* Keeps a live state up with a sink's frames, and makes the pictures that the state is asked for.
 */
#ifndef SACCADE_SINKS_LIVE_FOLLOWER_H
#define SACCADE_SINKS_LIVE_FOLLOWER_H

#include "pipeline/sinks/live/live_state.h"
#include "pipeline/sinks/sink.h"
#include "stages/output/masks.h"

#include <saccade/visit.h>

enum {
    /* One is wanted at a time, but the runner counts the last a moment longer. */
    FOLLOWER_QUEUE_FRAMES = 2
};

typedef struct {
    size_t place;           /* in the state, which has only the sources that the sink serves */
    bool pictures_arrivals; /* a picture of each arrival is made unasked */
    mask_set followed;      /* the detector's thread's */
    /* The frame that is on its way to the sink's thread. */
    mask_set claimed_masks;
    uint64_t claimed_frame;
    int64_t claimed_ns; /* 0 if there is none */
} followed_source;

typedef struct {
    const sink *owner;
    live_state *state;
    monitor guard; /* of the claims */
    followed_source sources[SACCADE_MAX_SOURCES];
    byte_buffer event;
    /* The sink's thread's. */
    mask_set masks;
    byte_buffer rgb, scratch, jpeg;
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
