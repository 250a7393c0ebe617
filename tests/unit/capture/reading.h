/* The state and the checks that the tests of sources share. */
#ifndef SACCADE_TESTS_CAPTURE_READING_H
#define SACCADE_TESTS_CAPTURE_READING_H

#include "platform/image/image.h"
#include "tests/support/check.h"
#include "tests/support/random.h"
#include "tests/unit/capture/samples.h"

enum {
    JPEG_TOLERANCE = 4
};

static saccade_error error;
static byte_buffer bytes;
static source *input;
static source_frame frame;

static inline saccade_status try_open(const char *path, source_options options) {
    source_close(input);
    return source_open(path, &options, &input, &error);
}

/* Opens `bytes`, and clears them. */
static inline saccade_status try_bytes(source_options options) {
    const char *path = sample_file(&bytes);
    bytes_clear(&bytes);
    return try_open(path, options);
}

static inline void open_bytes(const char *kind) {
    assert_ok(try_bytes(sample_options()));
    assert_string_equal(source_describe(input)->kind, kind);
}

static inline saccade_status next_frame(void) {
    const saccade_status status = source_read(input, &frame, &error);
    return status == SACCADE_OK ? source_decode(input, &frame, &error) : status;
}

static inline void expect_frame(int width, int height, int shade, int tolerance) {
    assert_ok(next_frame());
    assert_int_equal(frame.pixels.image.width, width);
    assert_int_equal(frame.pixels.image.height, height);
    assert_in_range(sample_distance(&frame.pixels.image, shade), 0, tolerance);
}

static inline void expect_failure(const char *cause) {
    assert_int_equal(next_frame(), SACCADE_ERROR_FRAME);
    assert_contains(error.message, cause);
}

static inline void expect_end(void) {
    assert_false(source_has_more(input));
    assert_int_equal(next_frame(), SACCADE_END);
}

static inline int finish(void **state) {
    (void)state;
    source_close(input);
    input = NULL;
    source_frame_free(&frame);
    bytes_free(&bytes);
    return 0;
}

#define READING_TEST(name) cmocka_unit_test_teardown(name, finish)

#endif
