/* One pipeline on each board and in each memory mode: its faces, and what each frame costs. */
#include "pipeline/stream/degrade.h"
#include "platform/base/file.h"
#include "platform/os/clock.h"
#include "tests/tegra/allocation_count.h"
#include "tests/tegra/trial.h"

#include <stdio.h>

static const char *const MEMORY_MODES[] = {"managed", "pinned", "device"};
static run_record expected, actual;

static void assert_like_cpu(const char *name, const char *choices) {
    play(open_pipeline(name, "%s backend=cpu", choices), &expected);
    for (size_t mode = 0; mode < COUNT_OF(MEMORY_MODES); mode++) {
        play(open_pipeline(name, "%s memory=%s", choices, MEMORY_MODES[mode]), &actual);
        assert_same_runs(&expected, &actual);
    }
}

TEST(the_comparison_tells_one_step_from_the_next) {
    for (int step = 0; step < PORTRAIT_STEPS; step++)
        assert_false(same_faces(faces_on_cpu(step), faces_on_cpu(step + 1)));
}

TEST(each_board_chooses_its_memory_and_kernels) {
    portrait_save_clip("clip", 2, 1);
    for (stand_in_board board = BOARD_NANO; board <= BOARD_DISCRETE; board++) {
        switch_board(board);
        play(open_pipeline("clip", CLIP_SETTINGS "pace=none gate=off backend=auto output=log"),
             &actual);
        assert_follows_portrait(&actual, 0);
        const char *log = text_of("log");
        assert_contains(log, board == BOARD_DISCRETE ? "\"memory\":\"device\""
                                                     : "\"memory\":\"managed\"");
        if (board == BOARD_NANO)
            assert_contains(log, "\"kernels\":\"fp16 portable\"");
        assert_contains(log, board == BOARD_DISCRETE ? "\"copies_per_frame\":1"
                                                     : "\"copies_per_frame\":0");
        assert_int_equal(stand_in_count().managed_allocations > 0, board != BOARD_DISCRETE);
    }
}

/* Returns the last frame's copies. */
static int push_shared_frames(const char *choices) {
    saccade_error error;
    uint8_t *shared;
    const saccade_image image = {
        .width = FRAME_WIDTH, .height = FRAME_HEIGHT, .stride = FRAME_WIDTH};
    saccade_pipeline *pipeline = open_pipeline(NULL, "%s", choices);
    assert_ok(saccade_pipeline_prepare(pipeline, &image, &shared, &error));
    int copies = 0;
    for (int step = 0; step < 3; step++) {
        portrait_draw(shared, FRAME_WIDTH, FRAME_HEIGHT, step);
        const stand_in_tally before = stand_in_count();
        const int heap_before = allocations_on_this_thread();
        const sighting seen = push_frame(pipeline, shared, 0);
        const stand_in_tally after = stand_in_count();
        /* The first result also sets up the report. */
        if (step > 0)
            assert_int_equal(allocations_on_this_thread(), heap_before);
        assert_int_equal(after.creations, before.creations);
        assert_int_equal(after.graph_launches, before.graph_launches + 1);
        assert_int_equal(after.loose_launches, before.loose_launches);
        assert_int_equal(after.lent, 0);
        assert_true(same_faces(faces_on_cpu(step), &seen));
        copies = after.copies - before.copies;
    }
    saccade_pipeline_close(pipeline);
    assert_true(allocations_on_this_thread() > 0);
    return copies;
}

TEST(a_frame_is_one_graph_launch_with_no_allocation_and_no_copy) {
    static const stand_in_board BOARDS[] = {BOARD_NANO, BOARD_ORIN, BOARD_THOR};
    for (size_t board = 0; board < COUNT_OF(BOARDS); board++) {
        switch_board(BOARDS[board]);
        assert_int_equal(push_shared_frames("memory=managed"), 0);
        assert_int_equal(push_shared_frames("memory=pinned"), 0);
        assert_int_equal(push_shared_frames("memory=device"), 1);
    }
}

TEST(a_sleeping_wait_and_a_high_priority_change_nothing) {
    assert_int_equal(push_shared_frames("wait=sleep gpu-priority=high"), 0);
}

TEST(sms_that_cannot_be_set_apart_are_an_error) {
    saccade_pipeline *pipeline;
    saccade_error error;
    assert_int_equal(try_to_open(NULL, "gpu-sms=2", &pipeline, &error), SACCADE_ERROR_GPU);
    assert_contains(error.message, "CUDA 12.5 or later");
}

/* With suppression, or else rounding would choose which of many faint boxes are in doubt. */
TEST(the_gate_spares_the_same_tiles) {
    portrait_save_clip("clip", 6, 2);
    assert_like_cpu("clip", CLIP_SETTINGS "pace=none gate=on binarize=otsu nms-iou=0.3");
    assert_true(actual.frames[1].recomputed_tiles < actual.frames[2].recomputed_tiles);
}

TEST(sizes_may_grow_and_shrink) {
    static const int SIZES[][2] = {{64, 64}, {131, 107}, {33, 31}, {96, 80}, {96, 80}};
    for (size_t index = 0; index < COUNT_OF(SIZES); index++) {
        char path[32];
        snprintf(path, sizeof path, "stills/%zu.pgm", index);
        portrait_save_still(path, SIZES[index][0], SIZES[index][1]);
    }
    assert_like_cpu("stills", "pace=none");
    /* Here the capture thread allocates while the GPU works. */
    play(open_pipeline("stills", "pace=1000 on-overload=queue"), &actual);
    assert_same_runs(&expected, &actual);
}

