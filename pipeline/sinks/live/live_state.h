/* What a run shows of itself while it goes on. Frames write it, a network's thread reads it, and
 * each holds its lock only for a copy. */
#ifndef SACCADE_SINKS_LIVE_STATE_H
#define SACCADE_SINKS_LIVE_STATE_H

#include "pipeline/sinks/live/tally.h"

enum {
    LIVE_KEPT_VISIT_EVENTS = 1024
};

typedef struct live_state live_state;

/* NULL if memory or descriptors ran out. */
live_state *live_state_create(const char *const *names, size_t count);
void live_state_free(live_state *state);

/* An eventfd that turns readable at each new event or picture. */
int live_news_descriptor(const live_state *state);

size_t live_source_count(const live_state *state);
const char *live_source_name(const live_state *state, size_t source);

void live_add_frame(live_state *state, size_t source, const frame_record *record);
void live_copy_tally(live_state *state, size_t source, source_tally *copy);

/* False if the board has given none. */
bool live_copy_telemetry(live_state *state, frame_telemetry *copy);

/* `json` is the event's line without its newline. Events are numbered from 1. */
void live_add_visit_event(live_state *state, size_t source, bool arrived, const char *json);

/* The latest event's number, or 0. */
uint64_t live_last_visit_event(live_state *state);

/* Replaces `json` with the oldest kept event whose number is above `after`, and returns that
 * number; or 0 if there is none. A number past `after + 1` tells of lost events. */
uint64_t live_copy_visit_event(live_state *state, uint64_t after, byte_buffer *json);

/* Asks for the source's next picture, unless there is one with a number above `after`. */
bool live_await_picture(live_state *state, size_t source, uint64_t after);
bool live_wants_picture(live_state *state, size_t source);

/* Swaps `jpeg` with the source's last picture. Pictures are numbered from 1. */
void live_put_picture(live_state *state, size_t source, byte_buffer *jpeg);
uint64_t live_last_picture(live_state *state, size_t source);

/* Replaces `jpeg` with the last picture, and returns its number. */
uint64_t live_copy_picture(live_state *state, size_t source, byte_buffer *jpeg);

#endif
