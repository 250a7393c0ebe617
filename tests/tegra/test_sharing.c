/* The GPU is busy while others touch memory: capture, sinks, a second pipeline, another library. */
#include "platform/gpu/checksum.h"
#include "stages/gate/gate.h"
#include "tests/tegra/trial.h"

#include <cuda_runtime_api.h>
#include <pthread.h>

/* Faster than the detector, so that capture fills buffers while the GPU has one. */
#define PACED CLIP_SETTINGS "gate=off pace=1000 "

enum {
    FRAMES = 24
};

static run_record runs[2];

TEST(frames_in_flight_keep_their_own_pixels_while_sinks_read_them) {
    static const char *const MEMORY_MODES[] = {"managed", "pinned", "device"};
    portrait_save_clip("clip", FRAMES, 1);
    for (size_t mode = 0; mode < COUNT_OF(MEMORY_MODES); mode++) {
        play(open_pipeline("clip",
                           PACED "on-overload=queue memory=%s annotate=seen.mjpeg output=log "
                                 "dump=grayscale=gray dump=gradient=gradient",
                           MEMORY_MODES[mode]),
             &runs[0]);
        assert_int_equal(runs[0].detected, FRAMES);
        assert_follows_portrait(&runs[0], 0);
        assert_memory_equal(text_of("seen.mjpeg"), "\xff\xd8", 2);
    }
}

TEST(dropping_frames_takes_none_from_the_gpu) {
    portrait_save_clip("clip", 3 * FRAMES, 1);
    for (stand_in_board board = BOARD_NANO; board <= BOARD_THOR; board++) {
        switch_board(board);
        play(open_pipeline("clip", PACED "on-overload=drop"), &runs[0]);
        assert_int_equal(runs[0].count, 3 * FRAMES);
        assert_follows_portrait(&runs[0], 0);
    }
}

TEST(a_paced_run_has_every_buffer_and_graph_before_its_first_frame) {
    const saccade_result *result;
    saccade_error error;
    portrait_save_clip("clip", FRAMES, 1);
    saccade_pipeline *pipeline = open_pipeline("clip", PACED "on-overload=queue");
    assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    const stand_in_tally first = stand_in_count();
    play(pipeline, &runs[0]);
    const stand_in_tally last = stand_in_count();
    assert_int_equal(last.creations, first.creations);
    assert_int_equal(last.graph_launches, first.graph_launches + FRAMES - 1);
    assert_int_equal(last.copies, first.copies);
}

TEST(closing_with_frames_in_flight_leaves_nothing) {
    const saccade_result *result;
    saccade_error error;
    portrait_save_clip("clip", FRAMES, 1);
    saccade_pipeline *pipeline = open_pipeline("clip", PACED "on-overload=queue loop=0");
    for (int frame = 0; frame < 3; frame++)
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    saccade_pipeline_close(pipeline);
    assert_int_equal(stand_in_count().alive, 0);
}

static void *take_second_run(void *pipeline) {
    take_results(pipeline, &runs[1]);
    return NULL;
}

TEST(a_pipeline_opens_runs_and_closes_beside_another) {
    portrait_save_clip("clip", 2 * FRAMES, 1);
    saccade_pipeline *second = open_pipeline("clip", PACED "on-overload=queue");
    pthread_t thread;
    require(pthread_create(&thread, NULL, take_second_run, second) == 0);
    play(open_pipeline("clip", PACED "on-overload=queue frames=%d", FRAMES), &runs[0]);
    pthread_join(thread, NULL);
    saccade_pipeline_close(second);
    assert_int_equal(runs[0].detected, FRAMES);
    assert_int_equal(runs[1].detected, 2 * FRAMES);
    assert_follows_portrait(&runs[0], 0);
    assert_follows_portrait(&runs[1], 0);
}

