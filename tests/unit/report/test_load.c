#include "records.h"

#include "platform/base/inline.h"
#include "tests/support/check.h"

static saccade_error error;

#define LINE(frame) "{\"frame\":" #frame ",\"status\":\"on_time\",\"latency_us\":5}\n"

static cJSON *load(const char *log, size_t size) {
    saccade_report *report;
    assert_ok(load_bytes(log, size, &report, &error));
    cJSON *json = json_of_report(report);
    saccade_report_free(report);
    return json;
}

TEST(a_log_gives_the_live_report_byte_for_byte) {
    for (uint64_t seed = 1; seed <= 30; seed++) {
        saccade_report *live = report_create(), *loaded;
        byte_buffer log = {0};
        random_run(seed, (int)(seed * seed * 2), live, &log);
        assert_ok(load_bytes(log.data, log.size, &loaded, &error));
        assert_same_forms(loaded, live);
        cJSON_Delete(json_of_report(loaded));
        saccade_report_free(live);
        saccade_report_free(loaded);
        bytes_free(&log);
    }
}

TEST(a_log_cut_at_any_byte_keeps_its_whole_lines) {
    byte_buffer log = {0};
    random_run(5, 3, NULL, &log);
    const char *text = (const char *)log.data;
    int whole_lines = 0;
    for (size_t size = strcspn(text, "\n"); size <= log.size; size++) {
        whole_lines += text[size] == '\n';
        cJSON *json = load(text, size);
        assert_number(json, "frames.total", whole_lines);
        assert_int_equal(cJSON_IsTrue(item_at(json, "log.cut_short")),
                         text[size] != '\n' && text[size - 1] != '\n');
        cJSON_Delete(json);
    }
    assert_int_equal(whole_lines, 3);
    bytes_free(&log);
}

TEST(zeros_left_by_a_power_cut_are_a_cut) {
    static const char LOG[] = LINE(0) "\0\0\0\0";
    cJSON *json = load(LOG, sizeof LOG);
    assert_true(cJSON_IsTrue(item_at(json, "log.cut_short")));
    cJSON_Delete(json);
}

TEST(gaps_are_counted_and_an_excerpt_is_not_one) {
    static const char EXCERPT[] = LINE(100) LINE(101) LINE(105);
    cJSON *json = load(EXCERPT, strlen(EXCERPT));
    assert_number(json, "frames.total", 3);
    assert_number(json, "log.missing_frames", 3);
    assert_true(cJSON_IsTrue(item_at(json, "log.starts_mid_run")));
    cJSON_Delete(json);

    static const char LATE_START[] = "{\"frame\":4,\"status\":\"on_time\",\"run\":{}}\n";
    json = load(LATE_START, strlen(LATE_START));
    assert_number(json, "log.missing_frames", 4);
    cJSON_Delete(json);
}

TEST(what_is_unknown_or_null_is_passed_over) {
    static const char LOG[] =
        "\r\n { \"status\": \"late\", \"new\": [{}], \"cause\": \"gremlins\", \"file\": null,"
        "\"latency_us\": 1.5e3, \"stages_us\": {\"warp\": 1, \"detect\": 2}, \"frame\": 0 }\r\n";
    cJSON *json = load(LOG, strlen(LOG));
    assert_number(json, "latency_us.max", 1500);
    assert_number(json, "causes.unknown", 1);
    assert_number(json, "stages_us.detect.max", 2);
    cJSON_Delete(json);
}

TEST(a_users_stage_is_reported_under_its_name) {
    static const char LOG[] =
        "{\"frame\":0,\"status\":\"late\",\"cause\":\"user_stage\",\"stage\":\"<who>\","
        "\"latency_us\":100,\"stages_us\":{\"detect\":20,\"alive\":5,\"<who>\":75}}\n"
        "{\"frame\":1,\"status\":\"failed\",\"cause\":\"user_stage\",\"stage\":\"alive\"}\n";
    saccade_report *report;
    assert_ok(load_bytes(LOG, strlen(LOG), &report, &error));
    cJSON *json = json_of_report(report);
    assert_number(json, "stages_us.<who>.share", 0.75);
    assert_number(json, "worst_frames.0.stages_us.alive", 5);
    assert_number(json, "user_stage.<who>", 1);
    assert_number(json, "user_stage.alive", 1);
    char *html = saccade_report_render(report, SACCADE_REPORT_HTML);
    assert_contains(html, "&lt;who&gt; made 1 frame miss");
    assert_null(strstr(html, "<who>"));
    free(html);
    cJSON_Delete(json);
    saccade_report_free(report);
}

