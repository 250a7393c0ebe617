/* A run's events: totals by kind, and the first few whole. All zeros is empty. */
#ifndef SACCADE_REPORT_EVENT_LIST_H
#define SACCADE_REPORT_EVENT_LIST_H

#include "pipeline/report/user_text.h"
#include "platform/event.h"

enum {
    KEPT_EVENTS = 32,
    EVENT_KINDS = 16
};

typedef struct {
    char kind[KEPT_NAME_BYTES];
    uint64_t times, frames;
} event_total;

typedef struct {
    uint64_t frame, count;
    char kind[KEPT_NAME_BYTES], message[KEPT_TEXT_BYTES];
} kept_event;

typedef struct {
    uint64_t total;
    int kind_count, kept_count;
    event_total kinds[EVENT_KINDS];
    kept_event kept[KEPT_EVENTS];
} event_list;

void event_list_add(event_list *list, uint64_t frame, const run_event *event);

/* All zeros for a kind that never occurred. */
const event_total *event_list_total(const event_list *list, const char *kind);

#endif
