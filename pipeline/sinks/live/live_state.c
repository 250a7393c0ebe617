#include "pipeline/sinks/live/live_state.h"

#include "platform/clock.h"
#include "platform/thread.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct {
    source_tally tally;
    byte_buffer picture;
    uint64_t picture_number;
    atomic_bool picture_wanted;
} live_source;

struct live_state {
    monitor guard;
    monitor picture_guard; /* apart, so that the detector never waits for a picture's copy */
    int news_descriptor;
    frame_telemetry telemetry;
    bool has_telemetry;
    byte_buffer visit_events[LIVE_KEPT_VISIT_EVENTS]; /* a ring, by number */
    uint64_t last_visit_event;
    size_t source_count;
    live_source sources[];
};

live_state *live_state_create(const char *const *names, size_t count) {
    live_state *state = calloc(1, sizeof *state + count * sizeof *state->sources);
    if (!state || (state->news_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0) {
        free(state);
        return NULL;
    }
    monitor_init(&state->guard);
    monitor_init(&state->picture_guard);
    state->source_count = count;
    for (size_t source = 0; source < count; source++) {
        source_tally *tally = &state->sources[source].tally;
        snprintf(tally->name, sizeof tally->name, "%s", names[source]);
    }
    return state;
}

void live_state_free(live_state *state) {
    if (!state)
        return;
    for (size_t index = 0; index < LIVE_KEPT_VISIT_EVENTS; index++)
        bytes_free(&state->visit_events[index]);
    for (size_t source = 0; source < state->source_count; source++)
        bytes_free(&state->sources[source].picture);
    monitor_destroy(&state->guard);
    monitor_destroy(&state->picture_guard);
    close(state->news_descriptor);
    free(state);
}

int live_news_descriptor(const live_state *state) {
    return state->news_descriptor;
}

size_t live_source_count(const live_state *state) {
    return state->source_count;
}

const char *live_source_name(const live_state *state, size_t source) {
    return state->sources[source].tally.name;
}

void live_add_frame(live_state *state, size_t source, const frame_record *record) {
    const int64_t now_ns = clock_now_ns();
    monitor_enter(&state->guard);
    tally_add(&state->sources[source].tally, record, now_ns);
    if (record->telemetry) {
        state->telemetry = *record->telemetry;
        state->has_telemetry = true;
    }
    monitor_leave(&state->guard);
}

void live_copy_tally(live_state *state, size_t source, source_tally *copy) {
    monitor_enter(&state->guard);
    *copy = state->sources[source].tally;
    monitor_leave(&state->guard);
}

bool live_copy_telemetry(live_state *state, frame_telemetry *copy) {
    monitor_enter(&state->guard);
    const bool has_telemetry = state->has_telemetry;
    *copy = state->telemetry;
    monitor_leave(&state->guard);
    return has_telemetry;
}

void live_add_visit_event(live_state *state, size_t source, bool arrived, const char *json) {
    monitor_enter(&state->guard);
    source_tally *tally = &state->sources[source].tally;
    tally->arrivals += arrived;
    tally->departures += !arrived;
    byte_buffer *kept = &state->visit_events[++state->last_visit_event % LIVE_KEPT_VISIT_EVENTS];
    bytes_clear(kept);
    bytes_append_text(kept, json);
    monitor_leave(&state->guard);
    eventfd_write(state->news_descriptor, 1);
}

uint64_t live_last_visit_event(live_state *state) {
    monitor_enter(&state->guard);
    const uint64_t number = state->last_visit_event;
    monitor_leave(&state->guard);
    return number;
}

static void copy_bytes(byte_buffer *copy, const byte_buffer *kept) {
    bytes_clear(copy);
    bytes_append(copy, kept->data, kept->size);
    copy->failed |= kept->failed;
}

uint64_t live_copy_visit_event(live_state *state, uint64_t after, byte_buffer *json) {
    uint64_t number = 0;
    monitor_enter(&state->guard);
    const uint64_t last = state->last_visit_event;
    if (after < last) {
        const bool next_is_kept = last - after <= LIVE_KEPT_VISIT_EVENTS;
        number = (next_is_kept ? after : last - LIVE_KEPT_VISIT_EVENTS) + 1;
        copy_bytes(json, &state->visit_events[number % LIVE_KEPT_VISIT_EVENTS]);
    }
    monitor_leave(&state->guard);
    return number;
}

bool live_await_picture(live_state *state, size_t source, uint64_t after) {
    live_source *watched = &state->sources[source];
    monitor_enter(&state->picture_guard);
    const bool has_newer = watched->picture_number > after;
    if (!has_newer)
        watched->picture_wanted = true;
    monitor_leave(&state->picture_guard);
    return has_newer;
}

bool live_wants_picture(live_state *state, size_t source) {
    return state->sources[source].picture_wanted;
}

void live_put_picture(live_state *state, size_t source, byte_buffer *jpeg) {
    live_source *watched = &state->sources[source];
    monitor_enter(&state->picture_guard);
    const byte_buffer earlier = watched->picture;
    watched->picture = *jpeg;
    *jpeg = earlier;
    watched->picture_number++;
    watched->picture_wanted = false;
    monitor_leave(&state->picture_guard);
    eventfd_write(state->news_descriptor, 1);
}

uint64_t live_last_picture(live_state *state, size_t source) {
    monitor_enter(&state->picture_guard);
    const uint64_t number = state->sources[source].picture_number;
    monitor_leave(&state->picture_guard);
    return number;
}

uint64_t live_copy_picture(live_state *state, size_t source, byte_buffer *jpeg) {
    monitor_enter(&state->picture_guard);
    const uint64_t number = state->sources[source].picture_number;
    copy_bytes(jpeg, &state->sources[source].picture);
    monitor_leave(&state->picture_guard);
    return number;
}
