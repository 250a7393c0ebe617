/* Results that the caller holds on to, with their pixels. */
#include "client.h"

#include <pthread.h>

static saccade_error error;
static const saccade_result *result;

static bool shows_frame(const saccade_frame *held, int frame) {
    saccade_pixels pixels;
    bool same = saccade_frame_pixels(held, &pixels, NULL) == SACCADE_OK;
    for (int y = 0; same && y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            same &= pixels.image.data[(size_t)y * pixels.image.stride + (size_t)x] ==
                    clip_pixel(frame, x, y);
    return same;
}

TEST(held_frames_are_never_overwritten_and_outlast_their_pipeline) {
    saccade_pipeline *pipeline =
        OPEN("clip.y4m", "pace", "2000", "loop", "5", "on-overload", "queue", "hold", "3");
    saccade_frame *held[3] = {0}, *refused;
    uint64_t digests[3] = {0};
    int frames = 0;
    for (; saccade_pipeline_next(pipeline, &result, &error) == SACCADE_OK; frames++) {
        if (frames < 3) {
            assert_ok(saccade_frame_hold(result, &held[frames], &error));
            digests[frames] = faces_digest(result);
            continue;
        }
        assert_int_equal(saccade_frame_hold(result, &refused, &error), SACCADE_AGAIN);
        assert_contains(error.message, "\"hold\"");
        assert_null(refused);
        assert_int_equal(result->face_count, FACES);
    }
    assert_int_equal(frames, 5 * CLIP_FRAMES);
    saccade_pipeline_close(pipeline);
    for (int frame = 0; frame < 3; frame++) {
        assert_true(shows_frame(held[frame], frame));
        assert_int_equal(faces_digest(saccade_frame_result(held[frame])), digests[frame]);
        assert_string_equal(saccade_frame_result(held[frame])->source, "cam0");
        saccade_frame_release(held[frame]);
    }
}

static void *check_and_release(void *held) {
    const bool same = shows_frame(held, (int)saccade_frame_result(held)->frame % CLIP_FRAMES);
    saccade_frame_release(held);
    return same ? held : NULL;
}

TEST(other_threads_release_while_the_run_goes_on_and_while_it_closes) {
    enum {
        THREADS = 4 * CLIP_FRAMES
    };
    saccade_pipeline *pipeline =
        OPEN_SOURCES(((const char *[]){"clip.y4m", "clip.y4m"}), "pace", "none", "loop", "2",
                     "hold", "12", "annotate", "{source}.mjpeg");
    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++) {
        saccade_frame *held;
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
        assert_ok(saccade_frame_hold(result, &held, &error));
        require(pthread_create(&threads[index], NULL, check_and_release, held) == 0);
    }
    saccade_pipeline_close(pipeline);
    for (int index = 0; index < THREADS; index++) {
        void *same;
        pthread_join(threads[index], &same);
        assert_non_null(same);
    }
}

/* Its left half is red and its right half blue, in limited range. */
static saccade_input two_colours(saccade_format format) {
    static uint8_t luma[HEIGHT][WIDTH], pairs[HEIGHT / 2][WIDTH + 6],
        planes[2][HEIGHT / 2][WIDTH + 6];
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            const bool is_red = x < WIDTH / 2;
            luma[y][x] = is_red ? 81 : 41;
            planes[0][y / 2][x / 2] = pairs[y / 2][x & ~1] = is_red ? 90 : 240;
            planes[1][y / 2][x / 2] = pairs[y / 2][x | 1] = is_red ? 240 : 110;
        }
    return (saccade_input){
        .image =
            {.data = *luma, .width = WIDTH, .height = HEIGHT, .stride = WIDTH, .format = format},
        .chroma = {format == SACCADE_FORMAT_NV12 ? *pairs : *planes[0], *planes[1]},
        .chroma_stride = WIDTH + 6};
}

