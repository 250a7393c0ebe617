#include "stages/capture/picture/picture.h"
#include "tests/unit/capture/reading.h"

#include <png.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

static jpeg_recipe random_recipe(uint64_t *seed, int shade) {
    const int style = random_between(seed, 0, 3);
    return (jpeg_recipe){.width = random_between(seed, 1, 64),
                         .height = random_between(seed, 1, 48),
                         .shade = shade,
                         .no_tables = style == 0,
                         .own_tables = style == 1,
                         .progressive = style == 2,
                         .thumbnail = random_between(seed, 0, 1),
                         .restart_rows = random_between(seed, 0, 1)};
}

static void append_padding(uint64_t *seed) {
    const int style = random_between(seed, 0, 3);
    if (style == 0)
        bytes_append_text(&bytes, "\r\n--edge\r\nContent-Type: image/jpeg\r\n\r\n");
    for (int left = style > 1 ? random_between(seed, 1, 3000) : 0; left; left--)
        bytes_append(&bytes, style == 2 ? "" : "\xff", 1);
}

TEST(mjpeg_of_mixed_frames_and_padding_gives_every_frame) {
    jpeg_recipe recipes[40];
    for (uint64_t round = 0; round < 10; round++) {
        uint64_t seed = round;
        for (int index = 0; index < 40; index++) {
            append_padding(&seed);
            recipes[index] = random_recipe(&seed, index);
            sample_jpeg(&bytes, recipes[index]);
        }
        append_padding(&seed);
        open_bytes("mjpeg");
        for (int index = 0; index < 40; index++) {
            assert_true(source_has_more(input));
            expect_frame(recipes[index].width, recipes[index].height, index, JPEG_TOLERANCE);
        }
        expect_end();
        assert_ok(source_rewind(input, &error));
        expect_frame(recipes[0].width, recipes[0].height, 0, JPEG_TOLERANCE);
    }
}

TEST(a_frame_cut_at_any_byte_fails_alone) {
    byte_buffer whole = {0};
    sample_jpeg(&whole, (jpeg_recipe){.width = 48, .height = 32});
    for (size_t kept = 4; kept < whole.size - 8; kept++) {
        bytes_append(&bytes, whole.data, whole.size);
        bytes_append(&bytes, whole.data, kept);
        bytes_append(&bytes, whole.data, whole.size);
        open_bytes("mjpeg");
        expect_frame(48, 32, 0, JPEG_TOLERANCE);
        expect_failure("bad JPEG");
        expect_frame(48, 32, 0, JPEG_TOLERANCE);
        expect_end();
    }
    bytes_free(&whole);
}

TEST(spare_bytes_before_a_restart_marker_are_accepted) {
    byte_buffer whole = {0};
    sample_jpeg(&whole, (jpeg_recipe){.width = 48, .height = 64, .restart_rows = 1});
    const uint8_t *restart = memmem(whole.data, whole.size, "\xff\xd1", 2);
    require(restart);
    bytes_append(&bytes, whole.data, (size_t)(restart - whole.data));
    bytes_append_text(&bytes, "spare bytes of a camera");
    bytes_append(&bytes, restart, whole.size - (size_t)(restart - whole.data));
    bytes_free(&whole);
    open_bytes("image");
    expect_frame(48, 64, 0, JPEG_TOLERANCE);
}

TEST(a_picture_ends_at_its_last_byte_however_it_arrives) {
    uint64_t seed = 3;
    for (int round = 0; round < 60; round++) {
        bytes_clear(&bytes);
        if (round % 6 == 4)
            sample_png(&bytes, (png_recipe){9, 7, round, PNG_COLOR_TYPE_RGB, 8, false, 0});
        else if (round % 6 == 5)
            sample_pnm(&bytes, 6, 9, 7, 255 + round / 30, round);
        else
            sample_jpeg(&bytes,
                        round ? random_recipe(&seed, round)
                              : (jpeg_recipe){1, 1, .colour = SAMPLE_GRAY, .own_tables = true});
        const frame_encoding encoding = picture_encoding(bytes.data, bytes.size);
        picture_walk walk = {0};
        for (size_t size = PICTURE_SIGNATURE_BYTES; size <= bytes.size; size++)
            assert_int_equal(picture_walk_to_end(&walk, encoding, bytes.data, size),
                             size == bytes.size);
        assert_int_equal(walk.offset, bytes.size);
    }
}

static void append_piped_frame(int kind, int shade) {
    if (kind == 0)
        sample_jpeg(&bytes, (jpeg_recipe){.width = 16, .height = 8, .shade = shade});
    if (kind == 1)
        sample_png(&bytes, (png_recipe){16, 8, shade, PNG_COLOR_TYPE_GRAY, 8, false, 0});
    if (kind == 2)
        sample_pnm(&bytes, 5, 16, 8, 255, shade);
    if (kind == 3)
        bytes_append_text(&bytes, shade ? "FRAME\n" : "YUV4MPEG2 W16 H8 Cmono\nFRAME\n");
    if (kind >= 3)
        sample_planes(&bytes, 16, 8, shade, 0, 8);
}

