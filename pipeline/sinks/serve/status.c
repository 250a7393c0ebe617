#include "pipeline/sinks/serve/status.h"

#include "platform/base/json.h"
#include "platform/os/clock.h"

enum {
    SHOWN_EVENTS = 60,
    POINT_DECIMALS = 6
};

static void write_events(byte_buffer *text, live_state *state) {
    const uint64_t last = live_last_event(state);
    uint64_t number = last > SHOWN_EVENTS ? last - SHOWN_EVENTS : 0;
    byte_buffer event = {0};
    json_open(text, "events", '[');
    while (number < last) {
        number = live_copy_event(state, number, &event);
        if (!event.failed)
            json_verbatim(text, NULL, (const char *)event.data);
    }
    json_close(text, ']');
    bytes_free(&event);
}

void status_write(byte_buffer *text, live_state *state, int64_t started_ns) {
    source_tally tally;
    byte_buffer notes = {0};
    json_open(text, NULL, '{');
    json_date(text, "started_utc", started_ns);
    json_open(text, "sources", '[');
    for (size_t source = 0; source < live_source_count(state); source++) {
        live_copy_tally(state, source, &tally);
        json_open(text, NULL, '{');
        json_string(text, "name", tally.source.name);
        tally_write_figures(text, &tally, clock_now_ns());
        tally_write_details(text, &tally);
        if (live_last_item(state, source, LIVE_NOTES) &&
            live_copy_item(state, source, LIVE_NOTES, &notes) && !notes.failed)
            json_verbatim(text, "latest_notes", (const char *)notes.data);
        json_close(text, '}');
    }
    json_close(text, ']');
    bytes_free(&notes);
    write_events(text, state);
    bytes_append_text(text, "}\n");
}

static void write_region(byte_buffer *text, const char *kind, const char *name,
                         const float points[][2], int count) {
    json_open(text, NULL, '{');
    json_string(text, "kind", kind);
    json_string(text, "name", name);
    json_open(text, "points", '[');
    for (int index = 0; index < count; index++) {
        json_open(text, NULL, '[');
        json_number(text, NULL, points[index][0], POINT_DECIMALS);
        json_number(text, NULL, points[index][1], POINT_DECIMALS);
        json_close(text, ']');
    }
    json_close(text, ']');
    json_close(text, '}');
}

void status_write_regions(byte_buffer *text, const live_state *state) {
    json_open(text, NULL, '{');
    for (size_t source = 0; source < live_source_count(state); source++) {
        const saccade_settings *settings = live_source(state, source).settings;
        json_open(text, live_source(state, source).name, '[');
        for (int index = 0; index < settings->zones.count; index++) {
            const named_zone *zone = &settings->zones.zones[index];
            write_region(text, "zone", zone->name, zone->shape.corners, zone->shape.count);
        }
        for (int index = 0; index < settings->ignored.count; index++) {
            const polygon *shape = &settings->ignored.shapes[index];
            write_region(text, "ignore", "", shape->corners, shape->count);
        }
        for (int index = 0; index < settings->lines.count; index++) {
            const named_line *line = &settings->lines.lines[index];
            write_region(text, "line", line->name, line->ends, 2);
        }
        json_close(text, ']');
    }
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
        json_bool(text, tally.source.name, healthy);
        all_healthy &= healthy;
    }
    json_close(text, '}');
    json_bool(text, "healthy", all_healthy);
    bytes_append_text(text, "}\n");
    return all_healthy;
}