TEST(a_line_with_the_most_faces_is_read) {
    saccade_face *faces = calloc(SACCADE_MAX_FACES, sizeof *faces);
    saccade_result result = finished_frame(0, MS);
    result.faces = faces;
    result.face_count = SACCADE_MAX_FACES;
    byte_buffer log = {0};
    frame_log_append(&log, &(frame_record){.result = &result});
    cJSON *json = load((const char *)log.data, log.size);
    assert_number(json, "work.faces", SACCADE_MAX_FACES);
    cJSON_Delete(json);
    bytes_free(&log);
    free(faces);
}

TEST(a_wrong_log_is_refused_with_the_reason) {
    static const char *const CASES[][2] = {
        {"", "is empty"},
        {"hello\n", "is not a frame log: line 1"},
        {"{\"frame\":0,\"sta", "line 1 is cut short"},
        {"{\"version\":1,\"frames\":{}}\n", "line 1 has no \"frame\""},
        {"{\"frame\":\"x\",\"version\":3}\n", "version 3, and this saccade reads up to version 2"},
        {LINE(0) "{\"frame\":1,\n" LINE(2), "is damaged: line 2"},
        {LINE(0) "{\"frame\":1,\"status\":\"fine\"}\n", "line 2 has no \"status\""},
        {LINE(0) LINE(-1), "line 2"},
        {"{\"frame\":0,\"source\":\"a\",\"status\":\"late\"}\n" LINE(1),
         "line 2 has no \"source\""},
        {"\x1f\x8b\x08", "compressed with gzip"},
        {"\xff\xfe{", "UTF-16"},
        {LINE(0) LINE(1) LINE(0), "on line 3, frame 0 follows frame 1"},
    };
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        saccade_report *report;
        assert_int_equal(load_bytes(CASES[index][0], strlen(CASES[index][0]), &report, &error),
                         SACCADE_ERROR_INPUT);
        assert_null(report);
        assert_contains(error.message, CASES[index][1]);
    }
}

/* One line: `item` `count` times between `before` and `after`. */
static saccade_status load_long_line(const char *before, const char *item, int count,
                                     const char *after, int *faces) {
    byte_buffer log = {0};
    bytes_printf(&log, "{\"frame\":0,\"status\":\"late\",%s%s", before, item);
    for (int index = 1; index < count; index++)
        bytes_printf(&log, " , %s", item);
    bytes_printf(&log, "%s\r\n", after);
    saccade_report *report;
    const saccade_status status = load_bytes(log.data, log.size, &report, &error);
    cJSON *json = report ? json_of_report(report) : NULL;
    *faces = json ? (int)number_at(json, "work.faces") : 0;
    cJSON_Delete(json);
    saccade_report_free(report);
    bytes_free(&log);
    return status;
}

TEST(a_line_past_the_limits_is_refused) {
    int faces;
    assert_ok(load_long_line("\"faces\":[", "{\"box\":[1,2,3,4]}", 70000, "]}", &faces));
    assert_int_equal(faces, 70000);
    assert_int_equal(load_long_line("\"faces\":[", "0", 100001, "]}", &faces), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "more than 100,000 faces");
    assert_int_equal(load_long_line("\"other\":[", "0,0,0,0,0,0,0,0,0,0", 500000, "]}", &faces),
                     SACCADE_ERROR_INPUT);
    assert_contains(error.message, "line 1 has more than 5,000,000 values");
}

TEST(an_endless_line_is_refused) {
    saccade_report *report;
    assert_int_equal(saccade_report_load("/dev/zero", NULL, &report, &error), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "longer than 64 MiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_gives_the_live_report_byte_for_byte),
        cmocka_unit_test(a_log_cut_at_any_byte_keeps_its_whole_lines),
        cmocka_unit_test(zeros_left_by_a_power_cut_are_a_cut),
        cmocka_unit_test(gaps_are_counted_and_an_excerpt_is_not_one),
        cmocka_unit_test(what_is_unknown_or_null_is_passed_over),
        cmocka_unit_test(a_users_stage_is_reported_under_its_name),
        cmocka_unit_test(a_line_with_the_most_faces_is_read),
        cmocka_unit_test(a_wrong_log_is_refused_with_the_reason),
        cmocka_unit_test(a_line_past_the_limits_is_refused),
        cmocka_unit_test(an_endless_line_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