/* The writer stays open throughout, so a read that waited for more would never return. */
TEST(a_pipe_gives_each_frame_at_once_and_can_be_stopped) {
    for (int kind = 0; kind < 5; kind++) {
        int ends[2];
        require(pipe(ends) == 0);
        char path[64];
        snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
        source_options options = sample_options();
        options.stop_descriptor = eventfd(0, 0);
        options.format = "gray";
        options.width = 16;
        options.height = 8;
        for (int shade = 0; shade < 4; shade++) {
            bytes_clear(&bytes);
            append_piped_frame(kind, shade);
            const size_t size = shade == 3 ? bytes.size / 2 : bytes.size;
            require(write(ends[1], bytes.data, size) == (ssize_t)size);
            if (!shade)
                assert_ok(try_open(path, options));
            assert_true(source_has_more(input));
            if (shade < 3) {
                expect_frame(16, 8, shade, JPEG_TOLERANCE);
                assert_false(source_has_more(input));
            }
        }
        eventfd_write(options.stop_descriptor, 1);
        assert_int_equal(next_frame(), SACCADE_END);
        assert_int_equal(source_rewind(input, &error), SACCADE_ERROR_USAGE);
        close(ends[0]);
        close(ends[1]);
        close(options.stop_descriptor);
    }
}

TEST(y4m_is_read_in_every_layout) {
    /* The frames are 7x5. */
    static const struct {
        const char *words;
        size_t extra_samples;
        int bits;
        bool limited;
    } CASES[] = {{"", 24, 8, true},          {"C420jpeg XCOLORRANGE=FULL", 24, 8, false},
                 {"C420mpeg2", 24, 8, true}, {"C420paldv It A1:1", 24, 8, true},
                 {"C411", 20, 8, true},      {"C422", 40, 8, true},
                 {"C444", 70, 8, true},      {"C444alpha", 105, 8, true},
                 {"Cmono", 0, 8, false},     {"Cmono XCOLORRANGE=LIMITED", 0, 8, true},
                 {"Cmono16", 0, 16, false},  {"C420p10", 24, 10, true},
                 {"C422p12", 40, 12, true},  {"C444p16", 70, 16, true}};
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        bytes_printf(&bytes, "YUV4MPEG2 W7 H5 F30000:1001 %s\n", CASES[index].words);
        for (int shade = 0; shade < 2; shade++) {
            bytes_append_text(&bytes, shade ? "FRAME Ip\n" : "FRAME\n");
            sample_planes(&bytes, 7, 5, shade, CASES[index].extra_samples, CASES[index].bits);
        }
        open_bytes("y4m");
        assert_int_equal((int)(source_describe(input)->fps * 100), 2997);
        assert_int_equal(source_describe(input)->frame_count, 2);
        expect_frame(7, 5, 0, 0);
        expect_frame(7, 5, 1, 0);
        assert_int_equal(image_is_limited_range(&frame.pixels.image), CASES[index].limited);
        expect_end();
        assert_ok(source_rewind(input, &error));
        expect_frame(7, 5, 0, 0);
    }
}

TEST(a_damaged_y4m_frame_fails_alone) {
    bytes_append_text(&bytes, "YUV4MPEG2 W8 H4 Cmono\n");
    for (int shade = 0; shade < 4; shade++) {
        bytes_append_text(&bytes, shade == 1 ? "FRXME\n" : "FRAME\n");
        sample_planes(&bytes, 8, shade == 3 ? 2 : 4, shade, 0, 8);
    }
    open_bytes("y4m");
    expect_frame(8, 4, 0, 0);
    expect_failure("lacks its FRAME line");
    expect_frame(8, 4, 2, 0);
    expect_failure("cut short");
    expect_end();
}

TEST(raw_frames_follow_the_options) {
    source_options options = sample_options();
    options.width = 7;
    options.height = 5;
    options.stride = 16;
    options.format = "nv12";
    options.range = SACCADE_RANGE_FULL;
    options.fps = 12;
    sample_planes(&bytes, 16, 5, 0, 48, 8);
    sample_planes(&bytes, 16, 5, 1, 48, 8);
    bytes_append_text(&bytes, "rest");
    assert_ok(try_bytes(options));
    assert_int_equal((int)source_describe(input)->fps, 12);
    expect_frame(7, 5, 0, 0);
    expect_frame(7, 5, 1, 0);
    assert_false(image_is_limited_range(&frame.pixels.image));
    expect_failure("4 of 128 bytes");
    expect_end();
}

