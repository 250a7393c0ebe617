#include "pipeline/events.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Counts of losses must never be crowded out by messages. */
enum {
    ROOM_FOR_COUNTS = 4
};

static void add_to_count(event_batch *batch, run_event added) {
    for (run_event *event = batch->events; event < batch->events + batch->count; event++)
        if (!event->message && strcmp(event->kind, added.kind) == 0) {
            event->count += added.count;
            return;
        }
    if (batch->count < MAX_EVENTS)
        batch->events[batch->count++] = added;
}

void event_batch_add(event_batch *batch, run_event event) {
    if (!event.message) {
        add_to_count(batch, event);
    } else if (batch->count >= MAX_EVENTS - ROOM_FOR_COUNTS) {
        add_to_count(batch, (run_event){.kind = "event_gap", .count = 1});
    } else {
        snprintf(batch->messages[batch->count], EVENT_MESSAGE_BYTES, "%s", event.message);
        event.message = batch->messages[batch->count];
        batch->events[batch->count++] = event;
    }
}

void event_batch_add_all(event_batch *batch, const event_batch *added) {
    for (size_t index = 0; index < added->count; index++)
        event_batch_add(batch, added->events[index]);
}

void event_queue_init(event_queue *events) {
    monitor_init(&events->guard);
}

void event_queue_destroy(event_queue *events) {
    monitor_destroy(&events->guard);
}

void event_queue_log(event_queue *events, run_event event) {
    monitor_enter(&events->guard);
    event_batch_add(&events->unlogged, event);
    monitor_leave(&events->guard);
}

void event_queue_tell(event_queue *events, const char *message) {
    monitor_enter(&events->guard);
    if (events->untold_count < MAX_EVENTS)
        snprintf(events->untold[events->untold_count++], EVENT_MESSAGE_BYTES, "%s", message);
    monitor_leave(&events->guard);
}

void event_queue_add(event_queue *events, const char *kind, uint64_t count, const char *message) {
    event_queue_log(events, (run_event){.kind = kind, .count = count, .message = message});
    if (message)
        event_queue_tell(events, message);
}

void event_queue_tell_unlogged(event_queue *events) {
    event_batch late;
    event_queue_take_unlogged(events, &late);
    for (const run_event *event = late.events; event < late.events + late.count; event++) {
        char total[32] = "", message[EVENT_MESSAGE_BYTES];
        if (!event->message)
            snprintf(total, sizeof total, ", %" PRIu64 " in all", event->count);
        snprintf(message, sizeof message,
                 "the log and the reports lack an event that came after the last frame: %s%s",
                 event->kind, total);
        event_queue_tell(events, message);
    }
}

void event_queue_take_unlogged(event_queue *events, event_batch *taken) {
    taken->count = 0;
    monitor_enter(&events->guard);
    event_batch_add_all(taken, &events->unlogged);
    events->unlogged.count = 0;
    monitor_leave(&events->guard);
}

const char *event_queue_take_untold(event_queue *events) {
    monitor_enter(&events->guard);
    const bool any = events->untold_count > 0;
    if (any) {
        memcpy(events->told, events->untold[0], sizeof events->told);
        memmove(events->untold, events->untold + 1,
                --events->untold_count * sizeof *events->untold);
    }
    monitor_leave(&events->guard);
    return any ? events->told : NULL;
}
