/* Each CUDA call of a run fails in turn. The run must end in an error that names the cause or give
 * the right faces, account for its frames, break no rule and leak nothing. */
#include "platform/base/file.h"
#include "platform/base/inline.h"
#include "tests/tegra/trial.h"

#include <stdio.h>

/* So small that hundreds of runs are quick. */
#define SOURCE_SETTINGS "size=32x32 format=GREY fps=30 gate=off "

enum {
    SIDE = 32,
    FRAMES = 2
};

static run_record expected, actual;

static void save_clip(void) {
    uint8_t clip[FRAMES][SIDE * SIDE];
    saccade_error error;
    for (int frame = 0; frame < FRAMES; frame++)
        portrait_draw(clip[frame], SIDE, SIDE, frame);
    assert_ok(file_save("clip", clip, sizeof clip, &error));
    play(open_pipeline("clip", SOURCE_SETTINGS "pace=none backend=cpu"), &expected);
    assert_false(same_faces(&expected.frames[0], &expected.frames[1]));
}

static void assert_blames_cuda(const saccade_error *error) {
    if (error->status != SACCADE_ERROR_GPU || !strstr(error->message, "CUDA failed"))
        fail_msg("a failure of %s gave status %d and \"%s\"", stand_in_count().failed_call,
                 error->status, error->message);
}

