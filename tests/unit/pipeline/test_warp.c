/* The warp against the conversion of whole frames, which shares no code with it. */
#include "pipeline/frame.h"
#include "stages/output/crop/warp.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

static const char *const LAYOUTS[] = {
    "GREY", "YUYV", "YVYU", "UYVY", "NV12", "NV21", "NV16", "YU12", "YV12", "422P", "YM24", "411P",
    "RGB3", "BGR3", "AB24", "AR24", "Y16",  "Y10",  "RGGB", "GRBG", "GBRG", "BA81", "RG10", "BYR2"};

/* Its memory ends with its last sample, so that a sanitizer sees any read beyond. */
static uint8_t *fill_at_random(frame_pixels *pixels, const pixel_layout *layout, uint64_t *seed) {
    const int step = layout->order ? 2 : 1;
    const int width = step * random_between(seed, 1, 12),
              height = step * random_between(seed, 1, 12);
    const size_t stride =
        format_row_bytes(layout->format, width) + 4 * (size_t)random_between(seed, 0, 2);
    const size_t size = layout_frame_bytes(layout, stride, height);
    uint8_t *bytes = malloc(size);
    require(bytes);
    random_fill(seed, bytes, size);
    *pixels = pixels_shape(layout, width, height, stride);
    pixels_lay_out(pixels, PIXELS_HOST, bytes, stride);
    pixels->image.range = (saccade_range)random_between(seed, 0, 2);
    pixels->image.raw.gamma = 2.2F;
    pixels->image.raw.black_level = random_between(seed, 0, 20);
    return bytes;
}

TEST(at_full_size_it_is_the_frame_in_colour_for_every_layout_and_turn) {
    uint64_t seed = 1;
    byte_buffer expected = {0}, scratch = {0};
    saccade_error error;
    for (size_t trial = 0; trial < 20 * COUNT_OF(LAYOUTS); trial++) {
        const pixel_layout *layout =
            layout_from_name(LAYOUTS[trial % COUNT_OF(LAYOUTS)], &(saccade_range){0});
        require(layout);
        frame_pool pool = {.quarter_turns = random_between(&seed, 0, 3)};
        saccade_frame frame = {.pool = &pool};
        uint8_t *bytes = fill_at_random(&frame.picture.pixels, layout, &seed);
        const saccade_image *image = &frame.picture.pixels.image;
        const int width = frame.result.width =
                      pool.quarter_turns % 2 ? image->height : image->width,
                  height = frame.result.height = image->width + image->height - width;
        assert_ok(frame_to_rgb(&frame, &expected, &scratch, &error));

        uint8_t tones[WARP_TONES], rgb[24 * 24 * 3];
        warp_run(&(warp_job){.source = warp_describe(&frame.picture.pixels, tones),
                             .maps = {warp_map_unturn(warp_map_whole(width, height, width, height),
                                                      pool.quarter_turns, width, height)},
                             .count = 1,
                             .width = width,
                             .height = height,
                             .rgb = rgb});
        /* Of a Bayer frame's two greens, the warp takes one. */
        for (size_t at = 0; at < expected.size; at++)
            if (abs(rgb[at] - expected.data[at]) > 1 && !(layout->order && at % 3 == 1))
                fail_msg("%s of %dx%d, turned %d times: byte %zu is %d, not %d", layout->fourcc,
                         width, height, pool.quarter_turns, at, rgb[at], expected.data[at]);
        free(bytes);
    }
    bytes_free(&expected);
    bytes_free(&scratch);
}

TEST(a_smaller_picture_has_the_means_of_the_pixels_that_it_covers) {
    uint8_t gray[12][18], rgb[4][9][3];
    random_fill(&(uint64_t){2}, &gray[0][0], sizeof gray);
    frame_pixels pixels = pixels_shape(layout_from_format(SACCADE_FORMAT_GREY), 18, 12, 18);
    pixels.image.data = &gray[0][0];
    warp_run(&(warp_job){.source = warp_describe(&pixels, NULL),
                         .maps = {warp_map_whole(9, 4, 18, 12)},
                         .count = 1,
                         .width = 9,
                         .height = 4,
                         .rgb = &rgb[0][0][0]});
    for (int pixel = 0; pixel < 4 * 9; pixel++) {
        int sum = 0;
        for (int tap = 0; tap < 6; tap++)
            sum += gray[pixel / 9 * 3 + tap / 2][pixel % 9 * 2 + tap % 2];
        assert_in_range(6 * rgb[pixel / 9][pixel % 9][2], sum - 3, sum + 3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_full_size_it_is_the_frame_in_colour_for_every_layout_and_turn),
        cmocka_unit_test(a_smaller_picture_has_the_means_of_the_pixels_that_it_covers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
