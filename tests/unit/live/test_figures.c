/* The live state, and the documents made of it. */
#include "pipeline/sinks/serve/metrics.h"
#include "pipeline/sinks/serve/status.h"
#include "platform/os/clock.h"
#include "tests/support/check.h"

#include <cjson/cJSON.h>
#include <stdio.h>

static const saccade_settings SETTINGS = {.lines = {.lines = {{.name = "ga\"te"}}, .count = 1}};
static const source_identity SOURCES[] = {{"door", &SETTINGS}, {"a\"b\\c\n\xff<i>", &SETTINGS}};

static void add_frame(live_state *live, uint64_t number, saccade_outcome status, int latency_ms) {
    const saccade_result result = {.status = status,
                                   .cause = status == SACCADE_ON_TIME ? SACCADE_CAUSE_NONE
                                                                      : SACCADE_CAUSE_CPU,
                                   .capture_ns = (int64_t)number * 40 * NS_PER_MS,
                                   .deadline_ns = 40 * NS_PER_MS,
                                   .latency_ns = latency_ms * NS_PER_MS};
    live_add_frame(live, 0, &(frame_record){.result = &result});
}

TEST(metrics_count_every_frame_and_keep_names_as_text) {
    live_state *live = live_state_create(SOURCES, 2);
    byte_buffer text = {0};
    add_frame(live, 0, SACCADE_ON_TIME, 2);
    add_frame(live, 1, SACCADE_LATE, 45);
    add_frame(live, 2, SACCADE_DROPPED, -1);
    metrics_write(&text, live, &(server_counts){.viewers = 3});
    const char *metrics = (const char *)text.data;
    assert_contains(metrics, "\nsaccade_frames_total{source=\"door\",status=\"dropped\"} 1\n");
    assert_contains(metrics, "\nsaccade_misses_total{source=\"door\",cause=\"cpu\"} 2\n");
    assert_contains(metrics, "_bucket{source=\"door\",le=\"0.001\"} 0\n");
    assert_contains(metrics, "_bucket{source=\"door\",le=\"0.002\"} 1\n");
    assert_contains(metrics, "_bucket{source=\"door\",le=\"0.05\"} 2\n");
    assert_contains(metrics, "\nsaccade_latency_seconds_sum{source=\"door\"} 0.047\n");
    assert_contains(metrics, "\nsaccade_latency_seconds_count{source=\"door\"} 2\n");
    assert_contains(metrics, "\nsaccade_http_viewers 3\n");
    assert_contains(metrics, "_healthy{source=\"a\\\"b\\\\c\\n\xef\xbf\xbd<i>\"} 0\n");
    bytes_free(&text);
    live_state_free(live);
}

TEST(recent_figures_forget_old_frames) {
    live_state *live = live_state_create(SOURCES, 2);
    byte_buffer text = {0};
    for (int number = 0; number < 1000; number++)
        add_frame(live, number, number < 730 ? SACCADE_LATE : SACCADE_ON_TIME, 1000 - number);
    status_write(&text, live, 0);
    assert_contains(
        (const char *)text.data,
        "\"miss_rate\":0.1,\"cause\":\"cpu\","
        "\"latency_us\":{\"p50\":150000,\"p99\":297000,\"max\":300000}},\"advice\":\"Computing");
    assert_contains((const char *)text.data, "\"history_us\":[300000,299000,");
    assert_contains((const char *)text.data,
                    "\"frames\":0,\"fps\":null,\"results_per_s\":null,\"miss_rate\":null");
    cJSON *parsed = cJSON_Parse((const char *)text.data);
    assert_non_null(parsed);
    cJSON_Delete(parsed);
    bytes_free(&text);
    live_state_free(live);
}

TEST(heads_crossings_and_stages_reach_the_metrics_and_the_figures) {
    live_state *live = live_state_create(SOURCES, 1);
    byte_buffer text = {0};
    const saccade_note notes[] = {{.stage = "who", .time_ns = 3 * NS_PER_MS},
                                  {.stage = "idle", .time_ns = SACCADE_NOT_MEASURED}};
    const saccade_result result = {.head_count = 4,
                                   .notes = notes,
                                   .note_count = 2,
                                   .lines = &(saccade_line_count){.in = 7, .out = 5},
                                   .line_count = 1};
    for (int frame = 0; frame < 2; frame++)
        live_add_frame(live, 0, &(frame_record){.result = &result});
    metrics_write(&text, live, &(server_counts){0});
    status_write(&text, live, 0);
    const char *both = (const char *)text.data;
    assert_contains(both, "\nsaccade_heads{source=\"door\"} 4\n");
    assert_contains(both, "_total{source=\"door\",line=\"ga\\\"te\",direction=\"in\"} 7\n");
    assert_contains(both, "_total{source=\"door\",line=\"ga\\\"te\",direction=\"out\"} 5\n");
    assert_contains(both, "_user_stage_seconds_sum{source=\"door\",stage=\"who\"} 0.006\n");
    assert_contains(both, "_user_stage_seconds_count{source=\"door\",stage=\"idle\"} 0\n");
    assert_contains(both, "\"heads\":4,");
    assert_contains(both, "\"lines\":{\"ga\\\"te\":{\"in\":7,\"out\":5}}");
    assert_contains(both, "\"stages_us\":{\"who\":3000,\"idle\":null}");
    bytes_free(&text);
    live_state_free(live);
}