TEST(the_shift_of_raw_samples_is_found_unless_given) {
    source_options options = sample_options();
    options.width = options.height = 8;
    options.format = "RG10";
    options.black_level = 64;
    run_event event;
    for (int shift = 0; shift <= 6; shift++) {
        sample_planes(&bytes, 8, 8, 0, 0, 10 + shift);
        options.raw_shift = shift == 3 ? 4 : -1;
        assert_ok(try_bytes(options));
        assert_ok(next_frame());
        assert_int_equal(layout_fourcc(frame.pixels.layout), FOURCC('R', 'G', '1', '0'));
        assert_int_equal(frame.pixels.image.raw.bits, 10);
        assert_int_equal(frame.pixels.image.raw.shift, shift == 3 ? 4 : shift);
        assert_int_equal(frame.pixels.image.raw.black_level, 64);
        assert_int_equal(source_take_event(input, &event), shift && shift != 3);
    }
}

TEST(what_cannot_be_read_says_why) {
    static const struct {
        const char *content, *format;
        int side;
        const char *cause;
    } CASES[] = {{"", NULL, 0, "is empty"},
                 {"some words of text", NULL, 0, "--size and --format"},
                 {"some words of text", "GREY", 0, "needs both"},
                 {"some words of text", "WXYZ", 2, "unknown --format WXYZ"},
                 {"some words of text", "GREY", 5, "less than one 5x5"},
                 {"some words of text", "GREY", 9000, "past the limit"},
                 {"some words of text", "MJPG", 0, "holds no frames"},
                 {"YUV4MPEG2 W2 H2\n", NULL, 0, "holds no frames"},
                 {"YUV4MPEG2 W2 H2", NULL, 0, "has no end"},
                 {"YUV4MPEG2 W2 H2 C999\n", NULL, 0, "colour space C999"},
                 {"YUV4MPEG2 W9000 H9000\n", NULL, 0, "past the limit"}};
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        source_options options = sample_options();
        options.format = CASES[index].format;
        options.width = options.height = CASES[index].side;
        bytes_append_text(&bytes, CASES[index].content);
        if (try_bytes(options) == SACCADE_OK)
            assert_int_equal(next_frame(), SACCADE_ERROR_INPUT);
        assert_contains(error.message, CASES[index].cause);
    }
}

TEST(a_urls_public_name_keeps_ordinary_paths_and_hides_secrets) {
    static const char *const CASES[][2] = {
        {"rtsp://me:p@ss/w@10.0.0.2:554/Streaming/Channels/101?x=1",
         "rtsp://10.0.0.2:554/Streaming/Channels/101"},
        {"rtsp://cam/h264Preview_01_main", "rtsp://cam/h264Preview_01_main"},
        {"http://cam/axis-cgi/mjpg/video.cgi", "http://cam/axis-cgi/mjpg/video.cgi"},
        {"rtsp://cam/", "rtsp://cam/"},
        {"rtsps://nvr:7441/5nPr7RCmueGTKMP7?enableSrtp", "rtsps://nvr:7441/***"},
        {"rtsp://cam/user=admin&password=abc&channel=1.sdp", "rtsp://cam/***"},
        {"http://cam/token/abc/video#x", "http://cam/***/***/video"},
        {"rtmp://host/live/0b7e4c1a-93d2-4f6b-8a55-1c2d3e4f5a6b", "rtmp://host/live/***"},
        {"http://cam/a1b2c3d4/live.mjpg", "http://cam/***/live.mjpg"},
        {"http://cam/a?mail=me@home", "http://"},
        {"my key/clip.mp4", "my key/clip.mp4"}};
    char text[128];
    for (size_t index = 0; index < sizeof CASES / sizeof *CASES; index++) {
        source_public_name(CASES[index][0], text, sizeof text);
        assert_string_equal(text, CASES[index][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        READING_TEST(mjpeg_of_mixed_frames_and_padding_gives_every_frame),
        READING_TEST(a_frame_cut_at_any_byte_fails_alone),
        READING_TEST(spare_bytes_before_a_restart_marker_are_accepted),
        READING_TEST(a_picture_ends_at_its_last_byte_however_it_arrives),
        READING_TEST(a_pipe_gives_each_frame_at_once_and_can_be_stopped),
        READING_TEST(y4m_is_read_in_every_layout),
        READING_TEST(a_damaged_y4m_frame_fails_alone),
        READING_TEST(raw_frames_follow_the_options),
        READING_TEST(the_shift_of_raw_samples_is_found_unless_given),
        READING_TEST(what_cannot_be_read_says_why),
        cmocka_unit_test(a_urls_public_name_keeps_ordinary_paths_and_hides_secrets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
