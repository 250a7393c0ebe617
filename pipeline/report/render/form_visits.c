/* The summary of events files, in each form. */
#include "pipeline/report/visit_history.h"

#include "platform/json.h"

#include <string.h>

enum {
    HISTORY_VERSION = 1,
    IN = 0,
    OUT = 1
};

typedef struct {
    char text[32];
} local_time;

static local_time local_time_of(const char *utc) {
    local_time shown = {""};
    struct tm local;
    if (history_local_time(utc, &local) && !strftime(shown.text, sizeof shown.text, "%T", &local))
        shown.text[0] = 0;
    return shown;
}

static local_time time_zone(void) {
    local_time zone = {""};
    strftime(zone.text, sizeof zone.text, "%Z",
             localtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    return zone;
}

/* Either event of a visit shows it, so one that lost the other still counts. */
static uint32_t count_in_hour(const history_row *row, int hour, int direction) {
    const uint32_t *counts = row->counts[hour];
    return row->line[0] ? counts[direction] : counts[counts[OUT] > counts[IN]];
}

static uint64_t count_in_day(const history_row *row, int direction) {
    uint64_t total = 0;
    for (int hour = 0; hour < HISTORY_HOURS; hour++)
        total += count_in_hour(row, hour, direction);
    return total;
}

static void json_hours(byte_buffer *text, const char *key, const char *hours_key,
                       const history_row *row, int direction) {
    json_count(text, key, count_in_day(row, direction));
    json_open(text, hours_key, '[');
    for (int hour = 0; hour < HISTORY_HOURS; hour++)
        json_count(text, NULL, count_in_hour(row, hour, direction));
    json_close(text, ']');
}

/* Returns the first row of another source or day. */
static size_t json_source(byte_buffer *text, const visit_history *history, size_t index) {
    static const history_row NO_VISITS;
    const history_row *first = history->rows[index];
    json_new_line(text, 2);
    json_open(text, NULL, '{');
    json_string(text, "source", first->source);
    json_hours(text, "visits", "visits_by_hour", first->line[0] ? &NO_VISITS : first, IN);
    json_open(text, "lines", '[');
    for (index += !first->line[0]; index < history->row_count; index++) {
        const history_row *row = history->rows[index];
        if (strcmp(row->day, first->day) != 0 || strcmp(row->source, first->source) != 0)
            break;
        json_open(text, NULL, '{');
        json_string(text, "line", row->line);
        json_hours(text, "in", "in_by_hour", row, IN);
        json_hours(text, "out", "out_by_hour", row, OUT);
        json_close(text, '}');
    }
    bytes_append_text(text, "]}");
    return index;
}

static void json_day(byte_buffer *text, const char *key, const char *day) {
    if (*day)
        json_string(text, key, day);
    else
        json_null(text, key);
}

void json_visit_history(byte_buffer *text, const char *key, const visit_history *history) {
    json_open(text, key, '{');
    json_count(text, "version", HISTORY_VERSION);
    json_string(text, "kind", "visits");
    json_string(text, "time_zone", time_zone().text);
    json_day(text, "day", history->day);
    json_day(text, "previous_day", history->previous_day);
    json_day(text, "next_day", history->next_day);
    json_count(text, "events", history->events);
    json_count(text, "damaged_lines", history->damaged_lines);
    json_open(text, "days", '[');
    for (size_t index = 0; index < history->row_count;) {
        const char *day = history->rows[index]->day;
        json_new_line(text, 1);
        json_open(text, NULL, '{');
        json_string(text, "day", day);
        json_open(text, "sources", '[');
        while (index < history->row_count && strcmp(history->rows[index]->day, day) == 0)
            index = json_source(text, history, index);
        bytes_append_text(text, "]}");
    }
    json_close(text, ']');
    json_open(text, "visits", '[');
    for (size_t index = 0; index < history->visit_count; index++) {
        const history_visit *visit = &history->visits[index];
        json_new_line(text, 1);
        json_open(text, NULL, '{');
        json_string(text, "source", visit->source);
        json_count(text, "id", visit->id);
        json_string(text, "arrived_utc", visit->arrived_utc);
        json_string(text, "arrived_local", local_time_of(visit->arrived_utc).text);
        json_bool(text, "has_crop", visit->crop);
        json_verbatim(text, "event", visit->json);
        json_close(text, '}');
    }
    bytes_append_text(text, "]}");
}
