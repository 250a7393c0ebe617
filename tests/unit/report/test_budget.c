#include "records.h"

#include "tests/support/check.h"

static saccade_error error;

static saccade_status check(const char *pattern, double max_rate, int64_t max_run) {
    saccade_report *report = report_of_pattern(pattern);
    const saccade_status status = saccade_report_check(report, max_rate, max_run, &error);
    saccade_report_free(report);
    return status;
}

TEST(a_limit_may_be_reached_but_not_passed) {
    assert_ok(check("L.D.F.....", 0.3, 1));
    assert_ok(check("...", 0, 0));
    assert_ok(check("LLL", -1, -1));
    assert_int_equal(check("L.D.F.....", 0.29, -1), SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "30.0% (3 of 10 frames), past the limit of 29%");
    assert_int_equal(check("..LDF.L", -1, 2), SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "3 frames in a row missed the deadline (from frame 2)");
}

TEST(frames_missing_from_the_log_count_as_misses) {
    assert_ok(check(".L??L.....", 0.4, 4));
    assert_int_equal(check(".L??L.....", 0.39, -1), SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "missing from the log");
    assert_int_equal(check(".L??L.....", -1, 3), SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "from frame 1, counting the frames missing");
}

TEST(a_run_with_no_frame_passes_no_limit) {
    assert_ok(check("", -1, -1));
    assert_int_equal(check("", 1, -1), SACCADE_ERROR_BUDGET);
}

TEST(no_limit_on_misses_passes_on_an_untrusted_clock) {
    const saccade_result result = finished_frame(0, MS);
    const frame_record records[] = {{.result = &result, .run = "{\"clock_trusted\":false}"},
                                    {.result = &result,
                                     .run = "{\"clock_trusted\":true}",
                                     .events = &(run_event){"clock_untrusted", 0, NULL},
                                     .event_count = 1}};
    for (int index = 0; index < 2; index++) {
        saccade_report *report = report_create();
        report_add(report, &records[index]);
        assert_int_equal(saccade_report_check(report, -1, 0, &error), SACCADE_ERROR_BUDGET);
        assert_int_equal(saccade_report_check(report, 1, -1, &error), SACCADE_ERROR_BUDGET);
        assert_contains(error.message, "clock is not trusted");
        char *summary = saccade_report_render(report, SACCADE_REPORT_SUMMARY);
        assert_contains(summary, "counting from dequeue\nWarning: the camera's clock");
        free(summary);
        saccade_report_free(report);
    }
}

/* 200 frames: the first `drops` are dropped, and the last five take `tail_ns`. */
static saccade_report *run_of(int64_t usual_ns, int64_t tail_ns, uint64_t drops) {
    saccade_report *report = report_create();
    for (uint64_t frame = 0; frame < 200; frame++)
        add_result(report, frame < drops ? lost_frame(frame, SACCADE_DROPPED, SACCADE_CAUSE_SINK)
                                         : finished_frame(frame, frame < 195 ? usual_ns : tail_ns));
    return report;
}

static saccade_status compare(saccade_report *baseline, saccade_report *report) {
    assert_ok(saccade_report_set_baseline(report, baseline, &error));
    saccade_report_free(baseline);
    const saccade_status status = saccade_report_check_regression(report, 0.1, &error);
    saccade_report_free(report);
    return status;
}

TEST(latency_regresses_past_the_threshold) {
    assert_ok(compare(run_of(5 * MS, 10 * MS, 0), run_of(5500000, 11 * MS, 0)));
    assert_ok(compare(run_of(5 * MS, 10 * MS, 0), run_of(MS, MS, 0)));
    assert_int_equal(compare(run_of(5 * MS, 10 * MS, 0), run_of(6 * MS, 10 * MS, 0)),
                     SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "p50 latency rose from 5.00 ms to 6.00 ms (+20.0%)");
    assert_int_equal(compare(run_of(5 * MS, 10 * MS, 0), run_of(5 * MS, 12 * MS, 0)),
                     SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "p99");
}

TEST(dropping_frames_to_keep_latency_low_is_a_regression) {
    assert_ok(compare(run_of(MS, MS, 0), run_of(MS, MS, 2)));
    assert_ok(compare(run_of(MS, MS, 100), run_of(MS, MS, 110)));
    assert_int_equal(compare(run_of(MS, MS, 0), run_of(MS, MS, 3)), SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "miss rate rose from 0% to 1.5%");
    assert_int_equal(compare(run_of(MS, MS, 0), run_of(MS, MS, 200)), SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "no frame of the run has a result");
}

TEST(a_regression_check_needs_a_baseline) {
    saccade_report *report = report_of_pattern(".");
    assert_int_equal(saccade_report_check_regression(report, 0.1, &error), SACCADE_ERROR_USAGE);
    saccade_report_free(report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_limit_may_be_reached_but_not_passed),
        cmocka_unit_test(frames_missing_from_the_log_count_as_misses),
        cmocka_unit_test(a_run_with_no_frame_passes_no_limit),
        cmocka_unit_test(no_limit_on_misses_passes_on_an_untrusted_clock),
        cmocka_unit_test(latency_regresses_past_the_threshold),
        cmocka_unit_test(dropping_frames_to_keep_latency_low_is_a_regression),
        cmocka_unit_test(a_regression_check_needs_a_baseline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
