/* What the user should hear of, kept until the reading thread collects it. */
#ifndef SACCADE_CAPTURE_EVENTS_H
#define SACCADE_CAPTURE_EVENTS_H

#include "stages/capture/source.h"

enum {
    SOURCE_EVENTS = 16
};

/* All zeros is empty. */
typedef struct {
    run_event waiting[SOURCE_EVENTS];
    char messages[SOURCE_EVENTS][EVENT_MESSAGE_BYTES];
    size_t first, count;
} source_events;

/* When full, it forgets the oldest. */
void source_events_add(source_events *events, const char *kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool source_events_take(source_events *events, run_event *event);

#endif
