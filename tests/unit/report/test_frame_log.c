#include "records.h"

#include "tests/support/check.h"

#include <math.h>

static void expect_line(frame_record record, const char *expected) {
    byte_buffer text = {0};
    frame_log_append(&text, &record);
    assert_string_equal((char *)text.data, expected);
    bytes_free(&text);
}

TEST(a_result_has_every_field) {
    const saccade_face faces[] = {{.x = -1.5F,
                                   .y = 2,
                                   .width = 30.254F,
                                   .height = 40,
                                   .score = 0.97F,
                                   .landmarks = {{1, 2}, {3, 4}, {5, 6}, {7, 8}, {9, 10}},
                                   .sharpness = 12.5F,
                                   .id = 7},
                                  {.x = -0.001F, .score = NAN}};
    saccade_result result = finished_frame(2, 20000001);
    result.file = "a.jpg";
    result.width = 640;
    result.height = 480;
    result.dequeue_latency_ns = 812400;
    result.stage_ns[SACCADE_STAGE_QUEUE] = 0;
    result.stage_ns[SACCADE_STAGE_BINARIZE_GRADIENT] = 50;
    result.active_tiles = 0.25F;
    result.recomputed_tiles = 1.F / 3;
    result.level = 1;
    result.faces = faces;
    result.face_count = 2;
    expect_line(
        (frame_record){.result = &result},
        "{\"frame\":2,\"file\":\"a.jpg\",\"status\":\"late\",\"cause\":\"cpu\",\"width\":640,"
        "\"height\":480,\"capture_us\":40000,\"deadline_us\":20000,\"latency_us\":20000.001,"
        "\"dequeue_latency_us\":812.4,\"stages_us\":{\"queue\":0,\"binarize_gradient\":0.05},"
        "\"preempted_us\":0,\"scale\":1,\"level\":1,\"active_tiles\":0.25,"
        "\"recomputed_tiles\":0.3333,\"faces\":[{\"box\":[-1.5,2,30.25,40],\"score\":0.97,"
        "\"landmarks\":[[1,2],[3,4],[5,6],[7,8],[9,10]],\"sharpness\":12.5,\"id\":7},"
        "{\"box\":[0,0,0,0],\"score\":null,\"landmarks\":[[0,0],[0,0],[0,0],[0,0],[0,0]],"
        "\"sharpness\":0}]}\n");
}

TEST(heads_and_the_users_stages_are_in_the_line) {
    const saccade_head heads[] = {{1, 2, 3.5F, 4, 0.5F, 7}, {.score = 0.25F}};
    const saccade_note notes[] = {{"quiet", NULL, 1000},
                                  {"who\"", "[\"\xc2\x9b\",\n1]", 30 * MS},
                                  {"skipped", NULL, SACCADE_NOT_MEASURED}};
    saccade_result result = finished_frame(0, 31 * MS);
    result.cause = SACCADE_CAUSE_USER_STAGE;
    result.heads = heads;
    result.head_count = 2;
    result.notes = notes;
    result.note_count = 3;
    expect_line(
        (frame_record){.result = &result},
        "{\"frame\":0,\"status\":\"late\",\"cause\":\"user_stage\",\"stage\":\"who\\\"\","
        "\"capture_us\":0,\"deadline_us\":20000,\"latency_us\":31000,"
        "\"stages_us\":{\"quiet\":1,\"who\\\"\":30000},\"preempted_us\":0,\"scale\":1,\"level\":0,"
        "\"active_tiles\":0,\"recomputed_tiles\":0,\"faces\":[],"
        "\"heads\":[{\"box\":[1,2,3.5,4],\"score\":0.5,\"id\":7},{\"box\":[0,0,0,0],\"score\":0.25}"
        "],"
        "\"notes\":{\"who\\\"\":[\"\\u009b\",1]}}\n");
}

