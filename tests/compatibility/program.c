/* A program as one was written for 0dd0033. It makes every call of that release. */
#include "tests/support/check.h"

#include <math.h>
#include <saccade/camera.h>
#include <saccade/doctor.h>
#include <saccade/saccade.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(WITH_RELEASED_HEADERS) && defined(SACCADE_MAX_SOURCES)
#error "today's headers were found before the release's"
#endif

/* Callers allocate these, or index arrays of them. */
_Static_assert(sizeof(saccade_face) == 80 && sizeof(saccade_image) == 48 &&
                   sizeof(saccade_error) == 1028,
               "a released struct has changed its size");

enum {
    WIDTH = 320,
    HEIGHT = 240
};

static saccade_error error;
static const saccade_result *result;

static saccade_pipeline *open_with(const char *source, const char *name, const char *value) {
    saccade_pipeline *pipeline;
    saccade_settings *settings = saccade_settings_create();
    assert_ok(saccade_settings_load(settings, "settings.ini", &error));
    assert_string_equal(saccade_settings_source(settings), "recording.mkv");
    assert_ok(saccade_settings_set(settings, name, value, &error));
    assert_ok(saccade_pipeline_open(source, settings, &pipeline, &error));
    saccade_settings_free(settings);
    return pipeline;
}

/* The drawing's largest face, as that release found it. Every field is read at its old place. */
static void assert_is_the_drawing(uint64_t frame) {
    const saccade_face released = {.x = 48, .y = 68, .width = 66, .height = 88};
    assert_int_equal(result->frame, frame);
    assert_null(result->file);
    assert_string_equal(saccade_outcome_name(result->status), "on_time");
    assert_string_equal(saccade_cause_name(result->cause), "none");
    assert_null(result->detail);
    assert_true(result->width == WIDTH && result->height == HEIGHT);
    assert_true(result->capture_ns >= 0 && result->deadline_ns == INT64_C(10000000000));
    int64_t sum_ns = 0;
    for (saccade_stage stage = 0; stage < SACCADE_STAGE_COUNT; stage++)
        sum_ns += result->stage_ns[stage] == SACCADE_NOT_MEASURED ? 0 : result->stage_ns[stage];
    assert_int_equal(sum_ns, result->latency_ns);
    assert_string_equal(saccade_stage_name(SACCADE_STAGE_BOXES), "boxes");
    assert_in_range(result->preempted_ns, 0, result->latency_ns);
    assert_true(result->scale == 1 && result->level == 0 && result->active_tiles <= 1);
    assert_true(result->recomputed_tiles == 1 &&
                result->dequeue_latency_ns == SACCADE_NOT_MEASURED);
    require(result->face_count == 3);
    int matches = 0;
    for (const saccade_face *face = result->faces; face < result->faces + 3; face++) {
        assert_true(face->score > 0.8F && face->sharpness > 5 && face->id >= 1 && face->id <= 3);
        assert_true(face->landmarks[0][0] > face->x &&
                    face->landmarks[4][1] < face->y + face->height);
        matches += fabsf(face->x - released.x) < 3 && fabsf(face->y - released.y) < 3 &&
                   fabsf(face->width - released.width) < 3 &&
                   fabsf(face->height - released.height) < 3;
    }
    assert_int_equal(matches, 1);
}

TEST(frames_are_pushed) {
    saccade_image image = {NULL, WIDTH, HEIGHT, WIDTH, SACCADE_FORMAT_NV12, SACCADE_RANGE_FULL,
                           {0}};
    uint8_t *buffer;
    saccade_pipeline *pipeline = open_with(NULL, "frames", "2");
    assert_int_equal(saccade_pipeline_expected_frames(pipeline), 2);
    assert_ok(saccade_pipeline_prepare(pipeline, &image, &buffer, &error));
    saccade_doctor_draw_scene(buffer, WIDTH, HEIGHT, WIDTH);
    image.data = buffer;
    for (uint64_t frame = 0; frame < 2; frame++) {
        assert_ok(saccade_pipeline_push(pipeline, &image, 0, &result, &error));
        assert_is_the_drawing(frame);
    }
    assert_int_equal(saccade_pipeline_push(pipeline, &image, 0, &result, &error), SACCADE_END);
    assert_ok(saccade_pipeline_finish(pipeline, &error));
    assert_int_equal(saccade_report_count(saccade_pipeline_report(pipeline), SACCADE_ON_TIME), 2);
    saccade_pipeline_close(pipeline);
}

