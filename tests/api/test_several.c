/* Several sources in one pipeline, and the calls that never block. */
#include "client.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static saccade_error error;
static const saccade_result *result;

static uint8_t pictures[CLIP_FRAMES][WIDTH * HEIGHT];

static saccade_input gray_frame(int frame) {
    for (int at = 0; at < WIDTH * HEIGHT; at++)
        pictures[frame][at] = clip_pixel(frame, at % WIDTH, at / WIDTH);
    return (saccade_input){
        .image = {.data = pictures[frame], .width = WIDTH, .height = HEIGHT, .stride = WIDTH}};
}

static uint64_t digest_with_ids(uint64_t before) {
    for (size_t face = 0; face < result->face_count; face++)
        before = before * 31 + result->faces[face].id;
    return before * 31 + faces_digest(result);
}

static bool is_readable(const saccade_pipeline *pipeline) {
    return poll(&(struct pollfd){.fd = saccade_pipeline_descriptor(pipeline), .events = POLLIN}, 1,
                0) > 0;
}

TEST(each_source_has_its_own_settings_and_gives_what_it_gives_alone) {
    static const char *const OWN[][3] = {
        {"front", "gate", "off"}, {"left", "rotate", "90"}, {"right", "scale", "0.75"}};
    uint64_t alone[3] = {0};
    saccade_settings *settings = make_settings((const char *[]){"pace", "none", "loop", "3", NULL});
    for (int index = 0; index < 3; index++) {
        const char *const *own = OWN[index];
        saccade_pipeline *pipeline = OPEN("clip.y4m", "pace", "none", "loop", "3", own[1], own[2]);
        while (saccade_pipeline_next(pipeline, &result, &error) == SACCADE_OK)
            alone[index] = digest_with_ids(alone[index]);
        saccade_pipeline_close(pipeline);
        assert_ok(saccade_settings_add_source(settings, own[0], "clip.y4m", &error));
        assert_ok(saccade_settings_set_for(settings, own[0], own[1], own[2], &error));
    }
    assert_true(alone[0] != alone[1] && alone[1] != alone[2]);
    for (int started = 0; started < 2; started++) {
        uint64_t together[3] = {0}, frames[3] = {0};
        saccade_pipeline *pipeline;
        assert_ok(saccade_pipeline_open_sources(settings, &pipeline, &error));
        assert_int_equal(saccade_pipeline_expected_frames(pipeline), 9 * CLIP_FRAMES);
        if (started)
            assert_ok(saccade_pipeline_start(pipeline, &error));
        while (saccade_pipeline_next(pipeline, &result, &error) == SACCADE_OK) {
            const size_t index = result->source_index;
            assert_string_equal(result->source, OWN[index][0]);
            assert_int_equal(result->frame, frames[index]++);
            together[index] = digest_with_ids(together[index]);
        }
        assert_int_equal(error.status, SACCADE_END);
        assert_memory_equal(together, alone, sizeof alone);
        saccade_pipeline_close(pipeline);
    }
    saccade_settings_free(settings);
}

TEST(the_most_sources_run_and_one_more_is_refused) {
    saccade_settings *settings =
        make_settings((const char *[]){"pace", "none", "frames", "1", NULL});
    saccade_pipeline *pipeline;
    uint64_t seen = 0;
    for (int index = 0; index < SACCADE_MAX_SOURCES; index++)
        assert_ok(saccade_settings_add_source(settings, NULL, "clip.y4m", &error));
    assert_int_equal(saccade_settings_add_source(settings, NULL, "clip.y4m", &error),
                     SACCADE_ERROR_USAGE);
    assert_ok(saccade_pipeline_open_sources(settings, &pipeline, &error));
    assert_string_equal(saccade_pipeline_source_name(pipeline, SACCADE_MAX_SOURCES - 1), "cam63");
    assert_null(saccade_pipeline_source_name(pipeline, SACCADE_MAX_SOURCES));
    while (saccade_pipeline_next(pipeline, &result, &error) == SACCADE_OK)
        seen |= (uint64_t)(result->face_count == FACES) << result->source_index;
    assert_int_equal(seen, UINT64_MAX);
    saccade_pipeline_close(pipeline);
    saccade_settings_free(settings);
}

TEST(the_descriptor_is_readable_until_nothing_is_left_and_again_at_the_end) {
    saccade_pipeline *pipeline = OPEN(NULL, "on-overload", "queue");
    const saccade_input input = gray_frame(0);
    assert_int_equal(saccade_pipeline_submit(pipeline, 0, &input, &error), SACCADE_ERROR_USAGE);
    assert_int_equal(saccade_pipeline_collect(pipeline, &result, &error), SACCADE_ERROR_USAGE);
    assert_ok(saccade_pipeline_start(pipeline, &error));
    assert_int_equal(saccade_pipeline_push_input(pipeline, &input, &result, &error),
                     SACCADE_ERROR_USAGE);
    assert_int_equal(saccade_pipeline_collect(pipeline, &result, &error), SACCADE_AGAIN);
    assert_false(is_readable(pipeline));

    /* Nothing is collected, so the room runs out however fast the detector is. */
    uint64_t accepted = 0;
    while (saccade_pipeline_submit(pipeline, 0, &input, &error) == SACCADE_OK)
        accepted++;
    assert_int_equal(error.status, SACCADE_AGAIN);
    assert_int_equal(accepted, 7);
    for (uint64_t frame = 0; frame < accepted; frame++) {
        assert_ok(collect_when_ready(pipeline, &result));
        assert_int_equal(result->frame, frame);
        assert_int_equal(result->face_count, FACES);
    }
    assert_int_equal(saccade_pipeline_collect(pipeline, &result, &error), SACCADE_AGAIN);
    saccade_pipeline_stop(pipeline);
    assert_int_equal(saccade_pipeline_submit(pipeline, 0, &input, &error), SACCADE_END);
    assert_int_equal(collect_when_ready(pipeline, &result), SACCADE_END);
    assert_true(is_readable(pipeline));
    saccade_pipeline_close(pipeline);
}

