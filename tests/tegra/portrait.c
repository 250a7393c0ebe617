#include "tests/tegra/portrait.h"

#include "platform/base/file.h"
#include "stages/capture/source.h"
#include "stages/grayscale/grayscale.h"
#include "tests/support/check.h"

#include <stdio.h>

static const char PORTRAIT[] =
    "/usr/lib/python3/dist-packages/imageio/resources/images/astronaut.png";

enum {
    SIDE = 512,
    RGB_BYTES = 3,
    /* The part around the face. */
    CROP_WIDTH = 256,
    CROP_LEFT = 60,
    CROP_STEP = 20
};

static byte_buffer rgb;

bool portrait_load(void) {
    const char *named = getenv("SACCADE_PORTRAIT");
    const source_options options = {.stop_descriptor = -1, .raw_shift = -1, .black_level = -1};
    saccade_error error = {.message = "it is another picture"};
    source *input = NULL;
    source_frame frame = {0};
    const bool loaded = !source_open(named ? named : PORTRAIT, &options, &input, &error) &&
                        !source_read(input, &frame, &error) &&
                        !source_decode(input, &frame, &error) && frame.pixels.image.width == SIDE &&
                        frame.pixels.image.height == SIDE &&
                        !source_frame_to_rgb(&frame, &rgb, &error);
    source_frame_free(&frame);
    source_close(input);
    if (!loaded)
        printf("Skipped: this needs python3-imageio's astronaut (%s)\n", error.message);
    return loaded;
}

void portrait_draw(uint8_t *gray, int width, int height, int step) {
    _Alignas(16) uint8_t scaled[LARGEST_SIDE][LARGEST_SIDE];
    const size_t left = CROP_LEFT + CROP_STEP * (size_t)(step % PORTRAIT_STEPS);
    const saccade_image crop = {.data = rgb.data + left * RGB_BYTES,
                                .width = CROP_WIDTH,
                                .height = CROP_WIDTH * height / width,
                                .stride = (size_t)SIDE * RGB_BYTES,
                                .format = SACCADE_FORMAT_RGB};
    grayscale_job job;
    grayscale_prepare(&job, &crop, 0, (plane){(uint8_t *)scaled, width, height, LARGEST_SIDE});
    grayscale_rows(cpu_best_isa(), &job, 0, height);
    for (int y = 0; y < height; y++)
        memcpy(gray + (size_t)y * width, scaled[y], (size_t)width);
}

void portrait_save_clip(const char *path, int frames, int hold) {
    saccade_error error;
    uint8_t(*clip)[FRAME_BYTES] = calloc((size_t)frames, sizeof *clip);
    require(clip);
    for (int frame = 0; frame < frames; frame++)
        portrait_draw(clip[frame], FRAME_WIDTH, FRAME_HEIGHT, frame / hold);
    assert_ok(file_save(path, clip, (size_t)frames * sizeof *clip, &error));
    free(clip);
}

void portrait_save_still(const char *path, int width, int height) {
    static uint8_t file[32 + LARGEST_SIDE * LARGEST_SIDE];
    saccade_error error;
    const int header = snprintf((char *)file, sizeof file, "P5 %d %d 255\n", width, height);
    portrait_draw(file + header, width, height, 0);
    assert_ok(file_save(path, file, (size_t)header + (size_t)width * height, &error));
}
