#include "records.h"

#include "platform/base/inline.h"
#include "tests/support/check.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static saccade_error error;
static const char *const NAMES[] = {"door", "back yard", "<u>\xc3\xa9"};

static saccade_result of_source(size_t index, saccade_result result) {
    result.source = NAMES[index];
    result.source_index = index;
    return result;
}

/* Ten frames each: the door's take 1 ms, and the yard's `yard_ns`, spent waiting for the door. */
static saccade_report *door_and_yard(int64_t yard_ns) {
    saccade_report *group = report_create_group(NAMES, 2);
    for (uint64_t frame = 0; frame < 10; frame++) {
        saccade_result yard = of_source(1, finished_frame(frame, yard_ns));
        yard.cause = SACCADE_CAUSE_OTHER_SOURCE;
        yard.waited_for = NAMES[0];
        add_result(group, yard);
        add_result(group, of_source(0, finished_frame(frame, MS)));
    }
    return group;
}

TEST(a_shared_log_gives_the_live_report_byte_for_byte) {
    for (uint64_t seed = 1; seed <= 12; seed++) {
        const size_t count = 1 + seed % COUNT_OF(NAMES);
        saccade_report *live = report_create_group(NAMES, count), *loaded;
        byte_buffer log = {0};
        random_group_run(seed, (int)(seed * seed * 4), NAMES, count, live, &log);
        assert_ok(load_bytes(log.data, log.size, &loaded, &error));
        assert_same_forms(loaded, live);
        saccade_report_free(live);
        saccade_report_free(loaded);
        bytes_free(&log);
    }
}

TEST(a_source_in_a_group_has_the_report_that_it_has_alone) {
    saccade_report *group = door_and_yard(30 * MS), *alone = report_create();
    for (uint64_t frame = 0; frame < 10; frame++)
        add_result(alone, finished_frame(frame, MS));
    assert_same_forms(saccade_report_of_source(group, 0), alone);
    assert_ptr_equal(saccade_report_of_source(alone, 0), alone);
    assert_string_equal(saccade_report_source_name(alone, 0), "cam0");
    assert_int_equal(saccade_report_source_count(group), 2);
    assert_string_equal(saccade_report_source_name(group, 1), "back yard");
    assert_null(saccade_report_source_name(group, 2));
    assert_null(saccade_report_of_source(group, 2));
    cJSON *json = json_of_report(group), *lone_json = json_of_report(alone);
    assert_true(cJSON_Compare(item_at(json, "sources.door"), lone_json, true));
    cJSON_Delete(json);
    cJSON_Delete(lone_json);
    saccade_report_free(group);
    saccade_report_free(alone);
}

TEST(a_group_adds_up_its_sources_and_says_who_waited) {
    saccade_report *group = door_and_yard(30 * MS);
    assert_int_equal(saccade_report_count(group, SACCADE_LATE), 10);
    assert_int_equal(saccade_report_latency_ns(group, 0.5), MS);
    assert_int_equal(saccade_report_latency_ns(group, 0.51), 30 * MS);
    cJSON *json = json_of_report(group);
    assert_number(json, "version", 2);
    assert_number(json, "frames.total", 20);
    assert_number(json, "miss_rate", 0.5);
    assert_number(json, "sources.back yard.waited_for.door", 10);
    cJSON_Delete(json);
    char *summary = saccade_report_render(group, SACCADE_REPORT_SUMMARY);
    assert_string_equal(
        summary,
        "Deadlines missed on 1 of 2 sources: back yard\n"
        "  source     frames   fps  deadline       p50       p99       max  missed  main cause\n"
        "  door           10  50.0  20.00 ms   1.00 ms   1.00 ms   1.00 ms      0%\n"
        "  back yard      10  50.0  20.00 ms  30.00 ms  30.00 ms  30.00 ms    100%  other_source\n"
        "\n"
        "Who waited for whom\n"
        "  source     waited for  misses  of its frames\n"
        "  back yard  door            10           100%\n");
    free(summary);
    saccade_report_free(group);
}

TEST(each_source_is_held_to_the_limit) {
    saccade_report *group = door_and_yard(30 * MS);
    assert_int_equal(saccade_report_check(group, 0.6, -1, &error), SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "source back yard: the miss rate is 100%");
    assert_ok(saccade_report_check(saccade_report_of_source(group, 0), 0, 0, &error));
    saccade_report_free(group);

    group = report_create_group(NAMES, 3);
    add_result(group, of_source(1, finished_frame(0, MS)));
    assert_int_equal(saccade_report_check(group, 1, -1, &error), SACCADE_ERROR_BUDGET);
    assert_contains(error.message,
                    "door: the budget cannot be checked: no frame was seen; also failing: <u>");
    char *html = saccade_report_render(group, SACCADE_REPORT_HTML);
    assert_null(strstr(html, "<u>"));
    free(html);
    saccade_report_free(group);
}