TEST(a_face_that_fills_a_large_frame_gets_its_coarse_pass) {
    saccade_error error;
    enum {
        SIDE = 464 /* past the largest face that the model finds in one pass */
    };
    static uint8_t frame[SIDE][SIDE], face[LARGEST_SIDE][LARGEST_SIDE];
    portrait_draw((uint8_t *)face, LARGEST_SIDE, LARGEST_SIDE, 0);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            frame[y][x] = face[55 + y * 130 / SIDE][100 + x * 130 / SIDE];
    assert_ok(file_save("large", frame, sizeof frame, &error));
    const char *choices = "size=464x464 format=GREY pace=none gate=off";
    play(open_pipeline("large", "%s backend=cpu", choices), &expected);
    play(open_pipeline("large", "%s", choices), &actual);
    assert_same_runs(&expected, &actual);
}

/* An overdue frame takes the policy to its last level, and a roomy deadline brings it back. */
static void degrade_and_recover(const char *backend, run_record *run) {
    uint8_t steps[PORTRAIT_STEPS][FRAME_BYTES], *shared;
    const saccade_image image = {
        .width = FRAME_WIDTH, .height = FRAME_HEIGHT, .stride = FRAME_WIDTH};
    saccade_error error;
    for (int step = 0; step < PORTRAIT_STEPS; step++)
        portrait_draw(steps[step], FRAME_WIDTH, FRAME_HEIGHT, step);
    saccade_pipeline *pipeline =
        open_pipeline(NULL, "backend=%s on-overload=degrade deadline=5s", backend);
    assert_ok(saccade_pipeline_prepare(pipeline, &image, &shared, &error));
    const int creations = stand_in_count().creations;
    run->frames[0] = push_frame(pipeline, steps[0], clock_now_ns() - 5 * NS_PER_S);
    for (run->count = 1; run->count < KEPT_FRAMES && run->frames[run->count - 1].level;
         run->count++)
        run->frames[run->count] = push_frame(pipeline, steps[run->count % PORTRAIT_STEPS], 0);
    assert_int_equal(stand_in_count().creations, creations);
    saccade_pipeline_close(pipeline);
}

TEST(degrading_goes_through_every_level_and_plans_nothing) {
    degrade_and_recover("cpu", &expected);
    degrade_and_recover("cuda", &actual);
    assert_int_equal(actual.frames[0].level, MAX_LEVELS - 1);
    assert_int_equal(actual.frames[actual.count - 1].level, 0);
    assert_same_runs(&expected, &actual);
}

static void assert_same_file(const char *first, const char *second) {
    byte_buffer contents[2] = {0};
    saccade_error error;
    assert_ok(file_read(first, 1 << 20, &contents[0], &error));
    assert_ok(file_read(second, 1 << 20, &contents[1], &error));
    assert_int_equal(contents[0].size, contents[1].size);
    assert_memory_equal(contents[0].data, contents[1].data, contents[0].size);
    bytes_free(&contents[0]);
    bytes_free(&contents[1]);
}

TEST(dumped_planes_come_back_from_the_gpu) {
    static const char *const STAGES[] = {"grayscale", "binarize", "gradient"};
    portrait_save_clip("clip", 1, 1);
    for (size_t index = 0; index < COUNT_OF(STAGES) * COUNT_OF(MEMORY_MODES); index++) {
        const char *stage = STAGES[index % COUNT_OF(STAGES)];
        play(open_pipeline("clip", CLIP_SETTINGS "pace=none backend=cpu dump=%s=cpu", stage),
             &expected);
        play(open_pipeline("clip", CLIP_SETTINGS "pace=none memory=%s dump=%s=gpu",
                           MEMORY_MODES[index / COUNT_OF(STAGES)], stage),
             &actual);
        assert_same_file("cpu/000000.pgm", "gpu/000000.pgm");
    }
}

TEST(jpegs_decode_into_the_shared_buffer_and_are_turned_and_scaled) {
    portrait_save_clip("clip", 3, 1);
    play(open_pipeline("clip", CLIP_SETTINGS "pace=none backend=cpu min-score=1 rotate=90 "
                                             "annotate=sideways.mjpeg"),
         &expected);
    assert_like_cpu("sideways.mjpeg", "pace=none rotate=270 scale=0.8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TRIAL(the_comparison_tells_one_step_from_the_next),
        TRIAL(each_board_chooses_its_memory_and_kernels),
        TRIAL(a_frame_is_one_graph_launch_with_no_allocation_and_no_copy),
        TRIAL(a_sleeping_wait_and_a_high_priority_change_nothing),
        TRIAL(sms_that_cannot_be_set_apart_are_an_error),
        TRIAL(the_gate_spares_the_same_tiles),
        TRIAL(sizes_may_grow_and_shrink),
        TRIAL(a_face_that_fills_a_large_frame_gets_its_coarse_pass),
        TRIAL(degrading_goes_through_every_level_and_plans_nothing),
        TRIAL(dumped_planes_come_back_from_the_gpu),
        TRIAL(jpegs_decode_into_the_shared_buffer_and_are_turned_and_scaled),
    };
    return portrait_load() ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
