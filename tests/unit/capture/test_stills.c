#include "platform/base/file.h"
#include "tests/unit/capture/reading.h"

#include <png.h>
#include <stdio.h>
#include <unistd.h>

TEST(jpegs_of_every_kind_give_their_luma) {
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        const jpeg_recipe recipe = {.width = random_between(&seed, 1, 130),
                                    .height = random_between(&seed, 1, 70),
                                    .shade = round,
                                    .colour = (sample_colour)(round % 5),
                                    .progressive = round / 5 % 2,
                                    .thumbnail = round / 10 % 2,
                                    .restart_rows = round % 3};
        sample_jpeg(&bytes, recipe);
        open_bytes("image");
        expect_frame(recipe.width, recipe.height, round, JPEG_TOLERANCE);
        assert_int_equal(frame.pixels.image.format, SACCADE_FORMAT_GREY);
        assert_ptr_equal(frame.pixels.image.data, frame.memory.host);
        assert_ok(source_frame_to_rgb(&frame, &bytes, &error));
        const saccade_image colour = {.data = bytes.data,
                                      .width = recipe.width,
                                      .height = recipe.height,
                                      .stride = (size_t)recipe.width * 3,
                                      .format = SACCADE_FORMAT_RGB};
        assert_in_range(sample_distance(&colour, round), 0, JPEG_TOLERANCE);
        bytes_clear(&bytes);
        expect_end();
    }
}

/* EXIF names the side of the upright picture that the first stored row and column lie on. */
static void expect_turned(int orientation, int width, int height, int tolerance) {
    assert_ok(next_frame());
    assert_int_equal(frame.pixels.image.width, orientation > 4 ? height : width);
    assert_int_equal(frame.pixels.image.height, orientation > 4 ? width : height);
    const size_t pixel_bytes = format_row_bytes(frame.pixels.image.format, 1);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            const int far_x = width - 1 - x, far_y = height - 1 - y;
            const int places[][2] = {{x, y}, {far_x, y}, {far_x, far_y}, {x, far_y},
                                     {y, x}, {far_y, x}, {far_y, far_x}, {y, far_x}};
            const int *place = places[orientation - 1];
            const int level = frame.pixels.image.data[(size_t)place[1] * frame.pixels.image.stride +
                                                      (size_t)place[0] * pixel_bytes];
            assert_in_range(abs(level - sample_level(x, y, 0)), 0, tolerance);
        }
}

TEST(exif_orientation_is_applied) {
    for (int orientation = 1; orientation <= 8; orientation++) {
        for (int variant = 0; variant < 2; variant++) {
            sample_jpeg(&bytes, (jpeg_recipe){.width = 45,
                                              .height = 37,
                                              .colour = variant ? SAMPLE_CMYK : SAMPLE_YCC,
                                              .orientation = orientation,
                                              .big_endian = variant});
            open_bytes("image");
            expect_turned(orientation, 45, 37, JPEG_TOLERANCE);
        }
        sample_png(&bytes, (png_recipe){45, 37, 0, PNG_COLOR_TYPE_RGB, 8, true, orientation});
        open_bytes("image");
        expect_turned(orientation, 45, 37, 0);
    }
}

TEST(a_jpeg_decodes_at_a_reduced_size) {
    sample_jpeg(&bytes, (jpeg_recipe){.width = 101, .height = 64, .orientation = 6});
    open_bytes("image");
    assert_ok(source_read(input, &frame, &error));
    for (frame.reduce = 8; frame.reduce; frame.reduce /= 2) {
        assert_ok(source_decode(input, &frame, &error));
        assert_int_equal(frame.pixels.image.width, 64 / frame.reduce);
        assert_int_equal(frame.pixels.image.height, divide_up(101, frame.reduce));
        assert_int_equal(frame.full_width, 64);
        assert_int_equal(frame.full_height, 101);
    }
}

TEST(a_photograph_with_a_trailer_is_one_picture) {
    sample_jpeg(&bytes, (jpeg_recipe){.width = 40, .height = 30, .companions = true});
    sample_jpeg(&bytes, (jpeg_recipe){.width = 40, .height = 30, .shade = 1});
    open_bytes("image");
    expect_frame(40, 30, 0, JPEG_TOLERANCE);
    expect_end();

    sample_jpeg(&bytes, (jpeg_recipe){.width = 40, .height = 30});
    bytes_append_text(&bytes, "ftypmp42 \xff\xd8\xff\xe1\x01\x01 of a motion photo");
    open_bytes("image");
    expect_frame(40, 30, 0, JPEG_TOLERANCE);
}

TEST(pngs_of_every_kind_give_their_samples) {
    static const int TYPES[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGBA, PNG_COLOR_TYPE_PALETTE};
    for (int round = 0; round < 20; round++) {
        const int type = TYPES[round % 5];
        const int depth = round / 5 % 2 && type != PNG_COLOR_TYPE_PALETTE ? 16 : 8;
        sample_png(&bytes, (png_recipe){1 + 3 * round, 19, round, type, depth, round >= 10, 0});
        open_bytes("image");
        expect_frame(1 + 3 * round, 19, round, 0);
    }
}

