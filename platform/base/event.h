/* Something that happened beside the frames, such as an outage or a loss in an output. */
#ifndef SACCADE_PLATFORM_EVENT_H
#define SACCADE_PLATFORM_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    EVENT_MESSAGE_BYTES = 400,
    MAX_EVENT_MESSAGES = 12,
    MAX_EVENTS = 24 /* so that messages never crowd out a count of losses */
};

typedef struct {
    const char *kind;    /* "outage", "log_gap", "notice", ...; docs/formats.md lists them */
    uint64_t count;      /* how many frames it concerns, or 0 */
    const char *message; /* or NULL; it belongs to whoever gave the event */
} run_event;

/* Events with their own copies of the messages. All zeros is empty; do not copy it by assignment.
 */
typedef struct {
    size_t count;
    run_event events[MAX_EVENTS];
    char messages[MAX_EVENT_MESSAGES][EVENT_MESSAGE_BYTES], taken[EVENT_MESSAGE_BYTES];
} event_batch;

/* `kind` is a literal. Events with no message add up by kind. One whose message finds no room is
 * counted as an "event_gap", or under its own kind if a verdict depends on it. */
void event_batch_add(event_batch *batch, run_event added);
void event_batch_add_all(event_batch *batch, const event_batch *added);
void event_batch_printf(event_batch *batch, const char *kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Takes the oldest, which always has a message. That lasts until the next call. */
bool event_batch_take(event_batch *batch, run_event *event);

#endif