TEST(a_copy_has_the_chosen_sources_as_they_were) {
    saccade_report *group = door_and_yard(30 * MS), *copy = report_copy_of(group, 2);
    assert_int_equal(saccade_report_source_count(copy), 1);
    assert_same_forms(saccade_report_of_source(copy, 0), saccade_report_of_source(group, 1));
    add_result(group, of_source(1, finished_frame(10, 30 * MS)));
    saccade_report_free(group);
    assert_int_equal(saccade_report_count(copy, SACCADE_LATE), 10);
    saccade_report_free(copy);
}

static saccade_status compare(saccade_report *report, const saccade_report *baseline) {
    assert_ok(saccade_report_set_baseline(report, baseline, &error));
    return saccade_report_check_regression(report, 0.1, &error);
}

TEST(baselines_pair_by_name) {
    saccade_report *before = door_and_yard(5 * MS), *slower = door_and_yard(6 * MS);
    saccade_report *yard = report_copy_of(before, 2);
    saccade_report *swapped = report_create_group((const char *[]){NAMES[1], NAMES[0]}, 2);
    for (uint64_t frame = 0; frame < 20; frame++)
        add_result(swapped,
                   of_source(frame % 2, finished_frame(frame / 2, frame % 2 ? MS : 5 * MS)));
    assert_ok(compare(swapped, before));
    assert_int_equal(compare(slower, swapped), SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "source back yard: regression: p50 latency rose from 5.00 ms");
    assert_int_equal(compare(swapped, yard), SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "door: the runs cannot be compared: the baseline has no source");
    assert_int_equal(compare(yard, before), SACCADE_ERROR_BUDGET);
    assert_contains(error.message, "the run lacks the baseline's source door");
    saccade_report_free(before);
    saccade_report_free(slower);
    saccade_report_free(yard);
    saccade_report_free(swapped);
}

TEST(a_shared_line_names_its_source) {
    saccade_result result =
        of_source(1, lost_frame(7, SACCADE_DROPPED, SACCADE_CAUSE_OTHER_SOURCE));
    result.waited_for = NAMES[0];
    result.media_ns = 1500;
    byte_buffer line = {0};
    frame_log_append(&line, &(frame_record){.result = &result, .run = "{}", .names_source = true});
    assert_string_equal(
        (char *)line.data,
        "{\"frame\":7,\"source\":\"back "
        "yard\",\"version\":2,\"source_index\":1,\"status\":\"dropped\","
        "\"cause\":\"other_source\",\"waited_for\":\"door\",\"capture_us\":140000,\"media_us\":1.5,"
        "\"deadline_us\":20000,\"stages_us\":{},\"faces\":[],\"run\":{}}\n");
    bytes_free(&line);
}

typedef struct {
    saccade_report *group;
    atomic_bool is_enough;
    uint64_t frames;
} feeder;

static void *feed(void *argument) {
    feeder *self = argument;
    do {
        for (size_t index = 0; index < 2; index++) {
            const int64_t latency_ns = 1 + (int64_t)(self->frames * self->frames % (40 * MS));
            const saccade_result result =
                of_source(index, finished_frame(self->frames, latency_ns));
            report_add(self->group,
                       &(frame_record){.result = &result, .run = self->frames ? NULL : "{}"});
        }
        self->frames++;
        sched_yield();
    } while (!self->is_enough);
    return NULL;
}

TEST(a_report_is_whole_while_another_thread_feeds_it) {
    feeder fed = {.group = report_create_group(NAMES, 2)};
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, feed, &fed), 0);
    for (int round = 0; round < 20; round++) {
        assert_ok(saccade_report_set_baseline(fed.group, fed.group, &error));
        saccade_report_check(fed.group, 0, 0, &error);
        saccade_report_latency_ns(fed.group, 0.5);
        cJSON *json = json_of_report(fed.group);
        assert_number(json, "sources.door.latency_us.count",
                      number_at(json, "sources.door.frames.total"));
        cJSON_Delete(json);
    }
    fed.is_enough = true;
    pthread_join(writer, NULL);
    assert_int_equal(saccade_report_count(fed.group, SACCADE_ON_TIME) +
                         saccade_report_count(fed.group, SACCADE_LATE),
                     2 * fed.frames);
    saccade_report_free(fed.group);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shared_log_gives_the_live_report_byte_for_byte),
        cmocka_unit_test(a_source_in_a_group_has_the_report_that_it_has_alone),
        cmocka_unit_test(a_group_adds_up_its_sources_and_says_who_waited),
        cmocka_unit_test(each_source_is_held_to_the_limit),
        cmocka_unit_test(a_copy_has_the_chosen_sources_as_they_were),
        cmocka_unit_test(baselines_pair_by_name),
        cmocka_unit_test(a_shared_line_names_its_source),
        cmocka_unit_test(a_report_is_whole_while_another_thread_feeds_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
