/* Measures through the calls that any user makes, and keeps the bench file. */
#include <saccade/bench.h>

#include "pipeline/doctor/bench_capacity.h"
#include "pipeline/doctor/self_test.h"
#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/base/json.h"
#include "platform/image/image.h"
#include "platform/os/clock.h"
#include "stages/capture/picture/picture.h"
#include "stages/output/encode/encode.h"

#include <stdlib.h>
#include <string.h>

#define CASE_NS (2 * NS_PER_S)

enum {
    MIN_FRAMES = 10,
    MAX_FRAMES = 2000,
    PACE_DECIMALS = 6,
    JPEG_QUALITY = 80
};

struct saccade_bench {
    char *model;
    saccade_finding_callback callback;
    void *user;
    byte_buffer text;                    /* the file, with its array of gray cases still open */
    byte_buffer mjpeg_cases, capacities; /* the elements of further arrays */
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
    bytes_free(&bench->mjpeg_cases);
    bytes_free(&bench->capacities);
    free(bench->model);
    free(bench);
}

static void write_array(byte_buffer *file, const char *key, const byte_buffer *elements) {
    json_new_line(file, 0);
    json_open(file, key, '[');
    if (elements->size)
        bytes_append(file, elements->data, elements->size);
    json_close(file, ']');
    file->failed |= elements->failed;
}