TEST(the_rate_is_of_results_and_falls_in_a_silence) {
    static source_tally tally = {.source = {"door", &SETTINGS}};
    byte_buffer text = {0};
    for (int frame = 0; frame < 100; frame++) {
        const saccade_result result = {.status = frame % 5 ? SACCADE_DROPPED : SACCADE_ON_TIME,
                                       .capture_ns = 40 * NS_PER_MS * frame,
                                       .face_count = 1};
        tally_add(&tally, &(frame_record){.result = &result}, NS_PER_S);
    }
    tally_write_figures(&text, &tally, NS_PER_S);
    assert_contains((const char *)text.data, "\"fps\":25,\"results_per_s\":5,");
    bytes_clear(&text);
    tally_write_figures(&text, &tally, 38 * NS_PER_S);
    assert_contains((const char *)text.data, "\"fps\":2.5,\"results_per_s\":0.5,");
    assert_contains((const char *)text.data, "\"faces\":0,");
    bytes_free(&text);
}

TEST(health_needs_results_and_allows_for_a_slow_source) {
    static source_tally tally;
    saccade_result result = {.status = SACCADE_FAILED, .deadline_ns = 33 * NS_PER_MS};
    const frame_record record = {.result = &result};
    tally_add(&tally, &record, NS_PER_S);
    assert_false(tally_is_healthy(&tally, NS_PER_S));
    result.status = SACCADE_LATE;
    tally_add(&tally, &record, 10 * NS_PER_S);
    assert_true(tally_is_healthy(&tally, 15 * NS_PER_S));
    assert_false(tally_is_healthy(&tally, 16 * NS_PER_S));
    result.deadline_ns = 10 * NS_PER_S;
    tally_add(&tally, &record, 20 * NS_PER_S);
    assert_true(tally_is_healthy(&tally, 50 * NS_PER_S));
    assert_false(tally_is_healthy(&tally, 51 * NS_PER_S));
}

TEST(a_reader_that_lags_gets_the_oldest_kept_event) {
    live_state *live = live_state_create(SOURCES, 1);
    byte_buffer event = {0};
    for (int number = 1; number <= LIVE_KEPT_EVENTS + 5; number++) {
        char json[16];
        snprintf(json, sizeof json, "%d", number);
        live_add_event(live, json);
    }
    assert_int_equal(live_copy_event(live, 2, &event), 6);
    assert_string_equal(event.data, "6");
    assert_int_equal(live_copy_event(live, 5, &event), 6);
    assert_int_equal(live_copy_event(live, 6, &event), 7);
    assert_int_equal(live_copy_event(live, LIVE_KEPT_EVENTS + 5, &event), 0);
    bytes_free(&event);
    live_state_free(live);
}

TEST(a_picture_is_wanted_only_while_somebody_waits) {
    live_state *live = live_state_create(SOURCES, 2);
    byte_buffer jpeg = {0};
    assert_false(live_wants_item(live, 1, LIVE_SNAPSHOT));
    assert_false(live_await_item(live, 1, LIVE_SNAPSHOT, 0));
    assert_true(live_wants_item(live, 1, LIVE_SNAPSHOT));
    assert_false(live_wants_item(live, 0, LIVE_SNAPSHOT));
    live_put_item(live, 1, LIVE_SNAPSHOT, &jpeg);
    assert_true(live_await_item(live, 1, LIVE_SNAPSHOT, 0));
    assert_false(live_wants_item(live, 1, LIVE_SNAPSHOT));
    live_state_free(live);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metrics_count_every_frame_and_keep_names_as_text),
        cmocka_unit_test(recent_figures_forget_old_frames),
        cmocka_unit_test(heads_crossings_and_stages_reach_the_metrics_and_the_figures),
        cmocka_unit_test(the_rate_is_of_results_and_falls_in_a_silence),
        cmocka_unit_test(health_needs_results_and_allows_for_a_slow_source),
        cmocka_unit_test(a_reader_that_lags_gets_the_oldest_kept_event),
        cmocka_unit_test(a_picture_is_wanted_only_while_somebody_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
