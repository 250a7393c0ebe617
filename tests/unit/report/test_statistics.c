#include "records.h"

#include "tests/support/check.h"
#include "tests/support/random.h"

#include <math.h>

static cJSON *finish(saccade_report *report) {
    cJSON *json = json_of_report(report);
    saccade_report_free(report);
    return json;
}

TEST(a_small_run_has_the_figures_worked_out_on_paper) {
    saccade_report *report = report_create();
    add_result(report, finished_frame(0, 10 * MS));
    add_result(report, finished_frame(1, 30 * MS));
    add_result(report, lost_frame(2, SACCADE_DROPPED, SACCADE_CAUSE_QUEUEING));
    add_result(report, lost_frame(3, SACCADE_FAILED, SACCADE_CAUSE_BAD_FRAME));
    add_result(report, finished_frame(4, 14 * MS));
    add_result(report, finished_frame(5, 18 * MS));
    assert_int_equal(saccade_report_count(report, SACCADE_ON_TIME), 3);
    assert_int_equal(saccade_report_latency_ns(report, 0.75), 18 * MS);
    assert_int_equal(saccade_report_latency_ns(report, 1.5), SACCADE_NOT_MEASURED);
    cJSON *json = finish(report);
    assert_number(json, "frames.total", 6);
    assert_number(json, "frames.late", 1);
    assert_number(json, "frames.dropped", 1);
    assert_number(json, "frames.failed", 1);
    assert_number(json, "miss_rate", 0.5);
    assert_number(json, "latency_us.min", 10000);
    assert_number(json, "latency_us.mean", 18000);
    assert_number(json, "latency_us.p50", 14000);
    assert_number(json, "latency_us.p90", 30000);
    assert_number(json, "jitter_us.stddev", 1000 * sqrt((64 + 144 + 16 + 0) / 4.0));
    assert_number(json, "jitter_us.mean_step", (20000 + 16000 + 4000) / 3.0);
    assert_number(json, "jitter_us.max_step", 20000);
    assert_number(json, "slack_us.min", -10000);
    assert_number(json, "slack_us.p50", 2000);
    assert_number(json, "fps.source", 50);
    assert_number(json, "fps.results", 3 / (0.118 - 0.010));
    assert_number(json, "duration_us", 118000);
    assert_number(json, "causes.cpu", 1);
    assert_number(json, "causes.queueing", 1);
    assert_number(json, "longest_miss_run.misses", 3);
    assert_number(json, "longest_miss_run.last_frame", 3);
    assert_number(json, "worst_frames.0.frame", 1);
    assert_number(json, "worst_frames.1.frame", 5);
    assert_number(json, "failed_frames.0.frame", 3);
    assert_null(item_at(json, "dequeue_latency_us"));
    cJSON_Delete(json);
}

TEST(stages_work_and_sensors_are_summed_up) {
    saccade_report *report = report_create();
    for (int frame = 0; frame < 4; frame++) {
        saccade_result result = finished_frame((uint64_t)frame, 10 * MS);
        result.stage_ns[SACCADE_STAGE_QUEUE] = frame * MS;
        result.stage_ns[SACCADE_STAGE_BINARIZE_GRADIENT] = (10 - frame) * MS;
        result.dequeue_latency_ns = (4 + frame) * MS;
        result.level = frame == 3;
        result.scale = frame == 3 ? 0.5F : 1;
        result.recomputed_tiles = 0.25F * (float)frame;
        board_telemetry telemetry = {NAN, 900 - 100 * frame, NAN, 50, "15W", NAN};
        telemetry.power_mode[1] = frame < 2 ? '5' : '0';
        report_add(report, &(frame_record){.result = &result,
                                           .run = frame ? NULL : "{\"backend\":\"cuda\"}",
                                           .telemetry = &telemetry,
                                           .events = &(run_event){"outage", 2, NULL},
                                           .event_count = 1});
    }
    cJSON *json = finish(report);
    assert_number(json, "stages_us.queue.share", 0.15);
    assert_number(json, "stages_us.queue.max", 3000);
    assert_string_equal(string_at(json, "stages_us.queue.timed_by"), "host");
    assert_string_equal(string_at(json, "stages_us.binarize_gradient.timed_by"), "gpu");
    assert_true(cJSON_IsTrue(item_at(json, "stages_us.binarize_gradient.fused")));
    assert_null(item_at(json, "stages_us.binarize"));
    assert_number(json, "dequeue_latency_us.p50", 5000);
    assert_number(json, "work.recomputed_tiles", 0.375);
    assert_number(json, "levels.1.frames", 1);
    assert_number(json, "levels.1.scale", 0.5);
    assert_number(json, "telemetry.gpu_mhz.mean", 750);
    assert_null(item_at(json, "telemetry.cpu_mhz"));
    assert_string_equal(string_at(json, "telemetry.power_mode"), "10W");
    assert_number(json, "telemetry.power_mode_changes", 1);
    assert_number(json, "event_totals.0.count", 8);
    cJSON_Delete(json);
}