TEST(a_source_is_read) {
    static uint8_t gray[WIDTH * HEIGHT];
    char path[64];
    const int file = memfd_create("drawing", 0);
    saccade_doctor_draw_scene(gray, WIDTH, HEIGHT, WIDTH);
    dprintf(file, "YUV4MPEG2 W%d H%d F30:1 Cmono XCOLORRANGE=FULL\nFRAME\n", WIDTH, HEIGHT);
    require(write(file, gray, sizeof gray) == sizeof gray);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    saccade_pipeline *pipeline = open_with(path, "max-miss-rate", "0");
    assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    assert_is_the_drawing(0);
    assert_int_equal(saccade_pipeline_next(pipeline, &result, &error), SACCADE_END);
    saccade_pipeline_stop(pipeline);
    assert_ok(saccade_pipeline_finish(pipeline, &error));
    const char *notice = saccade_pipeline_take_notice(pipeline);
    assert_true(!notice || strstr(notice, "version = 2"));
    saccade_pipeline_close(pipeline);
    close(file);
}

TEST(logs_are_reported_on_and_compared) {
    saccade_report *report, *baseline;
    saccade_report_form form;
    assert_ok(saccade_report_load("late.jsonl", NULL, &report, &error));
    assert_ok(saccade_report_load("log.jsonl", NULL, &baseline, &error));
    assert_int_equal(saccade_report_count(report, SACCADE_LATE), 5);
    assert_int_equal(saccade_report_latency_ns(baseline, 1), 49818026);
    assert_ok(saccade_report_check(baseline, 0.2, 1, &error));
    assert_int_equal(saccade_report_check(report, 0.2, -1, &error), SACCADE_ERROR_BUDGET);
    assert_ok(saccade_report_set_baseline(report, baseline, &error));
    assert_int_equal(saccade_report_check_regression(report, 0.1, &error), SACCADE_ERROR_BUDGET);
    assert_ok(saccade_report_form_of("a.html", &form, &error));
    assert_int_equal(form, SACCADE_REPORT_HTML);
    char *page = saccade_report_render(report, form);
    require(page);
    assert_contains(page, "<html");
    free(page);
    assert_int_equal(saccade_report_save(report, "a.pdf", &error), SACCADE_ERROR_USAGE);
    saccade_report_free(report);
    saccade_report_free(baseline);
}

static void count_finding(const saccade_finding *finding, void *count) {
    assert_true(*finding->topic && *finding->text && finding->health <= SACCADE_BROKEN);
    ++*(int *)count;
}

TEST(the_library_describes_itself_and_the_machine) {
    char *text;
    int findings = 0;
    assert_true(*saccade_version() >= '0');
    assert_string_equal(saccade_settings_describe(0)->name, "source");
    assert_int_equal(saccade_camera_describe("log.jsonl", &text, &error), SACCADE_ERROR_INPUT);
    assert_in_range(saccade_doctor_gpu_kind(), SACCADE_GPU_NONE, SACCADE_GPU_INTEGRATED);
    saccade_doctor_check_machine(NULL, count_finding, &findings);
    saccade_settings *settings = saccade_settings_create();
    assert_ok(saccade_settings_set(settings, "model", "log.jsonl", &error));
    assert_int_equal(saccade_doctor_self_test(settings, count_finding, &findings), SACCADE_BROKEN);
    saccade_settings_free(settings);
    assert_true(findings > 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_pushed),
        cmocka_unit_test(a_source_is_read),
        cmocka_unit_test(logs_are_reported_on_and_compared),
        cmocka_unit_test(the_library_describes_itself_and_the_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
