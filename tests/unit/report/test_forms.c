#include "records.h"

#include "pipeline/report/text.h"
#include "pipeline/report/trace.h"
#include "tests/support/check.h"

#include <math.h>

static void expect_in_form(const saccade_report *report, saccade_report_form form,
                           const char *part) {
    char *text = saccade_report_render(report, form);
    require(text);
    assert_contains(text, part);
    free(text);
}

TEST(the_summary_gives_the_verdict_first) {
    saccade_report *report = report_of_pattern("..LDD.....");
    char *summary = saccade_report_render(report, SACCADE_REPORT_SUMMARY);
    assert_string_equal(summary,
                        "Deadline of 20.00 ms missed on 3 of 10 frames (30.0%)\n"
                        "  frames      7 on time, 1 late, 2 dropped, 0 failed\n"
                        "  latency     p50 10.00 ms, p99 30.00 ms, p99.9 30.00 ms, max 30.00 ms\n"
                        "  frame rate  50.00 from the source, 38.89 results a second, over 0.19 s\n"
                        "  causes      queueing 2, cpu 1; longest run of misses 3\n");
    free(summary);
    saccade_report_free(report);
}

TEST(every_form_copes_with_little_to_show) {
    static const char *const CASES[][2] = {{"", "No frame was seen"},
                                           {".", "held on 1 frame"},
                                           {"..", "held on all 2 frames"},
                                           {".?.", "the log lacks 1 frame"},
                                           {"D", "missed on 1 of 1 frame (100%)"}};
    for (size_t index = 0; index < sizeof CASES / sizeof CASES[0]; index++) {
        saccade_report *report = report_of_pattern(CASES[index][0]);
        expect_in_form(report, SACCADE_REPORT_TEXT, CASES[index][1]);
        expect_in_form(report, SACCADE_REPORT_HTML, CASES[index][1]);
        cJSON_Delete(json_of_report(report));
        saccade_report_free(report);
    }
}

TEST(every_cause_comes_with_advice) {
    for (saccade_cause cause = 0; cause < SACCADE_CAUSE_COUNT; cause++) {
        saccade_report *report = report_create();
        add_result(report, lost_frame(0, SACCADE_DROPPED, cause));
        char *text = saccade_report_render(report, SACCADE_REPORT_TEXT);
        const char *advice = strstr(text, "What to change\n");
        require(advice);
        assert_contains(advice, cause ? saccade_cause_name(cause) : "unknown");
        assert_contains(advice, ".\n");
        free(text);
        saccade_report_free(report);
    }
}

TEST(losses_beside_the_frames_reach_the_summary) {
    static const char *const CASES[][2] = {{"log_gap", "the frame log lacks 7 frames"},
                                           {"trace_gap", "the trace lacks 7 frames"},
                                           {"record_gap", "the recording lacks 7 frames"},
                                           {"picture_lost", "not written for 7 frames"},
                                           {"outage", "had an outage"},
                                           {"slow_source", "below its requested rate"}};
    const saccade_result result = finished_frame(0, MS);
    for (size_t index = 0; index < sizeof CASES / sizeof CASES[0]; index++) {
        saccade_report *report = report_create();
        const run_event event = {CASES[index][0], 7, NULL};
        report_add(report, &(frame_record){.result = &result, .events = &event, .event_count = 1});
        expect_in_form(report, SACCADE_REPORT_SUMMARY, CASES[index][1]);
        saccade_report_free(report);
    }
}

TEST(names_are_neither_markup_nor_terminal_commands) {
    saccade_result result = finished_frame(0, MS);
    result.file = "<u>&\x1b[2J\xc2\x9b\n.jpg";
    const board_telemetry telemetry = {NAN, NAN, NAN, NAN, "<u>", NAN};
    saccade_report *report = report_create();
    report_add(report, &(frame_record){.result = &result,
                                       .run = "{\"<u>\":{\"new\":\"<u>\\u001b\"}}",
                                       .telemetry = &telemetry,
                                       .events = &(run_event){"<u>", 0, "<u>"},
                                       .event_count = 1});
    char *html = saccade_report_render(report, SACCADE_REPORT_HTML);
    char *text = saccade_report_render(report, SACCADE_REPORT_TEXT);
    assert_null(strstr(html, "<u>"));
    assert_contains(html, "&lt;u&gt;&amp;");
    assert_null(strpbrk(text, "\x1b\x9b"));
    assert_contains(text, "<u>.new  <u>");
    free(html);
    free(text);
    saccade_report_free(report);
}

TEST(numbers_never_hide_a_rare_miss) {
    assert_string_equal(percent_text(1e-6).text, "0.0001%");
    assert_string_equal(percent_text(0.99999).text, "99.999%");
    assert_string_equal(percent_text(0).text, "0%");
    assert_string_equal(count_text(1234567).text, "1,234,567");
    assert_string_equal(duration_text(812400).text, "812 us");
    assert_string_equal(duration_text(999999).text, "1.00 ms");
    assert_string_equal(duration_text(-2.5e9).text, "-2.50 s");
    assert_string_equal(duration_text(NAN).text, "-");
    assert_string_equal(elapsed_text(3723e9).text, "1:02:03");
    assert_string_equal(short_text(100).text, "100");
}

