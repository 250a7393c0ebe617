/* What the user should hear of, kept until the reading thread collects it. */
#ifndef SACCADE_CAPTURE_EVENTS_H
#define SACCADE_CAPTURE_EVENTS_H

#include "platform/base/event.h"

typedef event_batch source_events;
#define source_events_add event_batch_printf
#define source_events_take event_batch_take

#endif
