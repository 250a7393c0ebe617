/* Pipelines that read a source, alone and side by side. */
#include "client.h"

#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

static saccade_error error;

typedef struct {
    saccade_pipeline *pipeline;
    uint64_t frames, digest;
    bool out_of_order;
    saccade_status ending;
} playback;

static playback playback_of(saccade_pipeline *pipeline) {
    return (playback){.pipeline = pipeline};
}

static void *play(void *argument) {
    playback *run = argument;
    const saccade_result *result;
    while ((run->ending = saccade_pipeline_next(run->pipeline, &result, NULL)) == SACCADE_OK) {
        run->out_of_order |= result->frame != run->frames++;
        run->digest = run->digest * 31 + faces_digest(result);
    }
    return NULL;
}

static uint64_t count_all(const saccade_report *report) {
    uint64_t total = 0;
    for (saccade_outcome outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        total += saccade_report_count(report, outcome);
    return total;
}

static uint64_t count_logged(const char *path) {
    saccade_report *report;
    assert_ok(saccade_report_load(path, NULL, &report, &error));
    const uint64_t total = count_all(report);
    saccade_report_free(report);
    return total;
}

TEST(every_frame_comes_once_and_then_the_end) {
    playback run = playback_of(OPEN("clip.y4m", "pace", "5000", "loop", "20", "output", "log"));
    assert_int_equal(saccade_pipeline_expected_frames(run.pipeline), 20 * CLIP_FRAMES);
    for (int again = 0; again < 2; again++) {
        play(&run);
        assert_int_equal(run.ending, SACCADE_END);
        assert_int_equal(run.frames, 20 * CLIP_FRAMES);
        assert_false(run.out_of_order);
        assert_ok(saccade_pipeline_finish(run.pipeline, &error));
    }
    assert_int_equal(count_all(saccade_pipeline_report(run.pipeline)), run.frames);
    assert_int_equal(count_logged("log"), run.frames);
    saccade_pipeline_close(run.pipeline);
}

TEST(pipelines_on_threads_give_what_one_gives_alone) {
    static const char *const PACES[] = {"none", "none", "3000", "500"};
    playback runs[4] = {0};
    pthread_t threads[4];
    for (int index = 0; index < 4; index++)
        runs[index].pipeline = OPEN("clip.y4m", "pace", PACES[index], "on-overload", "queue",
                                    "loop", "2", "wait", index == 2 ? "spin" : "sleep");
    play(&runs[0]);
    for (int index = 1; index < 4; index++)
        require(pthread_create(&threads[index], NULL, play, &runs[index]) == 0);
    for (int index = 1; index < 4; index++)
        pthread_join(threads[index], NULL);
    for (int index = 0; index < 4; index++) {
        assert_int_equal(runs[index].frames, 2 * CLIP_FRAMES);
        assert_int_equal(runs[index].digest, runs[0].digest);
        saccade_pipeline_close(runs[index].pipeline);
    }
}

TEST(another_thread_stops_a_run_that_waits_for_its_next_frame) {
    playback run = playback_of(OPEN("clip.y4m", "pace", "0.001"));
    const saccade_result *result;
    pthread_t thread;
    assert_ok(saccade_pipeline_next(run.pipeline, &result, &error));
    require(pthread_create(&thread, NULL, play, &run) == 0);
    saccade_pipeline_stop(run.pipeline);
    pthread_join(thread, NULL);
    assert_int_equal(run.ending, SACCADE_END);
    assert_int_equal(run.frames, 0);
    saccade_pipeline_close(run.pipeline);
}

TEST(a_stop_before_the_first_frame_holds) {
    playback run = playback_of(OPEN("clip.y4m", "loop", "0", "duration", "1h"));
    saccade_pipeline_stop(run.pipeline);
    play(&run);
    assert_int_equal(run.ending, SACCADE_END);
    assert_int_equal(run.frames, 0);
    saccade_pipeline_close(run.pipeline);
}

static size_t count_entries(const char *folder) {
    DIR *entries = opendir(folder);
    require(entries);
    size_t count = 0;
    while (readdir(entries))
        count++;
    closedir(entries);
    return count;
}

TEST(closing_mid_run_completes_the_log_and_leaves_nothing_open) {
    const size_t descriptors = count_entries("/proc/self/fd");
    saccade_pipeline *pipeline =
        OPEN("clip.y4m", "pace", "1000", "loop", "0", "on-overload", "queue", "output", "log",
             "annotate", "out", "trace", "trace");
    const saccade_result *result;
    assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    usleep(20000);
    assert_ok(saccade_pipeline_finish(pipeline, &error));
    const saccade_report *report = saccade_pipeline_report(pipeline);
    assert_int_equal(count_logged("log"), count_all(report));
    assert_int_equal(saccade_report_count(report, SACCADE_DROPPED), count_all(report) - 1);
    saccade_pipeline_close(pipeline);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

TEST(the_callers_thread_gets_its_cpus_back) {
    cpu_set_t before, during, after;
    char cpu[16];
    sched_getaffinity(0, sizeof before, &before);
    snprintf(cpu, sizeof cpu, "%d", sched_getcpu());
    playback run = playback_of(OPEN("clip.y4m", "pace", "none", "cpus", cpu));
    play(&run);
    sched_getaffinity(0, sizeof during, &during);
    saccade_pipeline_close(run.pipeline);
    sched_getaffinity(0, sizeof after, &after);
    assert_int_equal(CPU_COUNT(&during), 1);
    assert_true(CPU_EQUAL(&before, &after));
}

TEST(a_notice_is_given_once) {
    saccade_pipeline *pipeline = OPEN("clip.y4m", "backend", "auto");
    const char *notice = saccade_pipeline_take_notice(pipeline);
    require(notice);
    assert_contains(notice, "using ");
    while ((notice = saccade_pipeline_take_notice(pipeline)))
        assert_null(strstr(notice, "using "));
    saccade_pipeline_close(pipeline);
}

TEST(wrong_calls_are_errors) {
    saccade_pipeline *pipeline = OPEN("clip.y4m", NULL);
    const saccade_result *result;
    const saccade_image image = {.data = (const uint8_t *)"", .width = 1, .height = 1, .stride = 1};
    assert_int_equal(saccade_pipeline_push(pipeline, &image, 0, &result, NULL),
                     SACCADE_ERROR_USAGE);
    assert_int_equal(saccade_pipeline_next(pipeline, NULL, NULL), SACCADE_ERROR_USAGE);
    saccade_pipeline_close(pipeline);
    assert_int_equal(saccade_pipeline_open("", NULL, &pipeline, NULL), SACCADE_ERROR_USAGE);
    assert_int_equal(saccade_pipeline_open("clip.y4m", NULL, NULL, NULL), SACCADE_ERROR_USAGE);
    assert_int_equal(saccade_pipeline_open("gone", NULL, &pipeline, &error), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "gone: No such file");
    assert_null(pipeline);
    assert_int_equal(saccade_pipeline_next(NULL, &result, NULL), SACCADE_ERROR_USAGE);
    assert_int_equal(saccade_pipeline_finish(NULL, NULL), SACCADE_ERROR_USAGE);
    assert_int_equal(saccade_settings_set(NULL, "loop", "1", NULL), SACCADE_ERROR_USAGE);
    assert_int_equal(saccade_pipeline_expected_frames(NULL), 0);
    assert_null(saccade_pipeline_report(NULL));
    assert_null(saccade_pipeline_take_notice(NULL));
    saccade_pipeline_stop(NULL);
    saccade_pipeline_close(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_frame_comes_once_and_then_the_end),
        cmocka_unit_test(pipelines_on_threads_give_what_one_gives_alone),
        cmocka_unit_test(another_thread_stops_a_run_that_waits_for_its_next_frame),
        cmocka_unit_test(a_stop_before_the_first_frame_holds),
        cmocka_unit_test(closing_mid_run_completes_the_log_and_leaves_nothing_open),
        cmocka_unit_test(the_callers_thread_gets_its_cpus_back),
        cmocka_unit_test(a_notice_is_given_once),
        cmocka_unit_test(wrong_calls_are_errors),
    };
    if (!enter_scratch_folder())
        return EXIT_SKIPPED;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_scratch_folder();
    return failures;
}