TEST(a_lost_frame_has_no_latency_but_may_carry_the_rest) {
    saccade_result result = lost_frame(0, SACCADE_FAILED, SACCADE_CAUSE_BAD_FRAME);
    result.detail = "cut short";
    const board_telemetry telemetry = {1200, NAN, NAN, -4.256, "15W", NAN};
    const run_event events[] = {{"log_gap", 3, NULL}, {"notice", 0, "hello"}};
    expect_line((frame_record){.result = &result,
                               .run = "{\"gate\":\n\"on\"}",
                               .telemetry = &telemetry,
                               .events = events,
                               .event_count = 2},
                "{\"frame\":0,\"version\":1,\"status\":\"failed\",\"cause\":\"bad_frame\","
                "\"detail\":\"cut short\",\"capture_us\":0,\"deadline_us\":20000,\"stages_us\":{},"
                "\"faces\":[],\"run\":{\"gate\":\"on\"},\"telemetry\":{\"cpu_mhz\":1200,"
                "\"temperature_c\":-4.26,\"power_mode\":\"15W\"},\"events\":[{\"kind\":\"log_gap\","
                "\"count\":3},{\"kind\":\"notice\",\"message\":\"hello\"}]}\n");
}

#define BAD "\xef\xbf\xbd"

TEST(file_names_come_back_but_for_bytes_that_are_not_utf8) {
    static const char *const CASES[][2] = {
        {"a\"b\\c\n\t\x01\x7f ", "a\"b\\c\n\t\x01\x7f "},
        {"\xc3\xa9\xe9\xa1\x94\xf0\x9f\x98\x80", "\xc3\xa9\xe9\xa1\x94\xf0\x9f\x98\x80"},
        {"\xe9.jpg", BAD ".jpg"},
        {"\xc0\xaf", BAD BAD},                 /* overlong */
        {"\xed\xa0\x80", BAD BAD BAD},         /* a surrogate */
        {"\xf4\x90\x80\x80", BAD BAD BAD BAD}, /* past U+10FFFF */
        {"\xf0\x9f\x98", BAD BAD BAD},         /* cut short */
    };
    for (size_t index = 0; index < sizeof CASES / sizeof CASES[0]; index++) {
        saccade_result result = finished_frame(0, MS);
        result.file = CASES[index][0];
        byte_buffer text = {0};
        frame_log_append(&text, &(frame_record){.result = &result});
        cJSON *line = parse_strictly((char *)text.data);
        assert_string_equal(string_at(line, "file"), CASES[index][1]);
        cJSON_Delete(line);
        bytes_free(&text);
    }
}

TEST(controls_that_json_allows_bare_are_escaped_too) {
    saccade_result result = finished_frame(0, MS);
    result.file = "\x7f\xc2\x9b\xe2\x80\xae";
    byte_buffer text = {0};
    frame_log_append(&text, &(frame_record){.result = &result, .run = "{\"a\":\"\xc2\x85\"}"});
    assert_contains((char *)text.data, "\"file\":\"\\u007f\\u009b\\u202e\"");
    assert_contains((char *)text.data, "\"run\":{\"a\":\"\\u0085\"}");
    bytes_free(&text);
}

TEST(any_record_is_one_line_of_valid_json) {
    byte_buffer log = {0};
    random_run(1, 2000, NULL, &log);
    int frame = 0;
    for (char *start = (char *)log.data, *end; (end = strchr(start, '\n')); start = end + 1) {
        *end = 0;
        cJSON *line = parse_strictly(start);
        assert_number(line, "frame", frame++);
        cJSON_Delete(line);
    }
    assert_int_equal(frame, 2000);
    bytes_free(&log);
}

TEST(every_value_has_a_name) {
    for (saccade_outcome outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        assert_string_not_equal(saccade_outcome_name(outcome), "unknown");
    for (saccade_cause cause = 0; cause < SACCADE_CAUSE_COUNT; cause++)
        assert_string_not_equal(saccade_cause_name(cause), "unknown");
    for (saccade_stage stage = 0; stage < SACCADE_STAGE_COUNT; stage++)
        assert_string_not_equal(saccade_stage_name(stage), "unknown");
    assert_string_equal(saccade_stage_name(SACCADE_STAGE_COUNT), "unknown");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_has_every_field),
        cmocka_unit_test(heads_and_the_users_stages_are_in_the_line),
        cmocka_unit_test(a_lost_frame_has_no_latency_but_may_carry_the_rest),
        cmocka_unit_test(file_names_come_back_but_for_bytes_that_are_not_utf8),
        cmocka_unit_test(controls_that_json_allows_bare_are_escaped_too),
        cmocka_unit_test(any_record_is_one_line_of_valid_json),
        cmocka_unit_test(every_value_has_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