static uint64_t count_frames(const saccade_report *report) {
    uint64_t frames = 0;
    for (saccade_outcome outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        frames += saccade_report_count(report, outcome);
    return frames;
}

static void assert_log_matches(const saccade_report *live) {
    saccade_report *logged;
    saccade_error error;
    assert_ok(saccade_report_load("log", NULL, &logged, &error));
    for (saccade_outcome outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        assert_int_equal(saccade_report_count(logged, outcome),
                         saccade_report_count(live, outcome));
    saccade_report_free(logged);
}

typedef enum {
    REFUSED_TO_OPEN,
    ENDED_EARLY,
    COMPLETED,
    ENDING_COUNT
} ending;

static ending run_once(const char *choices) {
    saccade_pipeline *pipeline;
    saccade_error error;
    if (try_to_open("clip", choices, &pipeline, &error) != SACCADE_OK) {
        assert_blames_cuda(&error);
        assert_null(pipeline);
        return REFUSED_TO_OPEN;
    }
    take_results(pipeline, &actual);
    const saccade_status finished = saccade_pipeline_finish(pipeline, &error);
    for (int frame = 0; frame < actual.count; frame++)
        assert_true(!actual.frames[frame].detected ||
                    same_faces(&expected.frames[frame], &actual.frames[frame]));
    assert_true(count_frames(saccade_pipeline_report(pipeline)) >= (uint64_t)actual.count);
    if (actual.count)
        assert_log_matches(saccade_pipeline_report(pipeline));
    saccade_pipeline_close(pipeline);
    if (actual.ending.status == SACCADE_END && finished == SACCADE_OK) {
        assert_int_equal(actual.detected, FRAMES);
        return COMPLETED;
    }
    assert_blames_cuda(actual.ending.status == SACCADE_END ? &error : &actual.ending);
    return ENDED_EARLY;
}

typedef struct {
    const char *choices;
    stand_in_failure failure;
    bool with_captures; /* whose calls are most of a run's, and alike in every mode */
    int calls;          /* how many to try, or 0 for all */
    int endings[ENDING_COUNT];
} sweep;

static ending run_with_failure(const sweep *plan, int call) {
    char all[256];
    snprintf(all, sizeof all, SOURCE_SETTINGS "pace=none output=log %s", plan->choices);
    switch_board(BOARD_ORIN);
    if (!plan->with_captures)
        stand_in_ignore_captures();
    stand_in_fail_call(call, plan->failure);
    return run_once(all);
}

static sweep fail_each_call(sweep plan) {
    save_clip();
    assert_int_equal(run_with_failure(&plan, 0), COMPLETED);
    const int last_call = plan.calls ? plan.calls : stand_in_count().calls;
    for (int call = 1; call <= last_call; call++) {
        plan.endings[run_with_failure(&plan, call)]++;
        assert_true(*stand_in_count().failed_call);
    }
    return plan;
}

static void assert_survives(const char *choices, bool with_captures) {
    for (stand_in_failure failure = FAIL_ONCE; failure <= FAIL_FOR_GOOD; failure++) {
        const sweep done = fail_each_call(
            (sweep){.choices = choices, .failure = failure, .with_captures = with_captures});
        assert_true(done.endings[REFUSED_TO_OPEN] > 0);
        assert_true(done.endings[ENDED_EARLY] > done.endings[COMPLETED]);
    }
}

TEST(with_managed_memory) {
    assert_survives("memory=managed", true);
}

TEST(with_pinned_memory_and_a_sleeping_wait) {
    assert_survives("memory=pinned wait=sleep", false);
}

TEST(with_device_memory_and_a_dump) {
    assert_survives("memory=device dump=gradient=gradient", false);
}

TEST(with_a_capture_thread) {
    const sweep done =
        fail_each_call((sweep){.choices = "pace=1000 on-overload=queue", .failure = FAIL_FOR_GOOD});
    assert_true(done.endings[ENDED_EARLY] > done.endings[COMPLETED]);
}

static int calls_to_open(const char *choices) {
    switch_board(BOARD_ORIN);
    stand_in_ignore_captures();
    saccade_pipeline *pipeline = open_pipeline(NULL, "%s", choices);
    const int calls = stand_in_count().calls;
    saccade_pipeline_close(pipeline);
    return calls;
}

TEST(auto_falls_back_to_the_cpu_and_says_why) {
    const sweep done = fail_each_call((sweep){.choices = "backend=auto",
                                              .failure = FAIL_FOR_GOOD,
                                              .calls = calls_to_open("backend=auto")});
    assert_int_equal(done.endings[COMPLETED], done.calls);
    assert_contains(text_of("log"), "\"backend\":\"cpu\",\"backend_reason\":\"CUDA failed");
}

TEST(auto_takes_pinned_memory_if_managed_memory_fails_its_check) {
    save_clip();
    const sweep plan = {.choices = "backend=auto kernels=wmma", .failure = FAIL_ONCE};
    /* Of the calls that open a back end with nothing to tune, the middle ones are the check's. */
    assert_int_equal(run_with_failure(&plan, calls_to_open(plan.choices) / 2), COMPLETED);
    assert_contains(text_of("log"),
                    "\"backend\":\"cuda\",\"backend_reason\":\"managed memory failed");
    assert_contains(text_of("log"), "\"memory\":\"pinned\"");
}

TEST(a_gpu_lost_with_frames_in_flight_leaves_a_whole_log_and_report) {
    enum {
        GOOD_FRAMES = 3
    };
    portrait_save_clip("clip", 2 * PORTRAIT_STEPS, 1);
    /* From the hand-over to the hand-back. */
    for (int call = 1; call <= 7; call++) {
        const saccade_result *result;
        saccade_error error;
        switch_board(BOARD_ORIN);
        saccade_pipeline *pipeline =
            open_pipeline("clip", CLIP_SETTINGS "pace=1000 loop=0 on-overload=queue output=log "
                                                "report=report.json annotate=seen.mjpeg");
        for (int frame = 0; frame < GOOD_FRAMES; frame++)
            assert_ok(saccade_pipeline_next(pipeline, &result, &error));
        stand_in_fail_call(call, FAIL_FOR_GOOD);
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
        assert_int_equal(result->status, SACCADE_FAILED);
        assert_int_equal(result->cause, SACCADE_CAUSE_GPU);
        assert_contains(result->detail, "the GPU is lost");
        assert_int_equal(saccade_pipeline_next(pipeline, &result, &error), SACCADE_ERROR_GPU);
        assert_blames_cuda(&error);
        assert_ok(saccade_pipeline_finish(pipeline, &error));
        assert_log_matches(saccade_pipeline_report(pipeline));
        saccade_pipeline_close(pipeline);
        assert_contains(text_of("log"), "\"frame\":3,\"status\":\"failed\",\"cause\":\"gpu\"");
        assert_contains(text_of("report.json"), "\"failed\":1");
        assert_contains(text_of("report.json"), "\"missing_frames\":0");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TRIAL(with_managed_memory),
        TRIAL(with_pinned_memory_and_a_sleeping_wait),
        TRIAL(with_device_memory_and_a_dump),
        TRIAL(with_a_capture_thread),
        TRIAL(auto_falls_back_to_the_cpu_and_says_why),
        TRIAL(auto_takes_pinned_memory_if_managed_memory_fails_its_check),
        TRIAL(a_gpu_lost_with_frames_in_flight_leaves_a_whole_log_and_report),
    };
    return portrait_load() ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
