/* The summary of events files, in each form. */
#include "pipeline/report/render/sections.h"

#include "pipeline/report/render/plot.h"
#include "platform/base/json.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    HISTORY_VERSION = 1,
    IN = 0,
    OUT = 1,
    VISITS = 2,
    HOURS_PER_TICK = 3
};

typedef struct {
    char text[32];
} local_time;

static local_time local_time_of(const char *utc, bool with_day) {
    local_time shown = {""};
    struct tm local;
    if (history_local_time(utc, &local) &&
        !strftime(shown.text, sizeof shown.text, with_day ? "%F %T" : "%T", &local))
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
        json_string(text, "arrived_local", local_time_of(visit->arrived_utc, false).text);
        json_bool(text, "has_crop", visit->crop);
        json_verbatim(text, "event", visit->json);
        json_close(text, '}');
    }
    bytes_append_text(text, "]}");
}

/* Crossings in and out, and visits, over every day and source; the last hour is their sum. */
typedef struct {
    uint64_t counts[HISTORY_HOURS + 1][VISITS + 1];
    size_t days;
} hour_totals;

static hour_totals total_by_hour(const visit_history *history) {
    hour_totals totals = {0};
    for (size_t index = 0; index < history->row_count; index++) {
        const history_row *row = history->rows[index];
        totals.days += !index || strcmp(row->day, history->rows[index - 1]->day) != 0;
        for (int hour = 0; hour < HISTORY_HOURS; hour++) {
            for (int direction = IN; direction <= (row->line[0] ? OUT : IN); direction++) {
                const int column = row->line[0] ? direction : VISITS;
                totals.counts[hour][column] += count_in_hour(row, hour, direction);
                totals.counts[HISTORY_HOURS][column] += count_in_hour(row, hour, direction);
            }
        }
    }
    return totals;
}

static quantity axis_count(double value) {
    return value == floor(value) ? count_text((uint64_t)value) : (quantity){""};
}

static void draw_hours(byte_buffer *text, const hour_totals *totals, bool has_lines) {
    static const char *const CLASSES[] = {
        [IN] = "solid late", [OUT] = "solid dropped", [VISITS] = "solid result"};
    plot area = {
        .text = text, .height_px = 160, .high = 1, .has_x_labels = true, .label = axis_count};
    for (int hour = 0; hour < HISTORY_HOURS; hour++)
        for (int column = IN; column <= VISITS; column++)
            area.high = fmax(area.high, (double)totals->counts[hour][column]);
    bytes_append_text(text, "<figure>\n");
    plot_begin(&area, "people");
    const int bars = has_lines ? 3 : 1;
    const double width = 0.8 / HISTORY_HOURS / bars;
    for (int hour = 0; hour < HISTORY_HOURS; hour++) {
        char label[16];
        snprintf(label, sizeof label, "%02d:00", hour);
        if (hour % HOURS_PER_TICK == 0)
            plot_x_tick(&area, (double)hour / HISTORY_HOURS, label, "");
        for (int bar = 0; bar < bars; bar++) {
            const int column = (VISITS + bar) % 3;
            const double left = (hour + 0.1) / HISTORY_HOURS + bar * width;
            if (totals->counts[hour][column])
                plot_box(&area, CLASSES[column], left, left + width, 0,
                         (double)totals->counts[hour][column]);
        }
    }
    plot_end(&area);
    bytes_printf(text, "<figcaption><b class=result>visits</b> %s</figcaption></figure>\n",
                 has_lines ? "<b class=late>in</b> <b class=dropped>out</b>" : "");
}

static void write_hours(page *out, const hour_totals *totals, bool has_lines) {
    page_heading(out, totals->days > 1 ? "By hour, over all days" : "By hour");
    if (out->is_html)
        draw_hours(out->text, totals, has_lines);
    page_begin_table(out, has_lines ? "lrrr" : "lr", "from|visits|in|out");
    for (int hour = 0; hour < HISTORY_HOURS; hour++) {
        const uint64_t *counts = totals->counts[hour];
        if (!counts[VISITS] && !counts[IN] && !counts[OUT])
            continue;
        page_cell(out, "%02d:00", hour);
        page_cells(out, count_text(counts[VISITS]).text,
                   has_lines ? count_text(counts[IN]).text : NULL, count_text(counts[OUT]).text);
    }
    page_end_table(out);
}

static void write_days(page *out, const visit_history *history, bool has_lines) {
    page_heading(out, "By day and source");
    page_begin_table(out, has_lines ? "llrlrr" : "llr", "day|source|visits|line|in|out");
    for (size_t index = 0; index < history->row_count; index++) {
        const history_row *row = history->rows[index];
        const quantity in = count_text(count_in_day(row, IN)),
                       leaving = count_text(count_in_day(row, OUT));
        if (row->line[0])
            page_cells(out, row->day, row->source, "", row->line, in.text, leaving.text);
        else
            page_cells(out, row->day, row->source, in.text, has_lines ? "" : NULL, "", "");
    }
    page_end_table(out);
}

static void write_visit(page *out, const history_visit *visit) {
    cJSON *event = cJSON_Parse(visit->json);
    const cJSON *duration = cJSON_GetObjectItemCaseSensitive(event, "duration_s");
    const cJSON *zones = cJSON_GetObjectItemCaseSensitive(event, "zones");
    const cJSON *first = zones ? zones->child : NULL;
    page_cells(
        out, local_time_of(visit->arrived_utc, true).text, visit->source,
        count_text(visit->id).text,
        elapsed_text(cJSON_IsNumber(duration) ? 1e9 * fmin(duration->valuedouble, 1e9) : NAN).text);
    for (const cJSON *zone = first; zone && cJSON_IsString(zone); zone = zone->next)
        page_write(out, "%s%s", zone == first ? "" : ", ", zone->valuestring);
    page_end_cell(out);
    cJSON_Delete(event);
}

void section_visits(page *out, const visit_history *history, bool is_summary) {
    const hour_totals totals = total_by_hour(history);
    const uint64_t *all = totals.counts[HISTORY_HOURS];
    const bool has_lines = all[IN] || all[OUT];
    page_write(out, "%s visit%s", count_text(all[VISITS]).text, all[VISITS] == 1 ? "" : "s");
    if (has_lines)
        page_write(out, ", %s in and %s out", count_text(all[IN]).text, count_text(all[OUT]).text);
    if (totals.days > 1)
        page_write(out, " from %s to %s", history->rows[0]->day,
                   history->rows[history->row_count - 1]->day);
    else if (totals.days || history->day[0])
        page_write(out, " on %s", totals.days ? history->rows[0]->day : history->day);
    page_paragraph(out, STYLE_TITLE, " (%s)", time_zone().text);
    if (history->damaged_lines)
        page_warning(out, "damaged lines were passed over: %s.",
                     count_text(history->damaged_lines).text);
    if (is_summary || !totals.days)
        return;
    write_hours(out, &totals, has_lines);
    write_days(out, history, has_lines);
    if (!history->visit_count)
        return;
    page_heading(out, "Latest visits");
    page_begin_table(out, "llrrl", "arrived|source|id|stayed|zones");
    for (size_t index = 0; index < history->visit_count; index++)
        write_visit(out, &history->visits[index]);
    page_end_table(out);
}
