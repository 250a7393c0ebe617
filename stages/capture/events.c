#include "stages/capture/events.h"

#include "platform/inline.h"

#include <stdarg.h>
#include <stdio.h>

void source_events_add(source_events *events, const char *kind, const char *format, ...) {
    run_event forgotten;
    if (events->count == COUNT_OF(events->waiting))
        source_events_take(events, &forgotten);
    const size_t place = (events->first + events->count++) % SOURCE_EVENTS;
    events->waiting[place] = (run_event){.kind = kind, .message = events->messages[place]};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(events->messages[place], EVENT_MESSAGE_BYTES, format, arguments);
    va_end(arguments);
}

bool source_events_take(source_events *events, run_event *event) {
    if (!events->count)
        return false;
    *event = events->waiting[events->first];
    events->first = (events->first + 1) % COUNT_OF(events->waiting);
    events->count--;
    return true;
}
