/* NVMM through the source gst: and through the element, on the stand-ins for a board. */
#include "pipeline/adapters/gstreamer/element.h"
#include "tests/adapters/nvmm_board.h"
#include "tests/adapters/nvmm_camera.h"
#include "tests/tegra/trial.h"

#include <saccade/nvmm.h>

enum {
    FRAMES = 12,
    CHECKS = NVMM_POOL_SIZE + 4 /* each surface's first use, and four more */
};

typedef struct {
    board_tally board;
    char fallback[1200];
} outcome;

static void keep_fallback(outcome *seen, const char *notice) {
    if (strstr(notice, "CPU mapping"))
        g_strlcpy(seen->fallback, notice, sizeof seen->fallback);
}

static void end_board(outcome *seen) {
    seen->board = board_count();
    board_end();
    assert_int_equal(seen->board.breaches, 0);
    assert_int_equal(seen->board.alive, 0);
}

static outcome through_source(board_fault fault, camera_plan plan, const char *choices) {
    static run_record run;
    outcome seen = {0};
    board_begin(fault);
    nvmm_camera_plan(plan);
    saccade_pipeline *pipeline = open_pipeline("gst:nvmmcamera", "pace=none gate=off %s", choices);
    take_results(pipeline, &run);
    for (const char *notice; (notice = saccade_pipeline_take_notice(pipeline)) != NULL;)
        keep_fallback(&seen, notice);
    saccade_error error;
    assert_ok(saccade_pipeline_finish(pipeline, &error));
    saccade_pipeline_close(pipeline);
    end_board(&seen);
    if (run.ending.status != SACCADE_END)
        fail_msg("%s", run.ending.message);
    assert_int_equal(run.detected, plan.frames);
    assert_follows_portrait(&run, 0);
    return seen;
}

static float number_in(const GstStructure *face, const char *name) {
    double number = 0;
    assert_true(gst_structure_get_double(face, name, &number));
    return (float)number;
}

static void assert_has_portrait(const GstStructure *message, int step) {
    const GstStructure *best = gst_value_get_structure(
        gst_value_array_get_value(gst_structure_get_value(message, "faces"), 0));
    const sighting *expected = faces_on_cpu(step);
    assert_float_equal(number_in(best, "confidence"), expected->faces[0].score, 0.01);
    /* Which of two near-equal boxes comes first is a matter of rounding. */
    bool found = false;
    for (const saccade_face *face = expected->faces; face < expected->faces + expected->face_count;
         face++)
        found |= face->score > expected->faces[0].score - 0.01F &&
                 ABS(number_in(best, "x") - face->x) < 0.6F &&
                 ABS(number_in(best, "y") - face->y) < 0.6F;
    assert_true(found);
}

