/* Frames in colour, annotated pictures and dumps. */
#include "platform/base/file.h"
#include "stages/capture/source_kind.h"
#include "stages/output/draw/annotate.h"
#include "stages/output/encode/dump.h"
#include "stages/output/encode/picture_writer.h"
#include "tests/unit/capture/reading.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SIDE = 160
};

TEST(names_give_the_exact_layout) {
    saccade_range range;
    const pixel_layout *layout = layout_from_name("bg12", &range);
    assert_int_equal(layout->format, SACCADE_FORMAT_BAYER16);
    assert_int_equal(layout->bits, 12);
    assert_int_equal(layout->order, BAYER_BGGR);
    assert_ptr_equal(layout_from_fourcc(layout_fourcc(layout)), layout);
    assert_int_equal(layout_from_name("bayer_rggb16le", &range)->bits, 16);
    assert_ptr_equal(layout_from_name("Y10", &range), layout_from_name("gray10le", &range));
    assert_ptr_equal(layout_from_name("yuvj420p", &range), layout_from_format(SACCADE_FORMAT_I420));
    assert_int_equal(range, SACCADE_RANGE_FULL);
    assert_null(layout_from_name("YUYV2", &range));
    assert_null(layout_from_name("", &range));
}

TEST(red_is_red_in_every_layout) {
    /* Two by two pixels. In limited range, red is Y 81, Cb 90 and Cr 240. */
    static const struct {
        const char *name;
        uint8_t data[16];
    } CASES[] = {{"YUYV", {81, 90, 81, 240, 81, 90, 81, 240}},
                 {"YVYU", {81, 240, 81, 90, 81, 240, 81, 90}},
                 {"UYVY", {90, 81, 240, 81, 90, 81, 240, 81}},
                 {"NV12", {81, 81, 81, 81, 90, 240}},
                 {"NV21", {81, 81, 81, 81, 240, 90}},
                 {"I420", {81, 81, 81, 81, 90, 240}},
                 {"YV12", {81, 81, 81, 81, 240, 90}},
                 {"422P", {81, 81, 81, 81, 90, 90, 240, 240}},
                 {"BGR3", {0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255}},
                 {"RGBA", {255, 0, 0, 9, 255, 0, 0, 9, 255, 0, 0, 9, 255, 0, 0, 9}},
                 {"RGGB", {255, 0, 0, 0}},
                 {"GRBG", {0, 255, 0, 0}},
                 {"GB10", {0, 0, 0, 0, 255, 3, 0, 0}},
                 {"BG12", {0, 0, 0, 0, 0, 0, 255, 15}}};
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        saccade_range range;
        const pixel_layout *layout = layout_from_name(CASES[index].name, &range);
        source_frame view = {0};
        source_frame_set_pixels(&view, layout, CASES[index].data, 2, 2,
                                format_row_bytes(layout->format, 2));
        assert_ok(source_frame_copy(&frame, &view, &error));
        assert_ok(source_frame_to_rgb(&frame, &bytes, &error));
        assert_int_equal(bytes.size, 12);
        for (size_t at = 0; at < 12; at++)
            assert_in_range(bytes.data[at], at % 3 ? 0 : 253, at % 3 ? 2 : 255);
    }
}

static saccade_status annotate(const char *path, int frames) {
    static uint8_t rgb[SIDE * SIDE * 3];
    const saccade_face faces[] = {
        {.x = 40, .y = 40, .width = 80, .height = 60, .score = 0.9F, .id = 7},
        {.x = NAN, .y = -1e30F, .width = INFINITY, .height = 5, .score = NAN}};
    saccade_result result = {.width = SIDE, .height = SIDE, .faces = faces, .face_count = 2};
    const picture drawn = {.pixels.data = rgb, .width = SIDE, .height = SIDE};
    picture_writer *sink;
    saccade_status status = picture_writer_open(path, &(video_options){0}, &sink, &error);
    for (; status == SACCADE_OK && (int)result.frame < frames; result.frame++) {
        memset(rgb, 40, sizeof rgb);
        annotate_draw(rgb, &result);
        status = picture_writer_add(sink, &drawn, (picture_label){.frame = result.frame}, &error);
    }
    picture_writer_close(sink, NULL);
    return status;
}

static void expect_box(void) {
    assert_ok(next_frame());
    assert_int_equal(frame.pixels.image.width, SIDE);
    const uint8_t *row = frame.pixels.image.data + 70 * frame.pixels.image.stride;
    assert_in_range(row[39], 120, 255);
    assert_in_range(row[80], 35, 45);
    assert_in_range(row[120], 120, 255);
}

TEST(annotation_goes_to_a_picture_a_stream_or_a_folder) {
    char folder[] = "/tmp/saccade-sinks-XXXXXX";
    require(mkdtemp(folder) && chdir(folder) == 0);
    static const char *const PATHS[] = {"last.JPG", "all.mjpeg", "each"};
    for (int index = 0; index < 3; index++) {
        assert_ok(annotate(PATHS[index], 2));
        assert_ok(try_open(PATHS[index], sample_options()));
        for (int left = index ? 2 : 1; left; left--)
            expect_box();
        expect_end();
    }
    assert_int_equal(annotate("film.avi", 1), SACCADE_ERROR_USAGE);
    assert_int_equal(annotate("/dev/full", 1), SACCADE_ERROR_OUTPUT);
    assert_contains(error.message, "No space left");

    uint8_t pixels[] = "abc-def-";
    assert_ok(dump_write("each", 12, (plane){pixels, 3, 2, 4}, &bytes, &error));
    assert_ok(file_read("each/000012.pgm", 100, &bytes, &error));
    assert_string_equal(bytes.data, "P5\n# Written by Saccade\n3 2\n255\nabcdef");

    static const char *const MADE[] = {"last.JPG",        "all.mjpeg",       "each/000000.jpg",
                                       "each/000001.jpg", "each/000012.pgm", "each"};
    for (size_t index = 0; index < COUNT_OF(MADE); index++)
        assert_int_equal(remove(MADE[index]), 0);
    require(chdir("/") == 0);
    assert_int_equal(rmdir(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        READING_TEST(names_give_the_exact_layout),
        READING_TEST(red_is_red_in_every_layout),
        READING_TEST(annotation_goes_to_a_picture_a_stream_or_a_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
