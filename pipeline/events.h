/* Things that happen beside a source's frames, from any thread, waiting for its next result. */
#ifndef SACCADE_PIPELINE_EVENTS_H
#define SACCADE_PIPELINE_EVENTS_H

#include "platform/base/event.h"
#include "platform/os/thread.h"

typedef struct {
    monitor guard;
    event_batch unlogged, untold;
} event_queue;

void event_queue_init(event_queue *events);
void event_queue_destroy(event_queue *events);

/* For the log; one with a message is told to the user too. */
void event_queue_add(event_queue *events, const char *kind, uint64_t count, const char *message);

/* For the log alone. */
void event_queue_log(event_queue *events, run_event event);

/* For the user alone. */
void event_queue_tell(event_queue *events, const char *message);

/* After the last frame: tells the user of the events that no line is left to carry. */
void event_queue_tell_unlogged(event_queue *events);

/* Replaces `taken`. */
void event_queue_take_unlogged(event_queue *events, event_batch *taken);

/* Valid until the next call. NULL if there is none. */
const char *event_queue_take_untold(event_queue *events);

#endif
