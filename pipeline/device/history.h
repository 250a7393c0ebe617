/* Whom the device worked for lately, so that a miss can name the source that it waited for. */
#ifndef SACCADE_DEVICE_HISTORY_H
#define SACCADE_DEVICE_HISTORY_H

#include <stddef.h>
#include <stdint.h>

enum {
    REMEMBERED_TURNS = 1024
};

typedef struct {
    int lane;
    int64_t from_ns, to_ns;
    int64_t preempted_ns; /* in which the thread that did the work had no CPU */
} device_turn;

/* All zeros is empty. */
typedef struct {
    device_turn turns[REMEMBERED_TURNS];
    size_t count;
} device_history;

/* How a stretch of time was spent, as one lane sees it. */
typedef struct {
    int64_t own_ns, others_ns;
    int64_t preempted_ns; /* in the others' turns, and no part of `others_ns` */
    int busiest_other;    /* of no meaning while `others_ns` is 0 */
} device_usage;

/* In the order of time, with no overlap. */
void history_add(device_history *history, device_turn turn);

/* `unfinished` is a turn that still lasts, or an empty one. */
device_usage history_usage(const device_history *history, device_turn unfinished,
                           device_turn asked);

#endif