TEST(a_foreign_kernel_that_is_never_waited_for_faults_nothing) {
    portrait_save_clip("clip", FRAMES, 1);
    for (stand_in_board board = BOARD_NANO; board <= BOARD_THOR; board++) {
        switch_board(board);
        uint32_t *foreign;
        assert_false(cudaMallocManaged((void **)&foreign, sizeof *foreign, cudaMemAttachGlobal));
        checksum_launch((const uint8_t *)foreign, sizeof *foreign, foreign, NULL);
        play(open_pipeline("clip", PACED "on-overload=queue frames=8 annotate=seen.mjpeg"),
             &runs[0]);
        assert_follows_portrait(&runs[0], 0);

        /* It kept global memory from the CPU throughout. */
        stand_in_tally tally = stand_in_count();
        assert_int_equal(tally.breaches, 0);
        stand_in_dma_address(foreign);
        assert_false(cudaFree(foreign));
        tally = stand_in_count();
        assert_int_equal(tally.breaches, board != BOARD_THOR);
        assert_int_equal(tally.alive, 0);
        stand_in_power_on(board);
    }
}

/* CUDA keeps an error until cudaGetLastError is called, even if its caller has dealt with it. */
static void fail_in_another_library(void) {
    void *memory;
    stand_in_fail_call(1, FAIL_ONCE);
    assert_int_equal(cudaMalloc(&memory, 1), cudaErrorMemoryAllocation);
}

TEST(an_error_that_another_library_left_is_not_ours) {
    uint8_t gray[FRAME_BYTES];
    portrait_draw(gray, FRAME_WIDTH, FRAME_HEIGHT, 0);
    fail_in_another_library();
    saccade_pipeline *pipeline = open_pipeline(NULL, "gate=off");
    for (int frame = 0; frame < 2; frame++) {
        fail_in_another_library();
        const sighting seen = push_frame(pipeline, gray, 0);
        assert_true(same_faces(faces_on_cpu(0), &seen));
    }
    saccade_pipeline_close(pipeline);
}

static int interruptions;

static void *wait_for_whole_gpu(void *unused) {
    cudaDeviceSynchronize();
    return unused;
}

/* The linker sends the product's call here, which is in the midst of a capture. */
__typeof__(gate_launch) __real_gate_launch, __wrap_gate_launch;

void __wrap_gate_launch(const gate_job *job, gpu_stream stream) {
    pthread_t other;
    if (interruptions && pthread_create(&other, NULL, wait_for_whole_gpu, NULL) == 0) {
        pthread_join(other, NULL);
        interruptions--;
    }
    __real_gate_launch(job, stream);
}

TEST(a_capture_that_another_thread_breaks_is_made_again) {
    uint8_t gray[FRAME_BYTES];
    portrait_draw(gray, FRAME_WIDTH, FRAME_HEIGHT, 0);
    saccade_pipeline *pipeline = open_pipeline(NULL, "gate=off");
    interruptions = 2;
    const sighting seen = push_frame(pipeline, gray, 0);
    saccade_pipeline_close(pipeline);
    assert_true(same_faces(faces_on_cpu(0), &seen));
    assert_int_equal(stand_in_count().breaches, 2); /* the other thread's */
    assert_int_equal(stand_in_count().alive, 0);
    stand_in_power_on(BOARD_ORIN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TRIAL(frames_in_flight_keep_their_own_pixels_while_sinks_read_them),
        TRIAL(dropping_frames_takes_none_from_the_gpu),
        TRIAL(a_paced_run_has_every_buffer_and_graph_before_its_first_frame),
        TRIAL(closing_with_frames_in_flight_leaves_nothing),
        TRIAL(a_pipeline_opens_runs_and_closes_beside_another),
        TRIAL(a_foreign_kernel_that_is_never_waited_for_faults_nothing),
        TRIAL(an_error_that_another_library_left_is_not_ours),
        TRIAL(a_capture_that_another_thread_breaks_is_made_again),
    };
    return portrait_load() ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