TEST(pnms_of_every_kind_give_their_samples) {
    static const int TYPES[] = {2, 3, 5, 6}, WHITES[] = {100, 255, 1023, 65535};
    for (int round = 0; round < 16; round++) {
        sample_pnm(&bytes, TYPES[round % 4], 1 + round, 9, WHITES[round / 4], round);
        open_bytes("image");
        expect_frame(1 + round, 9, round, round < 4 ? 2 : 0);
    }
}

TEST(a_cut_picture_says_so) {
    for (int kind = 0; kind < 6; kind++) {
        if (kind < 3)
            sample_jpeg(&bytes,
                        (jpeg_recipe){.width = 200, .height = 99, .progressive = kind == 1});
        else if (kind == 3)
            sample_png(&bytes, (png_recipe){200, 99, 0, PNG_COLOR_TYPE_GRAY, 8, false, 0});
        else
            sample_pnm(&bytes, kind == 4 ? 5 : 2, 200, 99, 255, 0);
        const size_t kept = bytes.size * 3 / 4;
        memset(bytes.data + kept, 0, bytes.size - kept);
        bytes.size = kind == 2 ? bytes.size : kept;
        open_bytes("image");
        expect_failure("cut short");
    }
    sample_jpeg(&bytes, (jpeg_recipe){.width = 200, .height = 99});
    bytes.size -= 2;
    open_bytes("image");
    expect_frame(200, 99, 0, JPEG_TOLERANCE);
}

TEST(a_size_past_the_limit_is_refused_before_allocating) {
    sample_jpeg(&bytes, (jpeg_recipe){.width = 8, .height = 8, .progressive = true});
    uint8_t *header = memmem(bytes.data, bytes.size, "\xff\xc2", 2);
    require(header);
    memset(header + 5, 0x30, 4);
    open_bytes("image");
    expect_failure("12336x12336 is past the limit");
    bytes_append_text(&bytes, "P5 99999999999999999999 2 255 pixels");
    open_bytes("image");
    expect_failure("past the limit");
    sample_png(&bytes, (png_recipe){1, SACCADE_MAX_SIDE + 1, 0, PNG_COLOR_TYPE_GRAY, 8, false, 0});
    open_bytes("image");
    expect_failure("past the limit");
    assert_int_equal(frame.memory.capacity, 0);
}

static const char *in_folder(const char *folder, const char *name) {
    static char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

TEST(a_folder_is_read_in_natural_order_without_its_strays) {
    static const char *const NAMES[] = {"a \"é\".dat",  "frame2.PNG", "Frame9",      "frame010.jpg",
                                        "frame10b.jpg", "notes.txt",  "._frame1.jpg"};
    char folder[] = "/tmp/saccade-stills-XXXXXX";
    require(mkdtemp(folder));
    assert_int_equal(try_open(folder, sample_options()), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "is empty");
    for (int index = 0; index < 7; index++) {
        bytes_clear(&bytes);
        if (index == 3 || index == 5)
            bytes_append_text(&bytes, "P2P is not a picture");
        else
            sample_jpeg(&bytes, (jpeg_recipe){.width = 20 + index, .height = 9, .shade = index});
        assert_ok(file_save(in_folder(folder, NAMES[index]), bytes.data, bytes.size, &error));
    }
    assert_ok(try_open(folder, sample_options()));
    assert_int_equal(source_describe(input)->frame_count, 5);
    assert_int_equal(source_describe(input)->skipped_files, 1);
    assert_true(source_reads_file(input, in_folder(folder, NAMES[1])));
    assert_true(source_reads_file(input, folder));
    assert_false(source_reads_file(input, in_folder(folder, NAMES[5])));
    for (int index = 0; index < 5; index++) {
        if (index == 3)
            expect_failure("not a JPEG");
        else
            expect_frame(20 + index, 9, index, JPEG_TOLERANCE);
        assert_string_equal(frame.file, in_folder(folder, NAMES[index]));
    }
    expect_end();

    for (int index = 0; index < 7; index++)
        unlink(in_folder(folder, NAMES[index]));
    rmdir(folder);
    assert_ok(source_rewind(input, &error));
    expect_failure("No such file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        READING_TEST(jpegs_of_every_kind_give_their_luma),
        READING_TEST(exif_orientation_is_applied),
        READING_TEST(a_jpeg_decodes_at_a_reduced_size),
        READING_TEST(a_photograph_with_a_trailer_is_one_picture),
        READING_TEST(pngs_of_every_kind_give_their_samples),
        READING_TEST(pnms_of_every_kind_give_their_samples),
        READING_TEST(a_cut_picture_says_so),
        READING_TEST(a_size_past_the_limit_is_refused_before_allocating),
        READING_TEST(a_folder_is_read_in_natural_order_without_its_strays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
