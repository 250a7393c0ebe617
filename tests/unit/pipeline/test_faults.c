/* Whole runs in which the GPU fails or a camera goes away. The linker's --wrap brings the faults.
 */
#include "pipeline/engine/engine.h"
#include "platform/base/error.h"
#include "platform/base/file.h"
#include "stages/capture/source_kind.h"
#include "tests/support/check.h"
#include "tests/unit/board/board_trees.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define FRAME "FRAME\n12345678"

static saccade_error error;

static struct {
    int gpu_fails_at, detected; /* in frames; 0 for never */
    bool camera;
    int read;
    atomic_bool waiting;
    const char *event;
} script;

enum {
    UNPLUGGED_AT = 3
};

saccade_status __real_engine_submit(engine *detector, saccade_frame *frame, int index,
                                    saccade_error *failure);
saccade_status __wrap_engine_submit(engine *detector, saccade_frame *frame, int index,
                                    saccade_error *failure);
saccade_status __real_source_read(source *input, source_frame *frame, saccade_error *failure);
saccade_status __wrap_source_read(source *input, source_frame *frame, saccade_error *failure);
bool __wrap_source_take_event(source *input, run_event *event);

saccade_status __wrap_engine_submit(engine *detector, saccade_frame *frame, int index,
                                    saccade_error *failure) {
    if (++script.detected == script.gpu_fails_at)
        return FAIL(failure, SACCADE_ERROR_GPU, "the launch failed");
    return __real_engine_submit(detector, frame, index, failure);
}

/* As a camera does, it fails one frame when it is unplugged. The next read waits for a stop. */
saccade_status __wrap_source_read(source *input, source_frame *frame, saccade_error *failure) {
    if (script.camera && script.read++ == UNPLUGGED_AT) {
        script.event = "it was unplugged";
        return FAIL(failure, SACCADE_ERROR_FRAME, "it was unplugged");
    }
    if (script.camera && script.read > UNPLUGGED_AT) {
        script.waiting = true;
        poll(&(struct pollfd){.fd = input->options.stop_descriptor, .events = POLLIN}, 1, -1);
        script.event = "it is back";
        return SACCADE_END;
    }
    return __real_source_read(input, frame, failure);
}

bool __wrap_source_take_event(source *input, run_event *event) {
    (void)input;
    if (!script.event)
        return false;
    *event = (run_event){.kind = "outage", .message = script.event};
    script.event = NULL;
    return true;
}

static saccade_pipeline *open_in(const char *folder) {
    require(chdir(folder) == 0);
    tree_write(folder, "/clip.y4m",
               "YUV4MPEG2 W4 H2 F1000:1 Cmono\n" FRAME FRAME FRAME FRAME FRAME);
    tree_write(folder, "/run.ini",
               "backend = cpu\non-overload = queue\noutput = log\nreport = live.json");
    saccade_settings *settings = saccade_settings_create();
    saccade_pipeline *pipeline;
    assert_ok(saccade_settings_load(settings, "run.ini", &error));
    const saccade_status status = saccade_pipeline_open("clip.y4m", settings, &pipeline, &error);
    saccade_settings_free(settings);
    if (status == SACCADE_ERROR_MODEL)
        skip();
    assert_ok(status);
    return pipeline;
}

static void assert_log_gives_the_report(const char *holding) {
    saccade_report *report;
    byte_buffer live = {0};
    assert_ok(saccade_report_load("log", NULL, &report, &error));
    assert_ok(file_read("live.json", 1 << 20, &live, &error));
    char *later = saccade_report_render(report, SACCADE_REPORT_JSON);
    assert_string_equal(later, (char *)live.data);
    assert_contains(later, holding);
    free(later);
    bytes_free(&live);
    saccade_report_free(report);
}

static void a_gpu_error_ends_the_run_with_a_complete_log_and_report(void **state) {
    const saccade_result *result;
    memset(&script, 0, sizeof script);
    script.gpu_fails_at = 3;
    saccade_pipeline *pipeline = open_in(*state);
    for (int frame = 0; frame < 3; frame++)
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    assert_int_equal(result->status, SACCADE_FAILED);
    assert_int_equal(result->cause, SACCADE_CAUSE_GPU);
    assert_int_equal(saccade_pipeline_next(pipeline, &result, &error), SACCADE_ERROR_GPU);
    assert_string_equal(error.message, "the launch failed");
    assert_ok(saccade_pipeline_finish(pipeline, &error));
    saccade_pipeline_close(pipeline);
    assert_int_equal(script.detected, 3);
    assert_log_gives_the_report("the launch failed");
}

static void an_outage_is_told_while_it_lasts_and_no_event_vanishes(void **state) {
    const saccade_result *result;
    memset(&script, 0, sizeof script);
    script.camera = true;
    saccade_pipeline *pipeline = open_in(*state);
    for (int frame = 0; frame <= UNPLUGGED_AT; frame++)
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    assert_int_equal(result->status, SACCADE_FAILED);
    assert_int_equal(result->cause, SACCADE_CAUSE_SOURCE_LOST);
    assert_string_equal(saccade_pipeline_take_notice(pipeline), "it was unplugged");

    while (!script.waiting)
        usleep(1000);
    assert_ok(saccade_pipeline_finish(pipeline, &error));
    assert_string_equal(saccade_pipeline_take_notice(pipeline), "it is back");
    const char *notice = saccade_pipeline_take_notice(pipeline);
    require(notice);
    assert_contains(notice, "after the last frame: outage");
    saccade_pipeline_close(pipeline);
    assert_log_gives_the_report("\"outage\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TREE_TEST(a_gpu_error_ends_the_run_with_a_complete_log_and_report),
        TREE_TEST(an_outage_is_told_while_it_lasts_and_no_event_vanishes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
