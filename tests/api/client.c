#include "client.h"

#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static char folder[] = "/tmp/saccade-api-XXXXXX";

uint8_t clip_pixel(int frame, int x, int y) {
    const int across = x - 40 - 2 * frame, down = y - 30;
    return (uint8_t)(across * across + down * down < 500 ? 200 - (x / 5 + y / 7) % 3 * 60 : x + y);
}

bool enter_scratch_folder(void) {
    saccade_pipeline *pipeline;
    saccade_error error;
    saccade_settings *settings = make_settings((const char *[]){NULL});
    const saccade_status status = saccade_pipeline_open(NULL, settings, &pipeline, &error);
    saccade_settings_free(settings);
    saccade_pipeline_close(pipeline);
    if (status == SACCADE_ERROR_MODEL) {
        printf("skipped: %s\n", error.message);
        return false;
    }
    FILE *clip = mkdtemp(folder) && chdir(folder) == 0 ? fopen("clip.y4m", "wb") : NULL;
    require(clip);
    fprintf(clip, "YUV4MPEG2 W%d H%d F30:1 Cmono XCOLORRANGE=FULL\n", WIDTH, HEIGHT);
    for (int frame = 0; frame < CLIP_FRAMES; frame++) {
        fputs("FRAME\n", clip);
        for (int pixel = 0; pixel < WIDTH * HEIGHT; pixel++)
            fputc(clip_pixel(frame, pixel % WIDTH, pixel / WIDTH), clip);
    }
    require(fclose(clip) == 0);
    return true;
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place) {
    (void)facts, (void)type, (void)place;
    return remove(path);
}

void remove_scratch_folder(void) {
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

saccade_settings *make_settings(const char *const *options) {
    saccade_error error;
    saccade_settings *settings = saccade_settings_create();
    assert_ok(saccade_settings_set(settings, "backend", "cpu", &error));
    assert_ok(saccade_settings_set(settings, "threads", "2", &error));
    assert_ok(saccade_settings_set(settings, "min-score", "0.000001", &error));
    assert_ok(saccade_settings_set(settings, "max-faces", "8", &error));
    for (; *options; options += 2)
        assert_ok(saccade_settings_set(settings, options[0], options[1], &error));
    return settings;
}

saccade_pipeline *open_pipeline(const char *source, const char *const *options) {
    saccade_error error;
    saccade_pipeline *pipeline;
    saccade_settings *settings = make_settings(options);
    assert_ok(saccade_pipeline_open(source, settings, &pipeline, &error));
    saccade_settings_free(settings);
    return pipeline;
}

saccade_pipeline *open_sources(const char *const *sources, size_t count,
                               const char *const *options) {
    saccade_error error;
    saccade_pipeline *pipeline;
    saccade_settings *settings = make_settings(options);
    for (size_t index = 0; index < count; index++)
        assert_ok(saccade_settings_add_source(settings, NULL, sources[index], &error));
    assert_ok(saccade_pipeline_open_sources(settings, &pipeline, &error));
    saccade_settings_free(settings);
    return pipeline;
}

saccade_status collect_when_ready(saccade_pipeline *pipeline, const saccade_result **result) {
    struct pollfd watched = {.fd = saccade_pipeline_descriptor(pipeline), .events = POLLIN};
    saccade_status status = SACCADE_AGAIN;
    while (status == SACCADE_AGAIN) {
        require(poll(&watched, 1, 120000) == 1);
        status = saccade_pipeline_collect(pipeline, result, NULL);
    }
    return status;
}

uint64_t faces_digest(const saccade_result *result) {
    uint64_t digest = result->face_count;
    for (size_t face = 0; face < result->face_count; face++)
        for (size_t at = 0; at < offsetof(saccade_face, sharpness); at++)
            digest = digest * 1099511628211U + ((const uint8_t *)&result->faces[face])[at];
    return digest;
}
