/* Measures through the calls that any user makes, and keeps the bench file. */
#include <saccade/bench.h>

#include "platform/clock.h"
#include "platform/error.h"
#include "platform/json.h"

#include <stdlib.h>
#include <string.h>

#define CASE_NS (2 * NS_PER_S)

enum {
    MIN_FRAMES = 10,
    MAX_FRAMES = 2000,
    PACE_DECIMALS = 6
};

struct saccade_bench {
    char *model;
    saccade_finding_callback callback;
    void *user;
    byte_buffer text; /* the file, with its array of cases still open */
};

static void write_text_or_null(byte_buffer *text, const char *key, const char *value) {
    if (value)
        json_string(text, key, value);
    else
        json_null(text, key);
}

static void write_finding(const saccade_finding *finding, void *user) {
    static const char *const healths[] = {[SACCADE_HEALTHY] = "healthy",
                                          [SACCADE_IMPAIRED] = "impaired",
                                          [SACCADE_BROKEN] = "broken"};
    saccade_bench *bench = user;
    json_new_line(&bench->text, 0);
    json_open(&bench->text, NULL, '{');
    json_string(&bench->text, "topic", finding->topic);
    json_string(&bench->text, "text", finding->text);
    json_string(&bench->text, "health", healths[finding->health]);
    json_close(&bench->text, '}');
    if (bench->callback)
        bench->callback(finding, bench->user);
}

saccade_bench *saccade_bench_create(const char *model, saccade_finding_callback callback,
                                    void *user) {
    saccade_bench *bench = malloc(sizeof *bench);
    if (!bench)
        return NULL;
    *bench = (saccade_bench){.callback = callback, .user = user};
    if (model && !(bench->model = strdup(model))) {
        free(bench);
        return NULL;
    }
    byte_buffer *text = &bench->text;
    json_open(text, NULL, '{');
    json_count(text, "version", 1);
    json_string(text, "saccade", saccade_version());
    json_new_line(text, 0);
    json_open(text, "machine", '[');
    saccade_doctor_check_machine(NULL, write_finding, bench);
    json_close(text, ']');
    json_new_line(text, 0);
    json_open(text, "cases", '[');
    return bench;
}

void saccade_bench_free(saccade_bench *bench) {
    if (!bench)
        return;
    bytes_free(&bench->text);
    free(bench->model);
    free(bench);
}

char *saccade_bench_render(const saccade_bench *bench) {
    byte_buffer file = {0};
    bytes_append(&file, bench->text.data, bench->text.size);
    json_close(&file, ']');
    json_close(&file, '}');
    bytes_append_text(&file, "\n");
    if (file.failed || bench->text.failed)
        bytes_free(&file);
    return (char *)file.data;
}

static void write_pace(byte_buffer *text, double fps) {
    byte_buffer number = {0};
    json_number(&number, NULL, fps, PACE_DECIMALS);
    json_string(text, "pace", fps > 0 && !number.failed ? (const char *)number.data : "none");
    text->failed |= number.failed;
    bytes_free(&number);
}

/* Takes either a report or a failure. */
static void write_case(byte_buffer *text, const saccade_bench_case *test,
                       const saccade_report *report, const char *failure) {
    json_new_line(text, 0);
    json_open(text, NULL, '{');
    write_text_or_null(text, "backend", test->backend);
    write_text_or_null(text, "memory", test->memory);
    write_pace(text, test->fps);
    write_text_or_null(text, "error", failure);
    json_number(text, "width", test->width, 0);
    json_number(text, "height", test->height, 0);
    char *figures = report ? saccade_report_render(report, SACCADE_REPORT_JSON) : NULL;
    json_verbatim(text, "report", figures ? figures : "null");
    free(figures);
    json_close(text, '}');
}

static bool wants_more(const saccade_bench_case *test, uint64_t frames, int64_t elapsed_ns) {
    if (test->frames)
        return frames < test->frames;
    return frames < MIN_FRAMES || (frames < MAX_FRAMES && elapsed_ns < CASE_NS);
}

static saccade_status push_frames(const saccade_bench_case *test, const saccade_image *image,
                                  const uint8_t *scene, uint8_t *buffer, saccade_pipeline *pipeline,
                                  saccade_error *error) {
    const int64_t start_ns = clock_now_ns();
    for (uint64_t frame = 0; wants_more(test, frame, clock_now_ns() - start_ns); frame++) {
        if (test->fps > 0) {
            const struct timespec due =
                clock_timespec(start_ns + (int64_t)((double)frame * 1e9 / test->fps));
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        }
        /* Writing the frame counts, since the memory mode decides what that costs. */
        const int64_t capture_ns = clock_now_ns();
        memcpy(buffer, scene, image->stride * (size_t)image->height);
        const saccade_result *result;
        TRY(saccade_pipeline_push(pipeline, image, capture_ns, &result, error));
        if (result->status == SACCADE_FAILED)
            return FAIL(error, SACCADE_ERROR_FRAME, "%s",
                        result->detail ? result->detail : "failed");
    }
    return saccade_pipeline_finish(pipeline, error);
}

static saccade_status time_gray_frames(const saccade_bench_case *test, saccade_pipeline *pipeline,
                                       saccade_error *error) {
    saccade_image image = {
        .width = test->width, .height = test->height, .stride = (size_t)test->width};
    uint8_t *buffer;
    TRY(saccade_pipeline_prepare(pipeline, &image, &buffer, error));
    image.data = buffer;
    uint8_t *scene = malloc(image.stride * (size_t)image.height);
    if (!scene)
        return FAIL_MEMORY(error, "the scene");
    saccade_doctor_draw_scene(scene, image.width, image.height, image.stride);
    const saccade_status status = push_frames(test, &image, scene, buffer, pipeline, error);
    free(scene);
    return status;
}

static saccade_status measure(const saccade_bench *bench, const saccade_bench_case *test,
                              saccade_settings *settings, saccade_pipeline **pipeline,
                              saccade_error *error) {
    if (!settings)
        return FAIL_MEMORY(error, "the settings");
    const char *const choices[][2] = {{"gate", "off"},
                                      {"model", bench->model},
                                      {"backend", test->backend},
                                      {"memory", test->memory}};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        if (choices[i][1])
            TRY(saccade_settings_set(settings, choices[i][0], choices[i][1], error));
    TRY(saccade_pipeline_open(NULL, settings, pipeline, error));
    return time_gray_frames(test, *pipeline, error);
}

saccade_status saccade_bench_run(saccade_bench *bench, const saccade_bench_case *test,
                                 saccade_bench_figures *figures, saccade_error *error) {
    saccade_settings *settings = saccade_settings_create();
    saccade_pipeline *pipeline = NULL;
    saccade_error failure;
    const saccade_status status = measure(bench, test, settings, &pipeline, &failure);
    if (status == SACCADE_OK) {
        const saccade_report *report = saccade_pipeline_report(pipeline);
        write_case(&bench->text, test, report, NULL);
        *figures = (saccade_bench_figures){.frames = saccade_report_count(report, SACCADE_ON_TIME) +
                                                     saccade_report_count(report, SACCADE_LATE),
                                           .p50_ns = saccade_report_latency_ns(report, 0.5),
                                           .p99_ns = saccade_report_latency_ns(report, 0.99),
                                           .max_ns = saccade_report_latency_ns(report, 1)};
    } else {
        write_case(&bench->text, test, NULL, failure.message);
        error_write(error, status, "%s", failure.message);
    }
    if (pipeline)
        saccade_pipeline_close(pipeline);
    saccade_settings_free(settings);
    return status;
}