static outcome through_element(board_fault fault, camera_plan plan, const char *choices) {
    outcome seen = {0};
    board_begin(fault);
    nvmm_camera_plan(plan);
    gchar *text = g_strdup_printf(
        "nvmmcamera ! saccadedetect backend=cuda threads=1 gate=off nms-iou=1 %s%s %s ! fakesink",
        *trial_model() ? "model=" : "", trial_model(), choices);
    GstElement *pipeline = gst_parse_launch(text, NULL);
    g_free(text);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    int frames = 0;
    for (bool ended = false; !ended;) {
        GstMessage *message = gst_bus_timed_pop(pipeline->bus, 120 * GST_SECOND);
        require(message);
        ended = message->type == GST_MESSAGE_EOS;
        GError *failure = NULL;
        if (message->type == GST_MESSAGE_ERROR) {
            gst_message_parse_error(message, &failure, NULL);
            fail_msg("%s", failure->message);
        } else if (message->type == GST_MESSAGE_WARNING) {
            gst_message_parse_warning(message, &failure, NULL);
            keep_fallback(&seen, failure->message);
        } else if (gst_message_has_name(message, "saccade")) {
            assert_has_portrait(gst_message_get_structure(message), frames++);
        }
        g_clear_error(&failure);
        gst_message_unref(message);
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
    gst_object_unref(pipeline);
    end_board(&seen);
    assert_int_equal(frames, plan.frames);
    return seen;
}

static outcome (*const WAYS[])(board_fault, camera_plan, const char *) = {through_source,
                                                                          through_element};

TEST(pitch_linear_surfaces_are_read_in_place) {
    for (size_t way = 0; way < G_N_ELEMENTS(WAYS); way++) {
        const int copies_before = stand_in_count().copies;
        const outcome seen = WAYS[way](BOARD_WORKS, (camera_plan){.frames = FRAMES}, "");
        assert_string_equal(seen.fallback, "");
        assert_int_equal(seen.board.registrations, NVMM_POOL_SIZE);
        assert_int_equal(seen.board.cpu_maps, CHECKS);
        assert_int_equal(seen.board.untilings, 0);
        /* The model's weights and a probe, at the start. */
        assert_in_range(stand_in_count().copies - copies_before - seen.board.own_copies, 0, 3);
    }
}

TEST(block_linear_surfaces_are_untiled_on_the_gpu) {
    for (size_t way = 0; way < G_N_ELEMENTS(WAYS); way++) {
        const outcome seen =
            WAYS[way](BOARD_WORKS, (camera_plan){.frames = FRAMES, .block_linear = true}, "");
        assert_string_equal(seen.fallback, "");
        assert_int_equal(seen.board.untilings, 2 * FRAMES);
        assert_int_equal(seen.board.cpu_maps, CHECKS);
    }
}

TEST(a_fault_falls_back_with_a_notice_and_no_wrong_frame) {
    static const char *const WORDS[] = {[BOARD_REFUSES_IMAGES] = "making an EGL image",
                                        [BOARD_REFUSES_REGISTRATION] = "registering",
                                        [BOARD_GPU_KEEPS_FIRST_PICTURE] = "does not see"};
    for (size_t way = 0; way < G_N_ELEMENTS(WAYS); way++)
        for (board_fault fault = BOARD_REFUSES_IMAGES; fault <= BOARD_GPU_KEEPS_FIRST_PICTURE;
             fault++) {
            const camera_plan plan = {.frames = 6, .block_linear = fault == BOARD_REFUSES_IMAGES};
            const outcome seen = WAYS[way](fault, plan, "");
            assert_contains(seen.fallback, WORDS[fault]);
            assert_true(seen.board.cpu_maps >= plan.frames);
        }
}

TEST(the_cpu_back_end_maps_and_says_nothing) {
    for (size_t way = 0; way < G_N_ELEMENTS(WAYS); way++) {
        const outcome seen = WAYS[way](BOARD_WORKS, (camera_plan){.frames = 4}, "backend=cpu");
        assert_string_equal(seen.fallback, "");
        assert_int_equal(seen.board.registrations, 0);
    }
}

TEST(a_new_pool_is_not_taken_for_the_old_one) {
    for (size_t way = 0; way < G_N_ELEMENTS(WAYS); way++)
        for (int new_caps = 0; new_caps <= 1; new_caps++) {
            const camera_plan plan = {.frames = 12, .new_pool_at = 8, .new_caps = new_caps};
            const outcome seen = WAYS[way](BOARD_WORKS, plan, "");
            assert_string_equal(seen.fallback, "");
            assert_in_range(seen.board.registrations, 2 * NVMM_POOL_SIZE - 1, 2 * NVMM_POOL_SIZE);
            assert_int_equal(seen.board.cpu_maps, CHECKS + (new_caps ? 4 : 1));
        }
}

TEST(outputs_get_the_pixels_and_do_not_starve_the_pool) {
    const camera_plan plan = {.frames = 6};
    assert_int_equal(through_source(BOARD_WORKS, plan, "record=kept.nut").board.registrations, 0);
    assert_int_equal(through_source(BOARD_WORKS, plan, "annotate=marked").board.registrations,
                     NVMM_POOL_SIZE);
    assert_true(g_file_test("marked/000005.jpg", G_FILE_TEST_EXISTS));

    board_begin(BOARD_WORKS);
    saccade_pipeline *pipeline = open_pipeline("gst:nvmmcamera", "pace=none hold=6");
    saccade_error error;
    saccade_frame *held[6];
    const saccade_result *result;
    for (size_t index = 0; index < G_N_ELEMENTS(held); index++) {
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
        assert_ok(saccade_frame_hold(result, &held[index], &error));
    }
    for (size_t index = 0; index < G_N_ELEMENTS(held); index++) {
        uint8_t gray[FRAME_BYTES];
        saccade_pixels pixels;
        portrait_draw(gray, FRAME_WIDTH, FRAME_HEIGHT, (int)index);
        assert_ok(saccade_frame_pixels(held[index], &pixels, &error));
        for (size_t y = 0; y < FRAME_HEIGHT; y++)
            assert_memory_equal(pixels.image.data + y * pixels.image.stride, gray + y * FRAME_WIDTH,
                                FRAME_WIDTH);
        saccade_frame_release(held[index]);
    }
    saccade_pipeline_close(pipeline);
    end_board(&(outcome){0});
}

TEST(what_is_no_surface_is_refused) {
    saccade_error error;
    saccade_nvmm *nvmm;
    saccade_nvmm_mapping *mapping;
    saccade_input input;
    saccade_pipeline *pipeline = open_pipeline(NULL, "backend=cpu");
    assert_ok(saccade_nvmm_open(pipeline, &nvmm, &error));
    static const uint64_t ZEROS[126];
    for (size_t size = 0; size <= sizeof ZEROS; size += 16) {
        assert_int_equal(saccade_nvmm_map(nvmm, ZEROS, size, &input, &mapping, &error),
                         SACCADE_ERROR_INPUT);
        assert_contains(error.message, "no NvBufSurface");
    }
    board_begin(BOARD_WORKS);
    surface *batch = surface_create(FRAME_WIDTH, FRAME_HEIGHT, false);
    ((uint32_t *)surface_header(batch))[2] = 4;
    assert_int_equal(
        saccade_nvmm_map(nvmm, surface_header(batch), SURFACE_BYTES, &input, &mapping, &error),
        SACCADE_ERROR_INPUT);
    assert_contains(error.message, "batch of 4");
    surface_destroy(batch);
    saccade_nvmm_close(nvmm);
    saccade_pipeline_close(pipeline);
    end_board(&(outcome){0});
}

TEST(csi_opens_argus_in_nvmm_and_does_not_trust_its_clock) {
    outcome seen = {0};
    board_begin(0);
    nvmm_camera_plan((camera_plan){.frames = INT_MAX, .block_linear = true});
    saccade_pipeline *pipeline = open_pipeline("csi://3", "size=96x80 fps=30 deadline=100s");
    saccade_error error;
    const saccade_result *result;
    do
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    while (result->status != SACCADE_ON_TIME);
    assert_int_equal(nvmm_camera_sensor, 3);
    assert_true(result->width == 96 && result->height == 80);
    assert_ok(saccade_pipeline_finish(pipeline, &error));
    char *report = saccade_report_render(saccade_pipeline_report(pipeline), SACCADE_REPORT_JSON);
    assert_contains(report, "\"clock_trusted\":false");
    assert_contains(report, "\"nvmm\"");
    free(report);
    saccade_pipeline_close(pipeline);
    end_board(&seen);
}

int main(void) {
    gst_init(NULL, NULL);
    GstElementFactory *appsink = gst_element_factory_find("appsink");
    if (!appsink || !portrait_load()) {
        print_message("It needs gstreamer1.0-plugins-base and the portrait.\n");
        return EXIT_SKIPPED;
    }
    gst_object_unref(appsink);
    gst_element_register(NULL, "saccadedetect", GST_RANK_NONE, gst_saccade_detect_get_type());
    const struct CMUnitTest tests[] = {
        TRIAL(pitch_linear_surfaces_are_read_in_place),
        TRIAL(block_linear_surfaces_are_untiled_on_the_gpu),
        TRIAL(a_fault_falls_back_with_a_notice_and_no_wrong_frame),
        TRIAL(the_cpu_back_end_maps_and_says_nothing),
        TRIAL(a_new_pool_is_not_taken_for_the_old_one),
        TRIAL(outputs_get_the_pixels_and_do_not_starve_the_pool),
        TRIAL(what_is_no_surface_is_refused),
        TRIAL(csi_opens_argus_in_nvmm_and_does_not_trust_its_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
