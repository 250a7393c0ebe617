/* A raw sensor behind Tegra's driver: its set-up, its bits and its exposure. */
#include "stages/capture/camera/raw_samples.h"
#include "tests/camera/scene.h"

#include <errno.h>

static int64_t in_sensor(fake_camera *sensor, const char *name) {
    return fake_find_control(sensor, name)->in_sensor;
}

static void assert_shift(int shift, const char *event) {
    assert_ok(open_camera());
    assert_ok(read_frame());
    assert_int_equal(frame.pixels.image.raw.shift, shift);
    if (event)
        assert_contains(take_events(), event);
    else
        assert_string_equal(take_events(), "");
}

static void assert_well_exposed(void) {
    assert_in_range(1000 * raw_brightness(&frame.pixels.image), 145, 220);
}

TEST(it_streams_after_argus_with_rows_padded_as_the_hardware_writes_them) {
    add_orin_sensor();
    assert_ok(open_camera());
    assert_string_equal(
        source_describe(input)->mode,
        "424x32 RG10 at 30 fps (shift 6, black level 64, gamma 2.2, auto-exposure)");
    assert_ok(read_frame());
    assert_int_equal(frame.pixels.image.stride, 896);
    assert_memory_equal(frame.pixels.image.data + 31 * frame.pixels.image.stride,
                        frame.pixels.image.data, 848);
}

TEST(the_size_picks_the_sensor_mode_and_the_reverse) {
    fake_camera *sensor = add_orin_sensor();
    const uint32_t raw = V4L2_PIX_FMT_SRGGB10;
    const fake_mode imx219[] = {{raw, 3280, 2464, {21}},
                                {raw, 3280, 1848, {28}},
                                {raw, 1920, 1080, {30}},
                                {raw, 1640, 1232, {30}},
                                {raw, 1280, 720, {60}}};
    memcpy(sensor->modes, imx219, sizeof imx219);
    assert_ok(open_camera());
    assert_contains(source_describe(input)->mode, "1280x720 RG10 at 30 fps");
    options.controls = "sensor_mode=2";
    assert_ok(open_camera());
    assert_contains(source_describe(input)->mode, "1920x1080");
    options.controls = NULL;
    options.width = 1640;
    options.height = 1232;
    assert_ok(open_camera());
    assert_int_equal(sensor->format.width, 1640);
    assert_int_equal(sensor->format.bytesperline, 3328);
}

TEST(gain_exposure_and_rate_reach_the_sensor_with_or_without_override_enable) {
    fake_camera *sensor = add_orin_sensor();
    options.controls = "gain=100,exposure=9000";
    options.fps = 24;
    for (int round = 0; round < 2; round++) {
        assert_ok(open_camera());
        assert_int_equal(read_frames(20).lost, 0);
        assert_int_equal(in_sensor(sensor, "Gain"), 100);
        assert_int_equal(in_sensor(sensor, "Exposure"), 9000);
        assert_int_equal(in_sensor(sensor, "Frame Rate"), 24000000);
        assert_contains(source_describe(input)->mode, "at 24 fps");
        if (!round)
            fake_find_control(sensor, "Override Enable")->id = 0;
    }
}

TEST(the_bit_position_follows_the_board) {
    static const struct {
        const char *soc;
        int shift_of_10, shift_of_12;
    } BOARDS[] = {{"nvidia,tegra210", 0, 0},
                  {"nvidia,tegra186", 4, 2},
                  {"nvidia,tegra194", 5, 3},
                  {"nvidia,tegra234", 6, 4}};
    fake_camera *sensor = add_orin_sensor();
    for (size_t index = 0; index < 16; index++) {
        const bool twelve = index & 4;
        set_soc(BOARDS[index % 4].soc);
        sensor->modes[0].fourcc = twelve ? V4L2_PIX_FMT_SRGGB12 : V4L2_PIX_FMT_SRGGB10;
        sensor->raw_shift = twelve ? BOARDS[index % 4].shift_of_12 : BOARDS[index % 4].shift_of_10;
        sensor->raw_repeats_top_bits = index & 8;
        assert_shift(sensor->raw_shift, NULL);
        assert_int_equal(frame.pixels.image.raw.black_level, twelve ? 256 : 64);
    }
}

TEST(the_data_corrects_the_board_even_in_the_dark) {
    fake_camera *sensor = add_orin_sensor();
    sensor->light = 0;
    set_soc("nvidia,tegra194");
    assert_shift(6, "shift of 6, not the 5 expected of Xavier");
    set_soc("nvidia,tegra234");
    sensor->raw_shift = 0;
    assert_shift(0, "shift of 0, not the 6 expected of Orin");
    set_soc("acme,unknown");
    sensor->raw_shift = 4;
    assert_shift(4, "shift of 4");
}

TEST(a_flat_picture_leaves_the_boards_position) {
    const uint16_t words[4] = {64 << 4, 64 << 4, 64 << 4, 64 << 4};
    const saccade_image flat = {
        .data = (const uint8_t *)words, .width = 2, .height = 2, .stride = 4, .raw.bits = 10};
    shift_evidence evidence = {0};
    shift_evidence_add(&evidence, &flat);
    assert_int_equal(shift_evidence_verdict(&evidence, 10, 4, true), 4);
}