enum {
    SUBMISSIONS = 150
};

typedef struct {
    saccade_pipeline *pipeline;
    size_t source_index;
    saccade_input input;
} submitter;

static void *submit_all(void *argument) {
    const submitter *self = argument;
    for (int accepted = 0; accepted < SUBMISSIONS; usleep(50))
        accepted +=
            !saccade_pipeline_submit(self->pipeline, self->source_index, &self->input, NULL);
    saccade_pipeline_stop_source(self->pipeline, self->source_index);
    return NULL;
}

TEST(threads_that_submit_get_a_result_for_every_frame_and_the_newest_wins) {
    saccade_pipeline *pipeline = OPEN_SOURCES(((const char *[]){NULL, NULL}), "output", "log");
    submitter submitters[2];
    pthread_t threads[2];
    uint64_t frames[2] = {0}, digests[2] = {0};
    assert_ok(saccade_pipeline_start(pipeline, &error));
    for (int index = 0; index < 2; index++) {
        submitters[index] = (submitter){pipeline, (size_t)index, gray_frame(3 * index)};
        require(pthread_create(&threads[index], NULL, submit_all, &submitters[index]) == 0);
    }
    while (collect_when_ready(pipeline, &result) == SACCADE_OK) {
        uint64_t *digest = &digests[result->source_index];
        assert_int_equal(result->frame, frames[result->source_index]++);
        if (result->status == SACCADE_DROPPED) {
            assert_int_not_equal(result->frame, SUBMISSIONS - 1);
            continue;
        }
        assert_true(!*digest || *digest == faces_digest(result));
        *digest = faces_digest(result);
    }
    for (int index = 0; index < 2; index++) {
        pthread_join(threads[index], NULL);
        assert_int_equal(frames[index], SUBMISSIONS);
    }
    assert_int_not_equal(digests[0], digests[1]);
    saccade_pipeline_close(pipeline);
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

TEST(a_result_has_its_sources_timestamp_and_the_clocks) {
    const int64_t before_ns = now_ns();
    saccade_pipeline *pipeline = OPEN("clip.y4m", "pace", "none");
    for (int frame = 0; frame < 4; frame++)
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    assert_string_equal(result->source, "cam0");
    assert_int_equal(result->media_ns, 100000000);
    assert_in_range(result->monotonic_ns, before_ns, now_ns() - result->latency_ns);
    saccade_pipeline_close(pipeline);

    pipeline = OPEN(NULL, NULL);
    saccade_input input = gray_frame(0);
    input.monotonic_ns = before_ns;
    input.media_ns = 42;
    assert_ok(saccade_pipeline_push_input(pipeline, &input, &result, &error));
    assert_int_equal(result->monotonic_ns, before_ns);
    assert_int_equal(result->media_ns, 42);
    saccade_pipeline_close(pipeline);
}

TEST(frames_that_the_caller_lost_or_cannot_be_decoded_are_counted) {
    saccade_pipeline *pipeline = OPEN(NULL, NULL);
    saccade_input input = gray_frame(0);
    assert_ok(saccade_pipeline_push_input(pipeline, &input, &result, &error));
    const uint64_t digest = faces_digest(result);
    static uint8_t file[32 + WIDTH * HEIGHT];
    const size_t header = (size_t)sprintf((char *)file, "P5 %d %d 255\n", WIDTH, HEIGHT);
    memcpy(file + header, pictures[0], sizeof pictures[0]);
    input = (saccade_input){
        .encoded = file, .encoded_size = header + sizeof pictures[0], .lost_before = 50};
    assert_ok(saccade_pipeline_push_input(pipeline, &input, &result, &error));
    assert_int_equal(result->frame, 51);
    assert_int_equal(faces_digest(result), digest);
    assert_int_equal(saccade_report_count(saccade_pipeline_report(pipeline), SACCADE_DROPPED), 50);
    input = (saccade_input){.encoded = file, .encoded_size = 100};
    assert_ok(saccade_pipeline_push_input(pipeline, &input, &result, &error));
    assert_int_equal(result->cause, SACCADE_CAUSE_BAD_FRAME);
    input = gray_frame(0);
    input.memory = SACCADE_MEMORY_CUDA;
    assert_int_equal(saccade_pipeline_push_input(pipeline, &input, &result, &error),
                     SACCADE_ERROR_USAGE);
    assert_contains(error.message, "needs the CUDA back end");
    saccade_pipeline_close(pipeline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_source_has_its_own_settings_and_gives_what_it_gives_alone),
        cmocka_unit_test(the_most_sources_run_and_one_more_is_refused),
        cmocka_unit_test(the_descriptor_is_readable_until_nothing_is_left_and_again_at_the_end),
        cmocka_unit_test(threads_that_submit_get_a_result_for_every_frame_and_the_newest_wins),
        cmocka_unit_test(a_result_has_its_sources_timestamp_and_the_clocks),
        cmocka_unit_test(frames_that_the_caller_lost_or_cannot_be_decoded_are_counted),
    };
    if (!enter_scratch_folder())
        return EXIT_SKIPPED;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_scratch_folder();
    return failures;
}
