/* Several sources keep the GPU busy while sinks and a caller's threads read their frames. */
#include "stages/detect/cuda/jobs.h"
#include "tests/tegra/portrait_camera.h"
#include "tests/tegra/stand_in/device.h"
#include "tests/tegra/trial.h"

#include <pthread.h>

enum {
    SOURCES = 3,
    FRAMES = 10,
    CROWD = 17,
    CROWD_FRAMES = 2
};

/* A read of memory that the GPU has would be a fault. */
static void *check_and_release(void *held) {
    uint8_t drawn[FRAME_BYTES];
    saccade_pixels pixels;
    portrait_draw(drawn, FRAME_WIDTH, FRAME_HEIGHT, (int)saccade_frame_result(held)->frame);
    const bool same = saccade_frame_pixels(held, &pixels, NULL) == SACCADE_OK &&
                      memcmp(pixels.image.data, drawn, sizeof drawn) == 0;
    saccade_frame_release(held);
    return same ? held : NULL;
}

static void play_and_hold(const char *choices, bool started) {
    saccade_error error;
    const saccade_result *result;
    pthread_t readers[SOURCES * FRAMES];
    stand_in_tally first = {0};
    saccade_pipeline *pipeline = open_several(
        "clip", SOURCES,
        CLIP_SETTINGS "gate=off pace=1000 on-overload=queue hold=10 annotate={source}.mjpeg %s",
        choices);
    if (started)
        assert_ok(saccade_pipeline_start(pipeline, &error));
    for (int index = 0; index < SOURCES * FRAMES; index++) {
        saccade_frame *held;
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
        first = index ? first : stand_in_count();
        const sighting seen = sighting_of(result);
        assert_true(same_faces(faces_on_cpu((int)result->frame), &seen));
        assert_ok(saccade_frame_hold(result, &held, &error));
        require(pthread_create(&readers[index], NULL, check_and_release, held) == 0);
    }
    assert_int_equal(stand_in_count().creations, first.creations);
    saccade_pipeline_close(pipeline);
    for (int index = 0; index < SOURCES * FRAMES; index++) {
        void *same;
        pthread_join(readers[index], &same);
        assert_non_null(same);
    }
}

TEST(held_frames_are_read_while_other_sources_are_on_the_gpu) {
    portrait_save_clip("clip", FRAMES, 1);
    play_and_hold("memory=managed", false);
    play_and_hold("memory=managed wait=sleep", true);
    play_and_hold("memory=device", true);
}

static unsigned planned_sms; /* a bit for each count that a chain was cut for */

__typeof__(chain_launch) __real_chain_launch, __wrap_chain_launch;

void __wrap_chain_launch(const chain_job *job, gpu_stream stream) {
    planned_sms |= 1U << job->sm_count;
    __real_chain_launch(job, stream);
}

/* Returns `planned_sms`. */
static unsigned play_many(const char *name, int count, const char *choices) {
    saccade_error error;
    const saccade_result *result;
    planned_sms = 0;
    saccade_pipeline *pipeline =
        open_several(name, count, "%s gate=off pace=1000 on-overload=queue", choices);
    for (int index = 0; index < count * CROWD_FRAMES; index++) {
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
        assert_int_equal(result->stage_ns[SACCADE_STAGE_PLAN], SACCADE_NOT_MEASURED);
        assert_true(result->face_count > 0);
    }
    saccade_pipeline_close(pipeline);
    return planned_sms;
}

TEST(a_crowd_is_timed_on_the_whole_gpu_and_planned_for_half_before_its_first_frame) {
    const unsigned whole = 1U << device.board.sm_count, half = 1U << device.board.sm_count / 2;
    portrait_save_clip("clip", CROWD_FRAMES, 1);
    assert_int_equal(play_many("clip", 1, CLIP_SETTINGS "annotate=clip.mjpeg"), whole);
    assert_int_equal(play_many("clip", CROWD, CLIP_SETTINGS), whole | half);
    assert_int_equal(play_many("clip.mjpeg", CROWD, ""), whole | half);
}

TEST(the_model_goes_to_the_gpu_once) {
    portrait_save_clip("clip", 1, 1);
    saccade_pipeline_close(open_several("clip", 1, CLIP_SETTINGS));
    const int copies = stand_in_count().copies;
    saccade_pipeline_close(open_several("clip", SOURCES, CLIP_SETTINGS));
    assert_int_equal(stand_in_count().copies, 2 * copies);
}

TEST(a_gpu_that_is_lost_or_a_close_with_frames_in_flight_leaves_nothing) {
    portrait_save_clip("clip", FRAMES, 1);
    for (int call = 0; call <= 12; call += 2) {
        const saccade_result *result;
        saccade_error error;
        switch_board(BOARD_ORIN);
        saccade_pipeline *pipeline =
            open_several("clip", 2, CLIP_SETTINGS "pace=1000 loop=0 on-overload=queue output=log");
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
        if (call) {
            stand_in_fail_call(call, FAIL_FOR_GOOD);
            while (saccade_pipeline_next(pipeline, &result, &error) == SACCADE_OK)
                continue;
            assert_int_equal(error.status, SACCADE_ERROR_GPU);
        }
        saccade_pipeline_close(pipeline);
        assert_int_equal(strstr(text_of("log"), "\"status\":\"failed\"") != NULL, call > 0);
    }
}

/* The driver has ten buffers, and the caller keeps four of them beside a full queue. */
TEST(a_caller_that_holds_a_cameras_frames_does_not_starve_its_driver) {
    const saccade_result *result;
    saccade_error error;
    saccade_frame *held[4];
    uint8_t copies[4][FRAME_WIDTH];
    saccade_pixels pixels;
    portrait_camera_plug_in();
    saccade_pipeline *pipeline = open_pipeline(PORTRAIT_CAMERA, "gate=off on-overload=queue");
    for (int detected = 0; detected < 20;) {
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
        if (!sighting_of(result).detected)
            continue;
        if (detected < 4) {
            assert_ok(saccade_frame_hold(result, &held[detected], &error));
            assert_ok(saccade_frame_pixels(held[detected], &pixels, &error));
            memcpy(copies[detected], pixels.image.data, FRAME_WIDTH);
        }
        detected++;
    }
    saccade_pipeline_close(pipeline);
    for (int index = 0; index < 4; index++) {
        assert_ok(saccade_frame_pixels(held[index], &pixels, &error));
        assert_memory_equal(copies[index], pixels.image.data, FRAME_WIDTH);
        saccade_frame_release(held[index]);
    }
    assert_int_equal(world.open_descriptors, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TRIAL(held_frames_are_read_while_other_sources_are_on_the_gpu),
        TRIAL(a_crowd_is_timed_on_the_whole_gpu_and_planned_for_half_before_its_first_frame),
        TRIAL(the_model_goes_to_the_gpu_once),
        TRIAL(a_gpu_that_is_lost_or_a_close_with_frames_in_flight_leaves_nothing),
        TRIAL(a_caller_that_holds_a_cameras_frames_does_not_starve_its_driver),
    };
    return portrait_load() ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
