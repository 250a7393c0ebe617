#include "pipeline/sinks/live/live_state.h"

#include "platform/os/clock.h"
#include "platform/os/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct {
    monitor guard; /* its own, so that the detector never waits for a picture's copy */
    byte_buffer bytes;
    _Atomic uint64_t number;
    atomic_bool is_wanted;
} latest_item;

struct live_state {
    monitor guard;
    int news_descriptor;
    atomic_size_t picture_limit;
    board_telemetry telemetry;
    bool has_telemetry;
    byte_buffer events[LIVE_KEPT_EVENTS]; /* a ring, by number */
    _Atomic uint64_t last_event;
    size_t source_count;
    struct {
        source_tally tally;
        latest_item items[LIVE_ITEM_COUNT];
    } sources[];
};

live_state *live_state_create(const source_identity *sources, size_t count) {
    live_state *state = calloc(1, sizeof *state + count * sizeof *state->sources);
    if (!state || (state->news_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0) {
        free(state);
        return NULL;
    }
    monitor_init(&state->guard);
    state->source_count = count;
    for (size_t source = 0; source < count; source++) {
        state->sources[source].tally.source = sources[source];
        for (live_item item = 0; item < LIVE_ITEM_COUNT; item++)
            monitor_init(&state->sources[source].items[item].guard);
    }
    return state;
}

void live_state_free(live_state *state) {
    if (!state)
        return;
    for (size_t index = 0; index < LIVE_KEPT_EVENTS; index++)
        bytes_free(&state->events[index]);
    for (size_t source = 0; source < state->source_count; source++)
        for (live_item item = 0; item < LIVE_ITEM_COUNT; item++) {
            bytes_free(&state->sources[source].items[item].bytes);
            monitor_destroy(&state->sources[source].items[item].guard);
        }
    monitor_destroy(&state->guard);
    close(state->news_descriptor);
    free(state);
}

int live_news_descriptor(const live_state *state) {
    return state->news_descriptor;
}

size_t live_source_count(const live_state *state) {
    return state->source_count;
}

source_identity live_source(const live_state *state, size_t source) {
    return state->sources[source].tally.source;
}

size_t live_find_source(const live_state *state, const char *name) {
    size_t source = name ? 0 : state->source_count;
    while (source < state->source_count && strcmp(live_source(state, source).name, name) != 0)
        source++;
    return source;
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

void live_count_visit(live_state *state, size_t source, saccade_visit_event event) {
    monitor_enter(&state->guard);
    source_tally *tally = &state->sources[source].tally;
    ++*(event == SACCADE_VISIT_ARRIVED ? &tally->arrivals : &tally->departures);
    monitor_leave(&state->guard);
}

void live_copy_tally(live_state *state, size_t source, source_tally *copy) {
    monitor_enter(&state->guard);
    *copy = state->sources[source].tally;
    monitor_leave(&state->guard);
}

bool live_copy_telemetry(live_state *state, board_telemetry *copy) {
    monitor_enter(&state->guard);
    const bool has_telemetry = state->has_telemetry;
    *copy = state->telemetry;
    monitor_leave(&state->guard);
    return has_telemetry;
}

void live_add_event(live_state *state, const char *json) {
    monitor_enter(&state->guard);
    byte_buffer *kept = &state->events[++state->last_event % LIVE_KEPT_EVENTS];
    bytes_clear(kept);
    bytes_append_text(kept, json);
    monitor_leave(&state->guard);
    eventfd_write(state->news_descriptor, 1);
}

uint64_t live_last_event(live_state *state) {
    return state->last_event;
}

static void copy_bytes(byte_buffer *copy, const byte_buffer *kept) {
    bytes_clear(copy);
    bytes_append(copy, kept->data, kept->size);
    copy->failed |= kept->failed;
}

uint64_t live_copy_event(live_state *state, uint64_t after, byte_buffer *json) {
    uint64_t number = 0;
    monitor_enter(&state->guard);
    const uint64_t last = state->last_event;
    if (after < last) {
        number = last - after <= LIVE_KEPT_EVENTS ? after + 1 : last - LIVE_KEPT_EVENTS + 1;
        copy_bytes(json, &state->events[number % LIVE_KEPT_EVENTS]);
    }
    monitor_leave(&state->guard);
    return number;
}

bool live_await_item(live_state *state, size_t source, live_item item, uint64_t after) {
    latest_item *latest = &state->sources[source].items[item];
    monitor_enter(&latest->guard);
    const bool is_there = latest->number > after;
    if (!is_there)
        latest->is_wanted = true;
    monitor_leave(&latest->guard);
    return is_there;
}

bool live_wants_item(live_state *state, size_t source, live_item item) {
    return state->sources[source].items[item].is_wanted;
}

void live_put_item(live_state *state, size_t source, live_item item, byte_buffer *bytes) {
    latest_item *latest = &state->sources[source].items[item];
    monitor_enter(&latest->guard);
    const byte_buffer earlier = latest->bytes;
    latest->bytes = *bytes;
    *bytes = earlier;
    latest->number++;
    latest->is_wanted = false;
    monitor_leave(&latest->guard);
    eventfd_write(state->news_descriptor, 1);
}

uint64_t live_last_item(live_state *state, size_t source, live_item item) {
    return state->sources[source].items[item].number;
}

uint64_t live_copy_item(live_state *state, size_t source, live_item item, byte_buffer *bytes) {
    latest_item *latest = &state->sources[source].items[item];
    monitor_enter(&latest->guard);
    const uint64_t number = latest->number;
    copy_bytes(bytes, &latest->bytes);
    monitor_leave(&latest->guard);
    return number;
}

void live_limit_pictures(live_state *state, size_t bytes) {
    state->picture_limit = bytes;
}

size_t live_picture_limit(live_state *state) {
    return state->picture_limit;
}
