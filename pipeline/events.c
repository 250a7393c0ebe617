#include "pipeline/events.h"

#include <inttypes.h>
#include <stdio.h>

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
    event_batch_add(&events->untold, (run_event){.kind = "notice", .message = message});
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
    run_event notice = {0};
    monitor_enter(&events->guard);
    event_batch_take(&events->untold, &notice);
    monitor_leave(&events->guard);
    return notice.message;
}
