#include "records.h"

#include "pipeline/report/visit_history.h"
#include "platform/base/json.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static const int64_t MARCH_1_S = 1772323200, DAY_S = 86400;
static saccade_error error;

static void add_event(byte_buffer *file, const char *kind, const char *source, uint32_t id,
                      int64_t utc_s, int64_t arrived_s) {
    json_open(file, NULL, '{');
    json_string(file, "event", kind);
    json_string(file, "source", source);
    json_count(file, "id", id);
    json_date(file, "utc", utc_s * 1000 * MS);
    if (strcmp(kind, "crossed") == 0) {
        bytes_printf(file, ",\"line\":\"gate\",\"direction\":\"%s\"}\n", id % 2 ? "in" : "out");
        return;
    }
    if (strcmp(kind, "left") == 0)
        json_date(file, "arrived_utc", arrived_s * 1000 * MS);
    bytes_append_text(file, ",\"zones\":[],\"best\":{\"utc\":\"2001-01-01T00:00:00.000Z\",\"box\":["
                            "1,2,3,4]},\"crop\":\"faces/a.jpg\"}\n");
}

static saccade_status read_bytes(const byte_buffer *file, history_query query, cJSON **json) {
    const int descriptor = memfd_create("events", 0);
    require(write(descriptor, file->data, file->size) == (ssize_t)file->size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    query.paths = (const char *[]){path};
    query.path_count = 1;
    visit_history history;
    const saccade_status status = visit_history_read(&query, &history, &error);
    byte_buffer text = {0};
    if (status == SACCADE_OK) {
        json_visit_history(&text, NULL, &history);
        assert_null(strstr((char *)text.data, "faces/"));
        require(*json = parse_strictly((char *)text.data));
    }
    bytes_free(&text);
    visit_history_free(&history);
    close(descriptor);
    return status;
}

static cJSON *summary_of(const byte_buffer *file, history_query query) {
    cJSON *json = NULL;
    assert_ok(read_bytes(file, query, &json));
    return json;
}

TEST(a_visit_belongs_to_the_local_hour_of_its_arrival) {
    byte_buffer file = {0};
    const int64_t late_s = MARCH_1_S + DAY_S - 3610; /* 23:59:50 there */
    add_event(&file, "arrived", "do{or\"", 1, late_s, 0);
    add_event(&file, "crossed", "do{or\"", 1, late_s + 20, 0);
    add_event(&file, "arrived", "yard", 1, late_s + 25, 0);
    add_event(&file, "left", "do{or\"", 1, late_s + 30, late_s);
    setenv("TZ", "CET-1", 1);
    cJSON *json = summary_of(&file, (history_query){.day = "2026-03-01", .max_visits = 5});
    assert_string_equal(string_at(json, "days.0.sources.0.source"), "do{or\"");
    assert_number(json, "days.0.sources.0.visits_by_hour.23", 1);
    assert_string_equal(string_at(json, "next_day"), "2026-03-02");
    assert_string_equal(string_at(json, "visits.0.event.event"), "left");
    assert_string_equal(string_at(json, "visits.0.arrived_local"), "23:59:50");
    assert_null(item_at(json, "visits.1"));
    cJSON_Delete(json);
    json = summary_of(&file, (history_query){.day = "latest"});
    assert_string_equal(string_at(json, "day"), "2026-03-02");
    assert_number(json, "days.0.sources.0.visits", 0);
    assert_number(json, "days.0.sources.0.lines.0.in_by_hour.0", 1);
    assert_number(json, "days.0.sources.1.visits", 1);
    cJSON_Delete(json);
    assert_int_equal(read_bytes(&file, (history_query){.day = "2026-02-30"}, &json),
                     SACCADE_ERROR_USAGE);
    setenv("TZ", "UTC0", 1);
    bytes_free(&file);
}

TEST(a_damaged_line_is_counted_and_costs_no_other) {
    byte_buffer whole = {0}, file = {0};
    add_event(&whole, "left", "door", 1, MARCH_1_S + 5, MARCH_1_S);
    size_t cuts = 0;
    for (size_t size = 1; size < whole.size - 1; size++) {
        if (whole.data[size - 1] == '}')
            continue;
        bytes_append(&file, whole.data, size);
        bytes_append_text(&file, "\n");
        add_event(&file, "arrived", "door", (uint32_t)size, MARCH_1_S + 3600, 0);
        cuts++;
    }
    bytes_append(&file, "\0\0\0\n", 4);
    bytes_append(&file, whole.data, whole.size - 30);
    bytes_append(&file, whole.data, whole.size);
    bytes_printf(&file, "%*s\n\r\n{\"event\":\"waved\"}\n", 3 << 20, "x");
    bytes_append_text(&file, "{\"best\": {\"utc\": 1}, \"event\": \"arrived\", \"id\": 9, "
                             "\"source\": \"door\", \"utc\": \"2026-03-01T01:00:00.000Z\"}\r\n");
    cJSON *json = summary_of(&file, (history_query){0});
    assert_number(json, "damaged_lines", cuts + 3);
    assert_number(json, "days.0.sources.0.visits", cuts + 1);
    cJSON_Delete(json);
    bytes_free(&file);
    bytes_free(&whole);
}

TEST(a_day_of_a_long_file_is_whole_though_the_clock_jumped) {
    enum {
        DAYS = 6,
        EVENTS = 24000
    };
    uint64_t seed = 26, visits[DAYS] = {0};
    byte_buffer file = {0};
    for (uint32_t id = 0, in_1970 = 0; id < EVENTS; id++) {
        in_1970 = in_1970 ? in_1970 - 1
                  : random_between(&seed, 0, 3000) || id > EVENTS - 400
                      ? 0
                      : (uint32_t)random_between(&seed, 1, 300);
        const int64_t since_s = DAY_S * DAYS * id / EVENTS;
        add_event(&file, "arrived", "door", id, in_1970 ? 1000 - in_1970 : MARCH_1_S + since_s, 0);
        visits[since_s / DAY_S] += !in_1970;
    }
    static const char *const NAMES[DAYS] = {"2026-03-01", NULL, "2026-03-03", NULL, NULL, "latest"};
    for (int day = 0; day < DAYS; day++) {
        if (!NAMES[day])
            continue;
        cJSON *json = summary_of(&file, (history_query){.day = NAMES[day], .max_visits = 7});
        assert_number(json, "days.0.sources.0.visits", visits[day]);
        assert_number(json, "damaged_lines", 0);
        assert_int_equal(cJSON_GetArraySize(item_at(json, "visits")), 7);
        if (day == DAYS - 1) {
            assert_number(json, "visits.0.id", EVENTS - 1);
            assert_string_equal(string_at(json, "previous_day"), "2026-03-05");
        }
        cJSON_Delete(json);
    }
    bytes_free(&file);
}

int main(void) {
    setenv("TZ", "UTC0", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_visit_belongs_to_the_local_hour_of_its_arrival),
        cmocka_unit_test(a_damaged_line_is_counted_and_costs_no_other),
        cmocka_unit_test(a_day_of_a_long_file_is_whole_though_the_clock_jumped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
