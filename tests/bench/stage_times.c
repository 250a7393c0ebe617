/* What the user's stages cost, through the public API. It prints a line of JSON for each figure.
 *
 *     stage_times [SETTING VALUE]...          such as: gpu-sms 8 memory device
 *
 * "empty_stage" is the median latency with an empty C stage less that without, in frames that take
 * turns. "crops" is the median time of a stage that only asks for 16 crops of a 1080p NV12 frame,
 * launch and wait included. "beside_slow_stage" counts the misses of two sources of 30 frames a
 * second, of which one has a stage that takes three periods. */
#include <math.h>
#include <saccade/doctor.h>
#include <saccade/saccade.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

enum {
    WIDTH = 1920,
    HEIGHT = 1080,
    EMPTY_FRAMES = 2000,
    CROP_FRAMES = 101,
    CROPS = 16,
    PACED_FRAMES = 90,
    PERIOD_NS = 33333333
};

static saccade_error error;
static char **given_settings;
static uint8_t picture[WIDTH * HEIGHT * 3 / 2];

static void check(saccade_status status) {
    if (status != SACCADE_OK) {
        fprintf(stderr, "stage_times: %s\n", error.message);
        exit(1);
    }
}

static int compare(const void *first, const void *second) {
    const int64_t one = *(const int64_t *)first, other = *(const int64_t *)second;
    return (one > other) - (one < other);
}

static double median_us(int64_t *times_ns, size_t count) {
    qsort(times_ns, count, sizeof *times_ns, compare);
    const int64_t median_ns = times_ns[count / 2];
    return (double)median_ns / 1e3;
}

static saccade_settings *make_settings(void) {
    saccade_settings *settings = saccade_settings_create();
    for (char **words = given_settings; words[0] && words[1]; words += 2)
        check(saccade_settings_set(settings, words[0], words[1], &error));
    return settings;
}

static saccade_pipeline *open_with(saccade_settings *settings) {
    saccade_pipeline *pipeline;
    check(saccade_pipeline_open_sources(settings, &pipeline, &error));
    saccade_settings_free(settings);
    return pipeline;
}

static saccade_input gray_input(int width, int height) {
    return (saccade_input){
        .image = {.data = picture, .width = width, .height = height, .stride = WIDTH}};
}

static saccade_status do_nothing(void *state, saccade_work *work, saccade_error *failure) {
    (void)state, (void)work, (void)failure;
    return SACCADE_OK;
}

/* A pushed frame's stages run on the caller's thread, and a submitted one's on their own. */
static void time_empty_stage(bool submits) {
    static int64_t latency_ns[2][EMPTY_FRAMES];
    const saccade_input input = gray_input(64, 64);
    saccade_pipeline *pipelines[2];
    for (int staged = 0; staged < 2; staged++) {
        saccade_settings *settings = make_settings();
        if (staged)
            check(saccade_settings_add_stage(settings, NULL, "empty",
                                             &(saccade_user_stage){.run = do_nothing}, &error));
        pipelines[staged] = open_with(settings);
        check(saccade_pipeline_prepare_input(pipelines[staged], 0, &input, &error));
        if (submits)
            check(saccade_pipeline_start(pipelines[staged], &error));
    }
    for (int frame = 0; frame < 2 * EMPTY_FRAMES; frame++) {
        saccade_pipeline *pipeline = pipelines[frame % 2];
        const saccade_result *result = NULL;
        if (submits)
            check(saccade_pipeline_submit(pipeline, 0, &input, &error));
        check(submits ? saccade_pipeline_next(pipeline, &result, &error)
                      : saccade_pipeline_push_input(pipeline, &input, &result, &error));
        latency_ns[frame % 2][frame / 2] = result->latency_ns;
    }
    const double plain_us = median_us(latency_ns[0], EMPTY_FRAMES);
    printf("{\"figure\":\"empty_stage\",\"backend\":\"%s\",\"thread\":\"%s\",\"frame_us\":%.1f,"
           "\"added_us\":%.1f}\n",
           saccade_pipeline_backend(pipelines[0]), submits ? "own" : "caller's", plain_us,
           median_us(latency_ns[1], EMPTY_FRAMES) - plain_us);
    saccade_pipeline_close(pipelines[0]);
    saccade_pipeline_close(pipelines[1]);
}

typedef struct {
    float face_px;
    saccade_memory memory;
} crop_case;

/* A grid of faces, each with another roll. */
static saccade_status place_faces(void *state, saccade_work *work, saccade_error *failure) {
    static const float POINTS[SACCADE_LANDMARKS][2] = {
        {-0.16F, -0.04F}, {0.16F, -0.04F}, {0, 0.14F}, {-0.13F, 0.32F}, {0.13F, 0.32F}};
    const float size = ((const crop_case *)state)->face_px;
    saccade_face faces[CROPS];
    for (int index = 0; index < CROPS; index++) {
        const int column = index % 4, row = index / 4;
        const float x = (float)(240 + 480 * column), y = (float)(135 + 270 * row),
                    roll = 0.04F * (float)(index - 8);
        faces[index] = (saccade_face){
            .x = x - size / 2, .y = y - size / 2, .width = size, .height = size, .score = 1};
        for (int point = 0; point < SACCADE_LANDMARKS; point++) {
            const float across = size * POINTS[point][0], down = size * POINTS[point][1];
            faces[index].landmarks[point][0] = x + across * cosf(roll) - down * sinf(roll);
            faces[index].landmarks[point][1] = y + across * sinf(roll) + down * cosf(roll);
        }
    }
    return saccade_work_set_boxes(work, faces, CROPS, NULL, 0, failure);
}

