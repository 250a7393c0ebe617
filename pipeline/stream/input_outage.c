#include "pipeline/stream/input_outage.h"

#include "platform/os/clock.h"

#include <stdio.h>

/* Also the time that a frame which is on its way gets before it is given up. */
static const int64_t LOOK_EVERY_NS = 250 * NS_PER_MS;
/* A network's hiccup is over by then, and its frames still come. */
static const int64_t LEAST_SILENCE_NS = 3 * NS_PER_S;

enum {
    SILENT_PERIODS = 4
};

static bool is_out(const frame_input *input) {
    const int64_t period_ns = timetable_usual_period_ns(&input->times);
    return input->outage.is_away ||
           (period_ns &&
            input->outage.silent_ns > later_ns(LEAST_SILENCE_NS, SILENT_PERIODS * period_ns));
}

static void count_lost(frame_input *input) {
    outage_watch *watch = &input->outage;
    const missed_frames lost = timetable_give_up(&input->times, clock_now_ns() - LOOK_EVERY_NS);
    if (!lost.count)
        return;
    if (!watch->is_away && !watch->counted) {
        char message[EVENT_MESSAGE_BYTES];
        snprintf(message, sizeof message, "%.300s has given no frame for %.0f s",
                 input->settings->source, (double)watch->silent_ns / NS_PER_S);
        event_queue_add(input->events, "outage", 0, message);
    }
    watch->counted += lost.count;
    input_add_missed(input, &lost);
    if (timetable_is_over(&input->times))
        input_end_reads_at(input, 1);
}

/* Silence is counted in looks, since time for which the process was stopped is not the source's. */
static void *watch_until_ended(void *argument) {
    frame_input *input = argument;
    outage_watch *watch = &input->outage;
    while (!input->stopping) {
        event_fd_wait(&watch->wakeup, clock_now_ns() + LOOK_EVERY_NS);
        monitor_enter(&watch->guard);
        watch->silent_ns += watch->is_reading ? LOOK_EVERY_NS : 0;
        if (watch->is_reading && !input->stopping && is_out(input))
            count_lost(input);
        monitor_leave(&watch->guard);
    }
    return NULL;
}

saccade_status input_watch_for_outages(frame_input *input, saccade_error *error) {
    return thread_start(&input->outage.watcher, "saccade-outage", watch_until_ended, input, error);
}

saccade_status input_read_watched(frame_input *input, source_frame *picture, saccade_error *error) {
    outage_watch *watch = &input->outage;
    monitor_enter(&watch->guard);
    watch->is_reading = input->began;
    watch->silent_ns = 0;
    monitor_leave(&watch->guard);
    const saccade_status status = source_read(input->source, picture, error);
    monitor_enter(&watch->guard);
    watch->is_reading = false;
    monitor_leave(&watch->guard);
    return status;
}

bool input_has_given_up(const frame_input *input, const source_frame *picture) {
    return input->outage.counted && picture->dequeued_ns != SACCADE_NOT_MEASURED &&
           picture->time_ns != SACCADE_NOT_MEASURED &&
           picture->time_ns <= input->times.last_release_ns;
}

void input_follow_outage(frame_input *input, source_frame *picture, bool was_read) {
    outage_watch *watch = &input->outage;
    const source_facts *facts = source_describe(input->source);
    if (input->read_met_outage && facts->live) {
        timetable_follow_rate(&input->times, input->settings, facts);
        /* A source that was away cannot tell what it missed. */
        if (input->times.next_frame && picture->time_ns != SACCADE_NOT_MEASURED)
            picture->lost_before = timetable_count_due(&input->times, picture->time_ns);
    } else {
        picture->lost_before -=
            watch->counted < picture->lost_before ? watch->counted : picture->lost_before;
    }
    watch->counted = 0;
    watch->is_away = !was_read && input->read_met_outage;
}