char *saccade_bench_render(const saccade_bench *bench) {
    byte_buffer file = {0};
    bytes_append(&file, bench->text.data, bench->text.size);
    json_close(&file, ']');
    write_array(&file, "mjpeg_cases", &bench->mjpeg_cases);
    write_array(&file, "capacities", &bench->capacities);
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

saccade_status saccade_bench_find_capacity(saccade_bench *bench, const saccade_bench_streams *test,
                                           saccade_bench_capacity *capacity, saccade_error *error) {
    saccade_error failure;
    const saccade_status status = capacity_find(test, bench->model, capacity, &failure);
    byte_buffer *text = &bench->capacities;
    json_new_line(text, 0);
    json_open(text, NULL, '{');
    write_text_or_null(text, "codec", test->video ? "video" : test->codec);
    write_text_or_null(text, "backend", capacity->backend);
    write_text_or_null(text, "memory", test->memory);
    write_pace(text, json_rounded(capacity->fps, 2));
    write_text_or_null(text, "error", status == SACCADE_OK ? NULL : failure.message);
    json_number(text, "width", capacity->width, 0);
    json_number(text, "height", capacity->height, 0);
    write_text_or_null(text, "decoded_on", capacity->decode);
    json_number(text, "sources", max_int(test->sources, 1), 0);
    json_count(text, "frames", capacity->frames);
    json_count(text, "missed", capacity->missed);
    json_number(text, "most_sources", capacity->most_sources, 0);
    json_close(text, '}');
    return status == SACCADE_OK ? SACCADE_OK : FAIL(error, status, "%s", failure.message);
}

/* One case, from its settings to its end. */
typedef struct {
    saccade_bench_case test;
    saccade_settings *settings;
    saccade_pipeline *pipeline;
    byte_buffer scene, jpeg;
    saccade_input input;
    uint8_t *shared; /* that a gray frame is written to */
} trial;

/* Takes either a report or a failure. */
static void write_case(saccade_bench *bench, const trial *run, const saccade_report *report,
                       const char *failure) {
    const saccade_bench_case *test = &run->test;
    byte_buffer *text = test->decode ? &bench->mjpeg_cases : &bench->text;
    json_new_line(text, 0);
    json_open(text, NULL, '{');
    write_text_or_null(text, "backend", test->backend);
    write_text_or_null(text, "memory", test->memory);
    if (test->decode) {
        json_string(text, "decode", test->decode);
        json_count(text, "jpeg_bytes", run->jpeg.size);
    }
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

static saccade_status push_frames(trial *run, saccade_error *error) {
    const saccade_bench_case *test = &run->test;
    const int64_t start_ns = clock_now_ns();
    for (uint64_t frame = 0; wants_more(test, frame, clock_now_ns() - start_ns); frame++) {
        if (test->fps > 0) {
            const struct timespec due =
                clock_timespec(start_ns + (int64_t)((double)frame * 1e9 / test->fps));
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        }
        /* Writing the frame counts, since the memory mode decides what that costs. */
        run->input.monotonic_ns = clock_now_ns();
        if (run->shared)
            memcpy(run->shared, run->scene.data, run->scene.size);
        const saccade_result *result;
        TRY(saccade_pipeline_push_input(run->pipeline, &run->input, &result, error));
        if (result->status == SACCADE_FAILED)
            return FAIL(error, SACCADE_ERROR_FRAME, "%s",
                        result->detail ? result->detail : "failed");
        if (test->decode && strcmp(test->decode, "gpu") == 0 && strcmp(result->decode, "gpu") != 0)
            return FAIL(error, SACCADE_ERROR_FRAME, "the GPU leaves this JPEG to the CPU");
        run->test.width = result->width;
        run->test.height = result->height;
    }
    return saccade_pipeline_finish(run->pipeline, error);
}

/* With room for `channels` of each pixel. */
static saccade_status draw_scene(trial *run, size_t channels, saccade_error *error) {
    const saccade_bench_case *test = &run->test;
    TRY(image_check_size(test->width, test->height, error));
    const size_t pixels = (size_t)test->width * (size_t)test->height;
    if (!bytes_reserve(&run->scene, pixels * channels))
        return FAIL_MEMORY(error, "the scene");
    run->scene.size = pixels;
    saccade_doctor_draw_scene(run->scene.data, test->width, test->height, (size_t)test->width);
    return SACCADE_OK;
}

static saccade_status prepare_gray(trial *run, saccade_error *error) {
    saccade_image *image = &run->input.image;
    TRY(draw_scene(run, 1, error));
    *image = (saccade_image){
        .width = run->test.width, .height = run->test.height, .stride = (size_t)run->test.width};
    TRY(saccade_pipeline_prepare(run->pipeline, image, &run->shared, error));
    image->data = run->shared;
    return SACCADE_OK;
}

static saccade_status encode_scene(trial *run, saccade_error *error) {
    const int width = run->test.width, height = run->test.height;
    TRY(draw_scene(run, 3, error));
    scene_draw_grainy(run->scene.data, width, height);
    return encode_jpeg(run->scene.data, width, height, JPEG_QUALITY, &run->jpeg, error);
}

static saccade_status prepare_mjpeg(trial *run, saccade_error *error) {
    const char *path = run->test.jpeg_path;
    TRY(path ? file_read(path, PICTURE_MAX_BYTES, &run->jpeg, error) : encode_scene(run, error));
    if (path && !jpeg_starts_at(run->jpeg.data, run->jpeg.size))
        return FAIL(error, SACCADE_ERROR_INPUT, "%s is not a JPEG", path);
    run->input = (saccade_input){.encoded = run->jpeg.data, .encoded_size = run->jpeg.size};
    return saccade_pipeline_prepare_input(run->pipeline, 0, &run->input, error);
}

static saccade_status measure(const saccade_bench *bench, trial *run, saccade_error *error) {
    if (!(run->settings = saccade_settings_create()))
        return FAIL_MEMORY(error, "the settings");
    const char *const choices[][2] = {{"gate", "off"},
                                      {"model", bench->model},
                                      {"backend", run->test.backend},
                                      {"memory", run->test.memory},
                                      {"decode", run->test.decode}};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (choices[i][1])
            TRY(saccade_settings_set(run->settings, choices[i][0], choices[i][1], error));
    TRY(saccade_pipeline_open(NULL, run->settings, &run->pipeline, error));
    TRY(run->test.decode ? prepare_mjpeg(run, error) : prepare_gray(run, error));
    return push_frames(run, error);
}

saccade_status saccade_bench_run(saccade_bench *bench, const saccade_bench_case *test,
                                 saccade_bench_figures *figures, saccade_error *error) {
    trial run = {.test = *test};
    saccade_error failure;
    const saccade_status status = measure(bench, &run, &failure);
    *figures = (saccade_bench_figures){.width = run.test.width, .height = run.test.height};
    if (status == SACCADE_OK) {
        const saccade_report *report = saccade_pipeline_report(run.pipeline);
        write_case(bench, &run, report, NULL);
        figures->frames = saccade_report_count(report, SACCADE_ON_TIME) +
                          saccade_report_count(report, SACCADE_LATE);
        figures->p50_ns = saccade_report_latency_ns(report, 0.5);
        figures->p99_ns = saccade_report_latency_ns(report, 0.99);
        figures->max_ns = saccade_report_latency_ns(report, 1);
    } else {
        write_case(bench, &run, NULL, failure.message);
        error_write(error, status, "%s", failure.message);
    }
    if (run.pipeline)
        saccade_pipeline_close(run.pipeline);
    saccade_settings_free(run.settings);
    bytes_free(&run.scene);
    bytes_free(&run.jpeg);
    return status;
}