TEST(a_large_change_is_a_difference) {
    assert_string_equal(duration_change_text(1e6, 2.5e6).text, "+150.0%");
    assert_string_equal(duration_change_text(1e6, 1e5).text, "-90.0%");
    assert_string_equal(duration_change_text(1e4, 6.56e6).text, "+6.55 ms");
    assert_string_equal(duration_change_text(0, 1e6).text, "+1.00 ms");
    assert_string_equal(duration_change_text(NAN, 1e6).text, "-");
    assert_string_equal(points_change_text(0.0001, 0.5001).text, "+50.0 points");
    assert_string_equal(points_change_text(NAN, 0).text, "-");
}

TEST(text_for_a_terminal_loses_its_controls_and_nothing_else) {
    char text[] = "\xc3\xa9 \x1b[2J\xc2\x9b\x7f\xe2\x80\xae\xff\n\xf0\x9f\x98\x80";
    saccade_text_make_printable(text);
    assert_string_equal(text, "\xc3\xa9 ?[2J????????\xf0\x9f\x98\x80");
}

TEST(the_ending_chooses_the_form) {
    saccade_error error;
    saccade_report_form form;
    assert_ok(saccade_report_form_of("a.json/b.HTML", &form, &error));
    assert_int_equal(form, SACCADE_REPORT_HTML);
    assert_int_equal(report_check_path("a.json/b", &error), SACCADE_ERROR_USAGE);
    assert_contains(error.message, ".json, .html or .txt");
}

static const cJSON *find_event(const cJSON *trace, const char *phase, const char *name) {
    for (const cJSON *event = item_at(trace, "traceEvents.0"); event; event = event->next)
        if (!strcmp(string_at(event, "ph"), phase) && !strcmp(string_at(event, "name"), name))
            return event;
    fail_msg("no %s event named %s", phase, name);
    return NULL;
}

TEST(the_trace_lays_stages_end_to_end) {
    saccade_result late = finished_frame(1, 25 * MS);
    late.stage_ns[SACCADE_STAGE_CAPTURE] = 2 * MS;
    late.stage_ns[SACCADE_STAGE_QUEUE] = 3 * MS;
    late.stage_ns[SACCADE_STAGE_DETECT] = 20 * MS;
    const saccade_result dropped = lost_frame(2, SACCADE_DROPPED, SACCADE_CAUSE_SINK);
    /* A buffer for each piece, as when the writer flushes between them. */
    byte_buffer pieces[4] = {{0}}, whole = {0};
    trace_begin(&pieces[0]);
    trace_append(&pieces[1], &(frame_record){.result = &late});
    trace_append(&pieces[2],
                 &(frame_record){.result = &dropped,
                                 .telemetry = &(board_telemetry){NAN, 9, NAN, NAN, "", NAN},
                                 .events = &(run_event){"outage", 4, NULL},
                                 .event_count = 1});
    trace_end(&pieces[3]);
    for (int index = 0; index < 4; index++) {
        bytes_append(&whole, pieces[index].data, pieces[index].size);
        bytes_free(&pieces[index]);
    }
    cJSON *trace = parse_strictly((char *)whole.data);
    assert_number(find_event(trace, "b", "frame"), "ts", 20000);
    assert_number(find_event(trace, "X", "capture"), "dur", 2000);
    assert_number(find_event(trace, "b", "queue"), "ts", 22000);
    assert_number(find_event(trace, "X", "detect"), "ts", 25000);
    assert_number(find_event(trace, "e", "frame"), "ts", 45000);
    assert_number(find_event(trace, "i", "late"), "ts", 40000);
    assert_string_equal(string_at(find_event(trace, "i", "dropped"), "args.cause"), "sink");
    assert_number(find_event(trace, "i", "outage"), "args.count", 4);
    assert_number(find_event(trace, "C", "gpu_mhz"), "args.value", 9);
    cJSON_Delete(trace);
    bytes_free(&whole);
}

TEST(a_redaction_is_told_first_and_may_replace_the_verdict) {
    saccade_report *report = report_of_pattern(".LF");
    report_set_redaction(report, 0, "Hid 2 heads in <a>.mp4\nLeast sure at 0:01", true);
    char *summary = saccade_report_render(report, SACCADE_REPORT_SUMMARY);
    assert_string_equal(summary, "Hid 2 heads in <a>.mp4\n  Least sure at 0:01\nWarning: 1 of 3 "
                                 "frames could not be searched: 0 dropped, 1 failed.\n");
    char *html = saccade_report_render(report, SACCADE_REPORT_HTML);
    assert_contains(html, "<h1>Hid 2 heads in &lt;a&gt;.mp4</h1>");
    assert_contains(html, "missed on 2 of 3 frames");
    free(summary);
    free(html);
    saccade_report_free(report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_redaction_is_told_first_and_may_replace_the_verdict),
        cmocka_unit_test(the_summary_gives_the_verdict_first),
        cmocka_unit_test(every_form_copes_with_little_to_show),
        cmocka_unit_test(every_cause_comes_with_advice),
        cmocka_unit_test(losses_beside_the_frames_reach_the_summary),
        cmocka_unit_test(names_are_neither_markup_nor_terminal_commands),
        cmocka_unit_test(numbers_never_hide_a_rare_miss),
        cmocka_unit_test(a_large_change_is_a_difference),
        cmocka_unit_test(text_for_a_terminal_loses_its_controls_and_nothing_else),
        cmocka_unit_test(the_ending_chooses_the_form),
        cmocka_unit_test(the_trace_lays_stages_end_to_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
