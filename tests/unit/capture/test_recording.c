#include "platform/base/file.h"
#include "stages/capture/recording/muxer.h"
#include "stages/capture/source_kind.h"
#include "tests/unit/capture/reading.h"
#include "tests/unit/pipeline/recording_rig.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static const source_facts FACTS = {.kind = "camera", .fps = 30000.0 / 1001};
static const char *const FORMATS[] = {"RG10", "MJPG", "YUYV", "NV12", "NV16", "YV12",
                                      "Y12",  "BA81", "BGR3", "411P", "GREY"};

/* The same frame for the same arguments. A few fail, and a few follow a gap. */
static void make_frame(source_frame *made, const char *format, int index, int height) {
    uint64_t seed = (uint64_t)index;
    source_frame_free(made);
    made->lost_before = index % 5 == 3 ? (uint64_t)index : 0;
    made->time_ns = index / 2 * INT64_C(66733367);
    saccade_range range;
    const pixel_layout *layout = layout_from_name(format, &range);
    if (index % 7 == 0) {
        snprintf(made->failure, sizeof made->failure, "100%% bad,\nframe é %d", index);
    } else if (layout) {
        const size_t size = layout_frame_bytes(layout, 128, height);
        assert_ok(shared_buffer_reserve(&made->memory, size, &error));
        random_fill(&seed, made->memory.host, size);
        source_frame_set_pixels(made, layout, made->memory.host, 37, height, 128);
        made->pixels.image.range = (saccade_range)(index % 3);
        if (layout->bits > 8)
            made->pixels.image.raw = (saccade_raw){layout->bits, index % 5, 64, 2.2F};
    } else {
        made->encoding = ENCODING_JPEG;
        sample_jpeg(&made->encoded, (jpeg_recipe){37, height, index, .no_tables = true});
        bytes_append_text(&made->encoded, "spare bytes");
    }
}

static void expect_same(saccade_status status, const char *format, int index, int height) {
    source_frame made = {0};
    make_frame(&made, format, index, height);
    assert_int_equal(status, made.failure[0] ? SACCADE_ERROR_FRAME : SACCADE_OK);
    assert_string_equal(frame.failure, made.failure);
    assert_int_equal(frame.time_ns, made.time_ns);
    assert_int_equal(frame.encoding, made.encoding);
    assert_ptr_equal(frame.pixels.layout, made.pixels.layout);
    assert_int_equal(frame.pixels.image.width, made.pixels.image.width);
    assert_int_equal(frame.pixels.image.stride, made.pixels.image.stride);
    assert_int_equal(frame.pixels.image.range, made.pixels.image.range);
    assert_memory_equal(&frame.pixels.image.raw, &made.pixels.image.raw,
                        sizeof made.pixels.image.raw);
    size_t size, made_size;
    const uint8_t *data = source_frame_bytes(&frame, &size);
    const uint8_t *made_data = source_frame_bytes(&made, &made_size);
    assert_int_equal(size, made_size);
    if (made.encoding != ENCODING_NONE)
        assert_memory_equal(data, made_data, size);
    for (int part = 0; made.pixels.layout && part < pixels_plane_count(&made.pixels); part++) {
        const plane rows = pixels_plane(&frame.pixels, part),
                    made_rows = pixels_plane(&made.pixels, part);
        for (int y = 0; y < rows.height; y++)
            assert_memory_equal(plane_row(rows, y), plane_row(made_rows, y), rows.width);
    }
    source_frame_free(&made);
}

/* Counts the frames, which must all be as they were made. */
static int replay_all(const char *format) {
    int count = 0;
    for (saccade_status status; (status = source_read(input, &frame, &error)) != SACCADE_END;
         count++) {
        expect_same(status, format, count, 9);
        assert_int_equal(frame.lost_before, count % 5 == 3 ? count : 0);
    }
    return count;
}

static saccade_status record(const char *path, const char *format, int count) {
    recording *output;
    assert_ok(recording_open(path, &FACTS, true, &output, &error));
    saccade_status status = SACCADE_OK;
    for (int index = 0; index < count && status == SACCADE_OK; index++) {
        uint64_t lost;
        make_frame(&frame, format, index, 9);
        status = recording_offer(output, &frame, frame.time_ns, &lost, &error);
    }
    const saccade_status closed = recording_close(output, &error);
    assert_true(status == SACCADE_OK || closed == SACCADE_OK);
    return status == SACCADE_OK ? closed : status;
}