static int ascending(const void *first, const void *second) {
    const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

TEST(percentiles_are_never_low_and_at_most_a_percent_high) {
    static int64_t values_ns[5000];
    for (uint64_t round = 0, seed = 1; round < 40; round++) {
        const int count =
            round % 2 ? 100 * random_between(&seed, 1, 50) : random_between(&seed, 1, 99);
        const int most_doublings = random_between(&seed, 1, 52);
        saccade_report *report = report_create();
        for (int index = 0; index < count; index++) {
            values_ns[index] =
                (int64_t)exp2(most_doublings * fabs((double)random_signed(&seed))) - 1;
            add_result(report, finished_frame((uint64_t)index, values_ns[index]));
        }
        qsort(values_ns, (size_t)count, sizeof values_ns[0], ascending);
        for (int per_mille = 1; per_mille <= 1000; per_mille++) {
            const int64_t exact_ns = values_ns[(count * per_mille - 1) / 1000];
            assert_in_range(saccade_report_latency_ns(report, per_mille / 1000.0), exact_ns,
                            exact_ns + exact_ns / 128);
        }
        assert_int_equal(saccade_report_latency_ns(report, 0), values_ns[0]);
        assert_int_equal(saccade_report_latency_ns(report, 1), values_ns[count - 1]);
        saccade_report_free(report);
    }
}

static int most_misses_in(const char *pattern, size_t window) {
    int most = 0;
    for (const char *start = pattern; *start; start++) {
        int misses = 0;
        for (size_t index = 0; index < window && start[index]; index++)
            misses += start[index] != '.' && start[index] != '?';
        most = misses > most ? misses : most;
    }
    return most;
}

TEST(runs_and_windows_match_a_search_of_every_position) {
    for (uint64_t round = 0, seed = 2; round < 20; round++) {
        char pattern[2600] = ".";
        const int length = random_between(&seed, 2, 2500), odds = random_between(&seed, 4, 60);
        for (int index = 1; index < length; index++) {
            const int draw = random_between(&seed, 0, odds);
            pattern[index] = "LDF?."[draw < 4 && index < length - 1 ? draw : 4];
        }
        size_t longest = 0;
        for (const char *start = pattern; *start; start++)
            longest = strspn(start, "LDF") > longest ? strspn(start, "LDF") : longest;
        cJSON *json = finish(report_of_pattern(pattern));
        assert_number(json, "longest_miss_run.misses", longest);
        assert_number(json, "worst_windows.0.misses", most_misses_in(pattern, 10));
        assert_number(json, "worst_windows.1.misses", most_misses_in(pattern, 100));
        assert_number(json, "worst_windows.2.misses", most_misses_in(pattern, 1000));
        assert_number(json, "log.missing_frames", length - number_at(json, "frames.total"));
        cJSON_Delete(json);
    }
}

TEST(one_slow_frame_in_a_million_stays_in_the_timeline) {
    saccade_report *report = report_create();
    for (uint64_t frame = 0; frame < 1000000; frame++)
        add_result(report, finished_frame(frame, frame == 654321 ? 77 * MS : 5 * MS));
    cJSON *json = finish(report);
    assert_in_range(cJSON_GetArraySize(item_at(json, "timeline")), 200, 400);
    double next_frame = 0;
    for (const cJSON *bin = item_at(json, "timeline.0"); bin; bin = bin->next) {
        const double first_frame = next_frame;
        assert_number(bin, "frame", first_frame);
        next_frame += number_at(bin, "on_time") + number_at(bin, "late");
        assert_number(bin, "latency_us.max",
                      first_frame <= 654321 && 654321 < next_frame ? 77000 : 5000);
    }
    assert_true(next_frame == 1000000);
    assert_number(json, "latency_us.p999", 5000);
    assert_number(json, "jitter_us.stddev", 72);
    assert_number(json, "worst_frames.0.frame", 654321);
    assert_number(json, "worst_frames.9.frame", 8);
    cJSON_Delete(json);
}

TEST(a_run_with_no_result_has_no_latency_rather_than_zero) {
    cJSON *json = finish(report_of_pattern("DF"));
    assert_true(cJSON_IsNull(item_at(json, "latency_us.p50")));
    assert_true(cJSON_IsNull(item_at(json, "slack_us.min")));
    assert_number(json, "miss_rate", 1);
    cJSON_Delete(json);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_run_has_the_figures_worked_out_on_paper),
        cmocka_unit_test(stages_work_and_sensors_are_summed_up),
        cmocka_unit_test(percentiles_are_never_low_and_at_most_a_percent_high),
        cmocka_unit_test(runs_and_windows_match_a_search_of_every_position),
        cmocka_unit_test(one_slow_frame_in_a_million_stays_in_the_timeline),
        cmocka_unit_test(a_run_with_no_result_has_no_latency_rather_than_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