TEST(a_pushed_frame_keeps_its_colour_and_comes_out_upright) {
    static uint8_t upright[WIDTH][3 * HEIGHT + 5];
    saccade_pipeline *pipeline = OPEN(NULL, "rotate", "90");
    for (saccade_format format = SACCADE_FORMAT_NV12; format <= SACCADE_FORMAT_I420; format++) {
        const saccade_input input = two_colours(format);
        saccade_frame *held;
        saccade_pixels pixels;
        assert_ok(saccade_pipeline_push_input(pipeline, &input, &result, &error));
        assert_ok(saccade_frame_hold(result, &held, &error));
        assert_ok(saccade_frame_pixels(held, &pixels, &error));
        assert_int_equal(pixels.chroma[0][0], 90);
        assert_int_equal(format == SACCADE_FORMAT_NV12 ? pixels.chroma[0][1] : pixels.chroma[1][0],
                         240);
        for (int red_at = 0; red_at <= 2; red_at += 2) {
            assert_ok(saccade_frame_copy_colour(held,
                                                red_at ? SACCADE_FORMAT_BGR : SACCADE_FORMAT_RGB,
                                                *upright, sizeof *upright, &error));
            assert_true(upright[0][red_at] > 250 && upright[0][2 - red_at] < 5);
            assert_true(upright[WIDTH - 1][red_at] < 5 && upright[WIDTH - 1][2 - red_at] > 250);
        }
        assert_int_equal(saccade_frame_copy_colour(held, SACCADE_FORMAT_RGB, *upright, 3, &error),
                         SACCADE_ERROR_USAGE);
        saccade_frame_release(held);
    }
    saccade_pipeline_close(pipeline);
}

TEST(a_frame_in_the_prepared_buffer_is_kept_from_the_next) {
    saccade_pipeline *pipeline = OPEN(NULL, NULL);
    saccade_image image = {.width = WIDTH, .height = HEIGHT, .stride = WIDTH};
    saccade_frame *held[2];
    uint8_t *buffer;
    assert_ok(saccade_pipeline_prepare(pipeline, &image, &buffer, &error));
    image.data = buffer;
    for (int frame = 0; frame < 2; frame++) {
        for (int at = 0; at < WIDTH * HEIGHT; at++)
            buffer[at] = clip_pixel(frame, at % WIDTH, at / WIDTH);
        assert_ok(saccade_pipeline_push(pipeline, &image, 0, &result, &error));
        assert_ok(saccade_frame_hold(result, &held[frame], &error));
    }
    for (int frame = 0; frame < 2; frame++)
        assert_non_null(check_and_release(held[frame]));
    saccade_pipeline_close(pipeline);
}

TEST(a_compressed_frame_has_its_bytes_and_a_failed_one_no_pixels) {
    saccade_pipeline *pipeline = OPEN("clip.y4m", "pace", "none", "annotate", "clip.mjpeg");
    assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    saccade_pipeline_close(pipeline);
    saccade_frame *held;
    saccade_pixels pixels;
    pipeline = OPEN("clip.mjpeg", NULL);
    assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    assert_ok(saccade_frame_hold(result, &held, &error));
    assert_ok(saccade_frame_pixels(held, &pixels, &error));
    assert_memory_equal(pixels.encoded, "\xff\xd8", 2);
    saccade_pipeline_close(pipeline);

    pipeline = OPEN(NULL, NULL);
    const saccade_input cut = {.encoded = pixels.encoded, .encoded_size = 40};
    assert_ok(saccade_pipeline_push_input(pipeline, &cut, &result, &error));
    saccade_frame_release(held);
    assert_ok(saccade_frame_hold(result, &held, &error));
    assert_int_equal(saccade_frame_pixels(held, &pixels, &error), SACCADE_ERROR_FRAME);
    assert_contains(error.message, "failed");
    saccade_frame_release(held);
    saccade_pipeline_close(pipeline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(held_frames_are_never_overwritten_and_outlast_their_pipeline),
        cmocka_unit_test(other_threads_release_while_the_run_goes_on_and_while_it_closes),
        cmocka_unit_test(a_pushed_frame_keeps_its_colour_and_comes_out_upright),
        cmocka_unit_test(a_frame_in_the_prepared_buffer_is_kept_from_the_next),
        cmocka_unit_test(a_compressed_frame_has_its_bytes_and_a_failed_one_no_pixels),
    };
    if (!enter_scratch_folder())
        return EXIT_SKIPPED;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_scratch_folder();
    return failures;
}
