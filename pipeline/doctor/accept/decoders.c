/* Claims that the GPU and the hardware decoders give the pixels that the CPU does. */
#include "pipeline/doctor/accept/claims.h"

#include "pipeline/api/pipeline.h"
#include "pipeline/doctor/bench_clip.h"
#include "pipeline/doctor/self_test.h"
#include "platform/base/error.h"
#include "platform/base/file.h"
#include "stages/output/encode/encode.h"

#include <stdlib.h>
#include <string.h>

enum {
    CLIP_FRAMES = 24, /* more than any decoder has surfaces */
    CLIP_FPS = 30,
    MOST_HELD_FRAMES = 2,
    MAX_PLANE_BYTES = 2 * SACCADE_MAX_PIXELS
};

typedef struct {
    int frames, on_gpu; /* that gave a result, and those of them that the GPU decoded */
    int held;
    char folder[PATH_MAX]; /* of the gray pictures that detection saw */
} decoded_source;

static saccade_status dump_luma(claim_trial *trial, const char *path, const char *decoder,
                                decoded_source *decoded, saccade_error *error) {
    char dump[PATH_MAX + 16];
    snprintf(decoded->folder, sizeof decoded->folder, "%s/%s", trial->options.folder, decoder);
    snprintf(dump, sizeof dump, "grayscale=%s", decoded->folder);
    const char *const choices[][2] = {{"decode", decoder}, {"dump", dump}, {"pace", "none"},
                                      {"gate", "off"},     {"scale", "1"}, {"model", "none"}};
    for (size_t index = 0; index < COUNT_OF(choices); index++)
        TRY(saccade_settings_set(trial->settings, choices[index][0], choices[index][1], error));
    saccade_pipeline *pipeline;
    TRY(saccade_pipeline_open(path, trial->settings, &pipeline, error));
    const saccade_result *result;
    saccade_status status;
    while ((status = saccade_pipeline_next(pipeline, &result, error)) == SACCADE_OK) {
        decoded->frames += frame_has_result(result);
        decoded->on_gpu +=
            frame_has_result(result) && result->decode && strcmp(result->decode, "gpu") == 0;
    }
    decoded->held = source_describe(pipeline->streams[0].input.source)->most_held_frames;
    if (status == SACCADE_END)
        status = saccade_pipeline_finish(pipeline, error);
    saccade_pipeline_close(pipeline);
    return status;
}

static bool read_luma(const decoded_source *decoded, int frame, byte_buffer *luma) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%06d.pgm", decoded->folder, frame);
    return file_read(path, MAX_PLANE_BYTES, luma, NULL) == SACCADE_OK;
}

static saccade_status compare_decoders(claim_trial *trial, const char *path, int frames,
                                       bool is_video, saccade_error *error) {
    decoded_source by_cpu = {0}, by_gpu = {0};
    TRY(dump_luma(trial, path, "cpu", &by_cpu, error));
    TRY(dump_luma(trial, path, "gpu", &by_gpu, error));
    byte_buffer expected = {0}, actual = {0};
    int same = 0;
    for (int frame = 0; frame < frames; frame++)
        same += read_luma(&by_cpu, frame, &expected) && read_luma(&by_gpu, frame, &actual) &&
                expected.size == actual.size &&
                memcmp(expected.data, actual.data, actual.size) == 0;
    bytes_free(&expected);
    bytes_free(&actual);
    if (is_video)
        claim_measure(trial, "%d of %d frames are the same; %d held back", same, frames,
                      by_gpu.held);
    else
        claim_measure(trial, "%d of %d pictures are the same", same, frames);
    if (by_gpu.on_gpu < frames)
        return claim_refute(trial, "the GPU decoded only %d of them", by_gpu.on_gpu);
    if (same < frames)
        return claim_refute(trial, "the luma differs; use --decode cpu");
    return by_gpu.held > MOST_HELD_FRAMES
               ? claim_refute(trial, "each frame that is held back adds a period to the latency")
               : SACCADE_OK;
}

static saccade_status write_jpeg(const char *path, int width, int height, int quality,
                                 saccade_error *error) {
    const size_t pixels = (size_t)width * (size_t)height;
    uint8_t *samples = malloc(3 * pixels);
    if (!samples)
        return FAIL_MEMORY(error, "the scene");
    scene_draw_grainy(samples, width, height);
    byte_buffer jpeg = {0};
    saccade_status status = encode_jpeg(samples, width, height, quality, &jpeg, error);
    if (status == SACCADE_OK)
        status = file_save(path, jpeg.data, jpeg.size, error);
    bytes_free(&jpeg);
    free(samples);
    return status;
}

saccade_status try_exact_jpeg(claim_trial *trial, saccade_error *error) {
    static const int QUALITIES[] = {30, 60, 80, 90};
    char path[PATH_MAX];
    for (int index = 0; index < (int)COUNT_OF(QUALITIES); index++) {
        /* The last ends inside its blocks. */
        const int cut = index + 1 == COUNT_OF(QUALITIES) ? 3 : 0;
        snprintf(path, sizeof path, "%s/jpeg/%d.jpg", trial->options.folder, index);
        TRY(write_jpeg(path, trial->options.width - cut, trial->options.height - cut,
                       QUALITIES[index], error));
    }
    snprintf(path, sizeof path, "%s/jpeg", trial->options.folder);
    return compare_decoders(trial, path, COUNT_OF(QUALITIES), false, error);
}

saccade_status try_video_decoder(claim_trial *trial, saccade_error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/clip.mkv", trial->options.folder);
    const saccade_status status =
        bench_clip_write(path, trial->variant, trial->options.width, trial->options.height,
                         CLIP_FPS, CLIP_FRAMES, error);
    if (status == SACCADE_ERROR_INPUT)
        return claim_skip(trial, "no clip to decode: %.400s", error->message);
    TRY(status);
    return compare_decoders(trial, path, CLIP_FRAMES, true, error);
}
