#include "stages/capture/camera/events.h"

#include "platform/inline.h"

#include <stdarg.h>
#include <stdio.h>

void camera_events_add(camera_events *events, const char *kind, const char *format, ...) {
    run_event forgotten;
    if (events->count == COUNT_OF(events->waiting))
        camera_events_take(events, &forgotten);
    const size_t place = (events->first + events->count++) % CAMERA_EVENTS;
    events->waiting[place] = (run_event){.kind = kind, .message = events->messages[place]};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(events->messages[place], EVENT_MESSAGE_BYTES, format, arguments);
    va_end(arguments);
}

bool camera_events_take(camera_events *events, run_event *event) {
    if (!events->count)
        return false;
    *event = events->waiting[events->first];
    events->first = (events->first + 1) % COUNT_OF(events->waiting);
    events->count--;
    return true;
}