TEST(every_format_comes_back_unchanged) {
    const char *path = sample_file(&bytes);
    for (size_t index = 0; index < COUNT_OF(FORMATS); index++) {
        assert_ok(record(path, FORMATS[index], 50));
        assert_ok(try_open(path, sample_options()));
        assert_string_equal(source_describe(input)->kind, "recording");
        assert_true(source_describe(input)->fps == FACTS.fps);
        assert_int_equal(replay_all(FORMATS[index]), 50);
        assert_false(source_has_more(input));
        assert_ok(source_rewind(input, &error));
        assert_true(source_has_more(input));
        assert_int_equal(replay_all(FORMATS[index]), 50);
    }
}

TEST(a_recording_of_failures_alone_replays) {
    const char *path = sample_file(&bytes);
    assert_ok(record(path, "GREY", 1));
    assert_ok(try_open(path, sample_options()));
    assert_int_equal(replay_all("GREY"), 1);
}

TEST(a_recording_cut_anywhere_keeps_its_whole_frames) {
    byte_buffer whole = {0};
    size_t ends[12];
    muxer *writer;
    assert_ok(muxer_open(&FACTS, &writer, &error));
    uint64_t number = 0;
    for (int index = 0; index < 12; index++) {
        make_frame(&frame, "RG10", index, 9);
        number += frame.lost_before;
        assert_ok(muxer_add(writer, &frame, number++, frame.time_ns, &whole, &error));
        ends[index] = whole.size;
    }
    muxer_close(writer);
    for (int count = 2; count < 12; count++)
        for (size_t kept = ends[count - 1]; kept < ends[count]; kept += 23) {
            bytes_append(&bytes, whole.data, kept);
            open_bytes("recording");
            assert_int_equal(replay_all("RG10"), count);
        }
    bytes_free(&whole);
}

TEST(a_full_disk_is_reported_once_and_what_fitted_replays) {
    const char *path = sample_file(&bytes);
    struct rlimit before;
    require(getrlimit(RLIMIT_FSIZE, &before) == 0);
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){30000, before.rlim_max}) == 0);
    const saccade_status status = record(path, "RG10", 200);
    require(setrlimit(RLIMIT_FSIZE, &before) == 0);
    assert_int_equal(status, SACCADE_ERROR_OUTPUT);
    assert_contains(error.message, "File too large");
    assert_ok(try_open(path, sample_options()));
    assert_in_range(replay_all("RG10"), 22, 30);
}

static void *drain_pipe(void *descriptor) {
    uint8_t chunk[4096];
    for (ssize_t size; (size = read(*(int *)descriptor, chunk, sizeof chunk)) > 0;)
        bytes_append(&bytes, chunk, (size_t)size);
    return NULL;
}

/* A pipe that nobody reads stands for a disk that has stalled. */
TEST(frames_lost_to_a_slow_disk_are_counted_and_become_a_gap) {
    int ends[2];
    require(pipe(ends) == 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[1]);
    recording *output;
    assert_ok(recording_open(path, &FACTS, false, &output, &error));
    close(ends[1]);
    uint64_t reported = 0;
    make_frame(&frame, "GREY", 1, 200);
    for (int index = 0; index < 200; index++) {
        uint64_t lost;
        assert_ok(recording_offer(output, &frame, index, &lost, &error));
        reported += lost;
    }
    assert_in_range(reported, 100, 170);
    pthread_t reader;
    require(pthread_create(&reader, NULL, drain_pipe, &ends[0]) == 0);
    assert_ok(recording_close(output, &error));
    pthread_join(reader, NULL);
    close(ends[0]);

    open_bytes("recording");
    uint64_t whole = 0, missing = 0;
    for (saccade_status status; (status = next_frame()) != SACCADE_END;) {
        whole += status == SACCADE_OK;
        missing += frame.lost_before + (status != SACCADE_OK);
    }
    assert_int_equal(missing, reported);
    assert_int_equal(whole + missing, 200);
}

int main(void) {
    muxer *writer;
    if (muxer_open(&FACTS, &writer, &error) != SACCADE_OK) {
        puts(error.message);
        return EXIT_SKIPPED;
    }
    muxer_close(writer);
    const struct CMUnitTest tests[] = {
        READING_TEST(every_format_comes_back_unchanged),
        READING_TEST(a_recording_of_failures_alone_replays),
        READING_TEST(a_recording_cut_anywhere_keeps_its_whole_frames),
        READING_TEST(a_full_disk_is_reported_once_and_what_fitted_replays),
        READING_TEST(frames_lost_to_a_slow_disk_are_counted_and_become_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
