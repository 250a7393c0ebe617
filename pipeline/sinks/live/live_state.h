/* What a run shows of itself while it goes on. Frames write it, a network's thread reads it, and
 * each holds its lock only for a copy. */
#ifndef SACCADE_SINKS_LIVE_STATE_H
#define SACCADE_SINKS_LIVE_STATE_H

#include "pipeline/sinks/live/tally.h"

enum {
    LIVE_KEPT_EVENTS = 1024
};

/* What a source keeps only the latest of, so that a slow reader gets fewer and never old ones. */
typedef enum {
    LIVE_SNAPSHOT = 0, /* a JPEG with boxes drawn */
    LIVE_VIEW,         /* for the page, which draws: a line of JSON with the boxes, then a JPEG */
    LIVE_NOTES,        /* the answers of the user's stages, as JSON */
    LIVE_ITEM_COUNT
} live_item;

typedef struct live_state live_state;

/* The sources' names and settings must outlast it. NULL if memory or descriptors ran out. */
live_state *live_state_create(const source_identity *sources, size_t count);
void live_state_free(live_state *state);

/* An eventfd that turns readable at each new event or item. */
int live_news_descriptor(const live_state *state);

size_t live_source_count(const live_state *state);
source_identity live_source(const live_state *state, size_t source);

/* The place of the source with that name, or the count if there is none. `name` may be NULL. */
size_t live_find_source(const live_state *state, const char *name);

void live_add_frame(live_state *state, size_t source, const frame_record *record);
void live_count_visit(live_state *state, size_t source, saccade_visit_event event);
void live_copy_tally(live_state *state, size_t source, source_tally *copy);

/* False if the board has given none. */
bool live_copy_telemetry(live_state *state, board_telemetry *copy);

/* `json` is a line of an events file without its newline. Events are numbered from 1. */
void live_add_event(live_state *state, const char *json);

/* The latest event's number, or 0. */
uint64_t live_last_event(live_state *state);

/* Replaces `json` with the oldest kept event whose number is above `after`, and returns that
 * number; or 0 if there is none. A number past `after + 1` tells of lost events. */
uint64_t live_copy_event(live_state *state, uint64_t after, byte_buffer *json);

/* True if the item's number is above `after`. If not, it asks for the next. */
bool live_await_item(live_state *state, size_t source, live_item item, uint64_t after);
bool live_wants_item(live_state *state, size_t source, live_item item);

/* Swaps `bytes` with the item's last ones. Items are numbered from 1. */
void live_put_item(live_state *state, size_t source, live_item item, byte_buffer *bytes);
uint64_t live_last_item(live_state *state, size_t source, live_item item);

/* Replaces `bytes` with the item's last ones, and returns their number. */
uint64_t live_copy_item(live_state *state, size_t source, live_item item, byte_buffer *bytes);

/* The most that a reader can take of one picture, or 0 for any size. */
void live_limit_pictures(live_state *state, size_t bytes);
size_t live_picture_limit(live_state *state);

#endif
