#include "pipeline/sinks/serve/status.h"

#include "platform/clock.h"
#include "platform/json.h"

enum {
    SHOWN_VISIT_EVENTS = 60
};

static void write_visit_events(byte_buffer *text, live_state *state) {
    const uint64_t last = live_last_visit_event(state);
    uint64_t number = last > SHOWN_VISIT_EVENTS ? last - SHOWN_VISIT_EVENTS : 0;
    byte_buffer event = {0};
    json_open(text, "events", '[');
    while (number < last) {
        number = live_copy_visit_event(state, number, &event);
        if (!event.failed)
            json_verbatim(text, NULL, (const char *)event.data);
    }
    json_close(text, ']');
    bytes_free(&event);
}

void status_write(byte_buffer *text, live_state *state) {
    source_tally tally;
    json_open(text, NULL, '{');
    json_open(text, "sources", '[');
    for (size_t source = 0; source < live_source_count(state); source++) {
        live_copy_tally(state, source, &tally);
        json_open(text, NULL, '{');
        json_string(text, "name", tally.name);
        tally_write_figures(text, &tally, clock_now_ns());
        tally_write_history(text, "history_us", &tally);
        json_close(text, '}');
    }
    json_close(text, ']');
    write_visit_events(text, state);
    bytes_append_text(text, "}\n");
}

bool status_write_health(byte_buffer *text, live_state *state) {
    source_tally tally;
    bool all_healthy = true;
    json_open(text, NULL, '{');
    json_open(text, "sources", '{');
    for (size_t source = 0; source < live_source_count(state); source++) {
        live_copy_tally(state, source, &tally);
        const bool healthy = tally_is_healthy(&tally, clock_now_ns());
        json_bool(text, tally.name, healthy);
        all_healthy &= healthy;
    }
    json_close(text, '}');
    json_bool(text, "healthy", all_healthy);
    bytes_append_text(text, "}\n");
    return all_healthy;
}
