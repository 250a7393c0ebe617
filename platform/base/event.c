#include "platform/base/event.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void event_batch_add(event_batch *batch, run_event added) {
    if (added.message && batch->count < MAX_EVENT_MESSAGES) {
        snprintf(batch->messages[batch->count], EVENT_MESSAGE_BYTES, "%s", added.message);
        added.message = batch->messages[batch->count];
        batch->events[batch->count++] = added;
        return;
    }
    if (added.message) {
        const bool decides_verdict =
            strcmp(added.kind, "unaccounted") == 0 || strcmp(added.kind, "clock_untrusted") == 0;
        added = (run_event){.kind = decides_verdict ? added.kind : "event_gap", .count = 1};
    }
    for (run_event *event = batch->events; event < batch->events + batch->count; event++)
        if (!event->message && strcmp(event->kind, added.kind) == 0) {
            event->count += added.count;
            return;
        }
    if (batch->count < MAX_EVENTS)
        batch->events[batch->count++] = added;
}

void event_batch_add_all(event_batch *batch, const event_batch *added) {
    for (size_t index = 0; index < added->count; index++)
        event_batch_add(batch, added->events[index]);
}

void event_batch_printf(event_batch *batch, const char *kind, const char *format, ...) {
    char message[EVENT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    event_batch_add(batch, (run_event){.kind = kind, .message = message});
}

bool event_batch_take(event_batch *batch, run_event *event) {
    const size_t count = batch->count;
    if (!count)
        return false;
    *event = batch->events[0];
    if (event->message)
        memcpy(batch->taken, event->message, sizeof batch->taken);
    else
        snprintf(batch->taken, sizeof batch->taken,
                 "%" PRIu64 " more events came than could be kept", event->count);
    event->message = batch->taken;
    batch->count = 0;
    for (size_t index = 1; index < count; index++)
        event_batch_add(batch, batch->events[index]);
    return true;
}
