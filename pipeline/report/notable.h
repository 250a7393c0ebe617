/* The few frames and events that a report names one by one. All zeros is empty. */
#ifndef SACCADE_REPORT_NOTABLE_H
#define SACCADE_REPORT_NOTABLE_H

#include "stages/output/frame_log.h"

enum {
    NOTABLE_FRAMES = 10,
    NOTABLE_EVENTS = 32,
    EVENT_KINDS = 16,
    KEPT_TEXT_BYTES = 512,
    KEPT_NAME_BYTES = 100
};

typedef struct {
    uint64_t frame;
    saccade_outcome status;
    saccade_cause cause;
    int64_t capture_ns, latency_ns, preempted_ns;
    int64_t stage_ns[SACCADE_STAGE_COUNT];
    char file[KEPT_TEXT_BYTES], detail[KEPT_TEXT_BYTES];
} notable_frame;

typedef struct {
    int count;
    notable_frame frames[NOTABLE_FRAMES];
} frame_list;

typedef struct {
    char kind[KEPT_NAME_BYTES];
    uint64_t times, frames;
} event_total;

typedef struct {
    uint64_t frame, count;
    char kind[KEPT_NAME_BYTES], message[KEPT_TEXT_BYTES];
} notable_event;

typedef struct {
    uint64_t total;
    int kind_count, kept_count;
    event_total kinds[EVENT_KINDS];
    notable_event kept[NOTABLE_EVENTS];
} event_list;

/* Keeps the slowest frames, slowest first; of equals, the earliest. */
void notable_add_slow(frame_list *list, const saccade_result *result);

/* Keeps the first frames that it is given. */
void notable_add_first(frame_list *list, const saccade_result *result);

void notable_add_event(event_list *list, uint64_t frame, const run_event *event);

/* Copies `text`, or NULL, as the log would hold it, and ends it with "..." if it is too long. */
void notable_copy_text(char *copy, size_t capacity, const char *text);

#endif
