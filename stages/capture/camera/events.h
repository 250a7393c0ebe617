/* What the user should hear of, kept until the reading thread collects it. */
#ifndef SACCADE_CAMERA_EVENTS_H
#define SACCADE_CAMERA_EVENTS_H

#include "stages/capture/source.h"

enum {
    CAMERA_EVENTS = 16
};

/* All zeros is empty. */
typedef struct {
    run_event waiting[CAMERA_EVENTS];
    char messages[CAMERA_EVENTS][EVENT_MESSAGE_BYTES];
    size_t first, count;
} camera_events;

/* When full, it forgets the oldest. */
void camera_events_add(camera_events *events, const char *kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool camera_events_take(camera_events *events, run_event *event);

#endif