static saccade_status take_crops(void *state, saccade_work *work, saccade_error *failure) {
    const uint8_t *crops;
    return saccade_work_crops(work, SACCADE_CROP_SIDE, ((const crop_case *)state)->memory, &crops,
                              failure);
}

/* `pixels` are NV12 in `memory`. */
static void time_crops(float face_px, const uint8_t *pixels, saccade_memory memory) {
    crop_case trial = {face_px, memory};
    saccade_settings *settings = make_settings();
    const saccade_user_stage place = {.place = SACCADE_BEFORE_TRACKING,
                                      .run = place_faces,
                                      .state = &trial},
                             crop = {.run = take_crops, .state = &trial};
    check(saccade_settings_set(settings, "model", "none", &error));
    check(saccade_settings_add_stage(settings, NULL, "place", &place, &error));
    check(saccade_settings_add_stage(settings, NULL, "crop", &crop, &error));
    saccade_pipeline *pipeline = open_with(settings);
    const saccade_input input = {.image = {.data = pixels,
                                           .width = WIDTH,
                                           .height = HEIGHT,
                                           .stride = WIDTH,
                                           .format = SACCADE_FORMAT_NV12},
                                 .chroma = {pixels + (size_t)WIDTH * HEIGHT},
                                 .chroma_stride = WIDTH,
                                 .memory = memory};
    int64_t times_ns[CROP_FRAMES];
    for (int frame = 0; frame < CROP_FRAMES; frame++) {
        const saccade_result *result;
        check(saccade_pipeline_push_input(pipeline, &input, &result, &error));
        snprintf(error.message, sizeof error.message, "%s", result->detail ? result->detail : "");
        check(result->face_count == CROPS ? SACCADE_OK : SACCADE_ERROR_FRAME);
        times_ns[frame] = result->notes[1].time_ns;
    }
    printf(
        "{\"figure\":\"crops\",\"backend\":\"%s\",\"frame_and_crops_in\":\"%s\",\"face_px\":%.0f,"
        "\"p50_us\":%.1f}\n",
        saccade_pipeline_backend(pipeline), memory == SACCADE_MEMORY_CUDA ? "cuda" : "host",
        face_px, median_us(times_ns, CROP_FRAMES));
    saccade_pipeline_close(pipeline);
}

static saccade_status take_three_periods(void *state, saccade_work *work, saccade_error *failure) {
    (void)state, (void)work, (void)failure;
    nanosleep(&(struct timespec){.tv_nsec = 3L * PERIOD_NS}, NULL);
    return SACCADE_OK;
}

static void count_misses(void) {
    const saccade_input input = gray_input(320, 240);
    saccade_settings *settings = make_settings();
    check(saccade_settings_set(settings, "fps", "30", &error));
    check(saccade_settings_add_source(settings, "slow", NULL, &error));
    check(saccade_settings_add_source(settings, "other", NULL, &error));
    check(saccade_settings_add_stage(settings, "slow", "slow",
                                     &(saccade_user_stage){.run = take_three_periods}, &error));
    saccade_pipeline *pipeline = open_with(settings);
    for (size_t source = 0; source < 2; source++)
        check(saccade_pipeline_prepare_input(pipeline, source, &input, &error));
    check(saccade_pipeline_start(pipeline, &error));
    const saccade_result *result;
    for (int frame = 0; frame < PACED_FRAMES; frame++) {
        for (size_t source = 0; source < 2; source++)
            check(saccade_pipeline_submit(pipeline, source, &input, &error));
        nanosleep(&(struct timespec){.tv_nsec = PERIOD_NS}, NULL);
        while (saccade_pipeline_collect(pipeline, &result, NULL) == SACCADE_OK) {
        }
    }
    check(saccade_pipeline_finish(pipeline, &error));
    int misses[2];
    for (size_t source = 0; source < 2; source++) {
        const saccade_report *report =
            saccade_report_of_source(saccade_pipeline_report(pipeline), source);
        misses[source] = PACED_FRAMES - (int)saccade_report_count(report, SACCADE_ON_TIME);
    }
    printf(
        "{\"figure\":\"beside_slow_stage\",\"frames\":%d,\"its_misses\":%d,\"others_misses\":%d}\n",
        PACED_FRAMES, misses[0], misses[1]);
    saccade_pipeline_close(pipeline);
}

/* NULL if the settings do not choose a GPU. */
static const uint8_t *upload_picture(void) {
    void *on_gpu = NULL;
#ifdef WITH_CUDA
    saccade_pipeline *probe = open_with(make_settings());
    if (strcmp(saccade_pipeline_backend(probe), "cuda") == 0 &&
        cudaMalloc(&on_gpu, sizeof picture) == cudaSuccess)
        cudaMemcpy(on_gpu, picture, sizeof picture, cudaMemcpyHostToDevice);
    saccade_pipeline_close(probe);
#endif
    return on_gpu;
}

int main(int argc, char **argv) {
    (void)argc;
    given_settings = argv + 1;
    saccade_doctor_draw_scene(picture, WIDTH, HEIGHT * 3 / 2, WIDTH);
    time_empty_stage(false);
    time_empty_stage(true);
    const uint8_t *on_gpu = upload_picture();
    for (int face_px = 80; face_px <= 240; face_px += 80) {
        time_crops((float)face_px, picture, SACCADE_MEMORY_HOST);
        if (on_gpu)
            time_crops((float)face_px, on_gpu, SACCADE_MEMORY_CUDA);
    }
    count_misses();
    return 0;
}