TEST(the_user_overrides_shift_black_level_and_gamma) {
    add_orin_sensor();
    options.raw_shift = 4;
    options.black_level = 0;
    options.gamma = 1.5;
    assert_shift(4, "seem to sit at a shift of 6");
    assert_true(frame.pixels.image.raw.black_level == 0 && frame.pixels.image.raw.gamma == 1.5F);
    options.black_level = 1023;
    assert_int_equal(open_camera(), SACCADE_ERROR_USAGE);
    options.raw_shift = 7;
    assert_int_equal(open_camera(), SACCADE_ERROR_USAGE);
    assert_contains(error.message, "at most 6");
}

TEST(a_dark_raw_picture_brightens_by_itself_at_the_same_rate) {
    fake_camera *sensor = add_orin_sensor();
    sensor->light = 0.001;
    assert_ok(open_camera());
    assert_ok(read_frame());
    assert_true(raw_brightness(&frame.pixels.image) < 0.01);
    const int64_t began_ns = world.now_ns;
    assert_int_equal(read_frames(60).lost, 0);
    assert_well_exposed();
    assert_true(world.now_ns - began_ns <= 60 * PERIOD_NS + NS_PER_MS);
    assert_true(in_sensor(sensor, "Gain") > 16);

    /* The lights come on: gain goes first, and then the picture holds still. */
    sensor->light = 0.5;
    read_frames(90);
    assert_well_exposed();
    assert_int_equal(in_sensor(sensor, "Gain"), 16);
    const int64_t exposure = in_sensor(sensor, "Exposure");
    read_frames(30);
    assert_int_equal(in_sensor(sensor, "Exposure"), exposure);
    assert_string_equal(take_events(), "");
}

TEST(in_the_dark_the_sensor_gets_its_highest_gain) {
    fake_camera *sensor = add_orin_sensor();
    sensor->light = 0;
    assert_ok(open_camera());
    read_frames(60);
    assert_int_equal(in_sensor(sensor, "Gain"), 170);
    options.controls = "gain=171";
    assert_ok(open_camera());
    assert_int_equal(in_sensor(sensor, "Gain"), 170);
}

TEST(a_missing_or_silent_sensor_gets_a_jetsons_advice) {
    fake_camera *sensor = add_orin_sensor();
    sensor->silent = true;
    assert_int_equal(open_camera(), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "/dev/capture-vi-channel");
    sensor->open_error = ENOENT;
    assert_int_equal(open_camera(), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "ribbon cable");
    assert_contains(error.message, "jetson-io");
}

TEST(auto_exposure_leaves_alone_what_the_user_set) {
    fake_camera *sensor = add_orin_sensor();
    sensor->light = 0.01;
    options.controls = "exposure=4000";
    assert_ok(open_camera());
    read_frames(60);
    assert_well_exposed();
    assert_int_equal(in_sensor(sensor, "Exposure"), 4000);
    options.manual_exposure = true;
    assert_ok(open_camera());
    read_frames(60);
    assert_int_equal(in_sensor(sensor, "Gain"), 16);
}

TEST(packed_samples_are_unpacked) {
    add_webcam()->modes[0].fourcc = V4L2_PIX_FMT_SGRBG10P;
    options.format = "pgAA";
    assert_ok(open_camera());
    assert_contains(source_describe(input)->mode, "64x48 pgAA");
    assert_ok(read_frame());
    assert_int_equal(layout_fourcc(frame.pixels.layout), V4L2_PIX_FMT_SGRBG10);
    const uint16_t second_group[] = {5 << 2 | 1, 6 << 2 | 2, 7 << 2, 8 << 2};
    assert_memory_equal(frame.pixels.image.data + 47 * frame.pixels.image.stride + 8, second_group,
                        8);
    assert_string_equal(take_events(), "");
}

TEST(a_camera_with_its_own_auto_exposure_keeps_it) {
    fake_camera *webcam = add_webcam();
    webcam->modes[0].fourcc = V4L2_PIX_FMT_SGRBG10;
    assert_ok(open_camera());
    read_frames(30);
    assert_int_equal(in_sensor(webcam, "Gain"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(it_streams_after_argus_with_rows_padded_as_the_hardware_writes_them),
        SCENE_TEST(the_size_picks_the_sensor_mode_and_the_reverse),
        SCENE_TEST(gain_exposure_and_rate_reach_the_sensor_with_or_without_override_enable),
        SCENE_TEST(the_bit_position_follows_the_board),
        SCENE_TEST(the_data_corrects_the_board_even_in_the_dark),
        SCENE_TEST(a_flat_picture_leaves_the_boards_position),
        SCENE_TEST(the_user_overrides_shift_black_level_and_gamma),
        SCENE_TEST(a_dark_raw_picture_brightens_by_itself_at_the_same_rate),
        SCENE_TEST(in_the_dark_the_sensor_gets_its_highest_gain),
        SCENE_TEST(a_missing_or_silent_sensor_gets_a_jetsons_advice),
        SCENE_TEST(auto_exposure_leaves_alone_what_the_user_set),
        SCENE_TEST(packed_samples_are_unpacked),
        SCENE_TEST(a_camera_with_its_own_auto_exposure_keeps_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
