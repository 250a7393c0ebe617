/* Opening a camera: its mode, its controls, its listing, and what each refusal says. */
#include "stages/capture/camera/listing.h"
#include "tests/camera/scene.h"

#include <errno.h>

static fake_camera *add_usb2_webcam(void) {
    fake_camera *webcam = add_webcam();
    const fake_mode modes[] = {
        {V4L2_PIX_FMT_YUYV, 640, 480, {30, 15}},   {V4L2_PIX_FMT_YUYV, 1280, 720, {10}},
        {V4L2_PIX_FMT_H264, 1280, 720, {30}},      {V4L2_PIX_FMT_MJPEG, 640, 480, {30}},
        {V4L2_PIX_FMT_MJPEG, 1280, 720, {60, 30}}, {V4L2_PIX_FMT_MJPEG, 1920, 1080, {30}},
    };
    memcpy(webcam->modes, modes, sizeof modes);
    return webcam;
}

static void assert_mode(const char *mode) {
    assert_ok(open_camera());
    assert_string_equal(source_describe(input)->mode, mode);
}

static void assert_refused(saccade_status status, const char *advice) {
    assert_int_equal(open_camera(), status);
    assert_contains(error.message, advice);
}

TEST(with_no_options_it_takes_720p_at_30_fps_in_the_format_that_can) {
    fake_camera *webcam = add_usb2_webcam();
    assert_mode("1280x720 MJPG at 30 fps");
    assert_string_equal(take_events(), "");
    assert_true(source_describe(input)->live);
    webcam->modes[1].rates[0] = 30;
    assert_mode("1280x720 YUYV at 30 fps");
}

TEST(what_the_user_names_is_kept_and_the_rest_is_chosen) {
    add_usb2_webcam();
    options.format = "yuyv422";
    assert_mode("640x480 YUYV at 30 fps");
    options.fps = 15;
    assert_mode("640x480 YUYV at 15 fps");
    options.format = NULL;
    options.fps = 60;
    assert_mode("1280x720 MJPG at 60 fps");
    options.fps = 0;
    options.width = 1920;
    options.height = 1080;
    assert_mode("1920x1080 MJPG at 30 fps");
    assert_string_equal(take_events(), "");
}

TEST(a_mode_that_is_not_offered_gives_the_nearest_and_says_so) {
    add_usb2_webcam();
    options = (source_options){.width = 1300, .height = 700, .format = "YUYV", .fps = 30};
    assert_mode("1280x720 YUYV at 10 fps");
    assert_contains(take_events(),
                    "granted 1280x720 YUYV at 10 fps, which differs from --size --fps");
}

TEST(a_driver_that_substitutes_its_own_format_is_decoded_as_that_format) {
    fake_camera *webcam = add_webcam();
    webcam->modes[0].fourcc = V4L2_PIX_FMT_MJPEG;
    webcam->substitute_fourcc = V4L2_PIX_FMT_UYVY;
    options.format = "MJPG";
    assert_mode("64x48 UYVY at 30 fps");
    assert_contains(take_events(), "differs from --format");
    assert_ok(read_frame());
    assert_ok(source_decode(input, &frame, &error));
    assert_int_equal(frame.pixels.image.format, SACCADE_FORMAT_UYVY);
    webcam->substitute_fourcc = V4L2_PIX_FMT_H264;
    assert_refused(SACCADE_ERROR_INPUT, "insists on the format H264");
}

TEST(every_listed_format_is_described_rightly) {
    static const struct {
        const char *fourccs;
        saccade_format format;
        int bits;
    } CASES[] = {
        {"YUYV", SACCADE_FORMAT_YUYV, 0},
        {"UYVY", SACCADE_FORMAT_UYVY, 0},
        {"NV12", SACCADE_FORMAT_NV12, 0},
        {"GREY", SACCADE_FORMAT_GREY, 0},
        {"Y10 ", SACCADE_FORMAT_GREY16, 10},
        {"Y12 ", SACCADE_FORMAT_GREY16, 12},
        {"Y16 ", SACCADE_FORMAT_GREY16, 16},
        {"RGGBGRBGGBRGBA81", SACCADE_FORMAT_BAYER8, 8},
        {"RG10BA10GB10BG10", SACCADE_FORMAT_BAYER16, 10},
        {"RG12BA12GB12BG12", SACCADE_FORMAT_BAYER16, 12},
    };
    fake_camera *webcam = add_webcam();
    for (size_t index = 0; index < sizeof CASES / sizeof *CASES; index++)
        for (const char *name = CASES[index].fourccs; *name; name += 4) {
            webcam->modes[0].fourcc = v4l2_fourcc(name[0], name[1], name[2], name[3]);
            assert_ok(open_camera());
            assert_ok(read_frame());
            assert_int_equal(layout_fourcc(frame.pixels.layout), webcam->modes[0].fourcc);
            assert_int_equal(frame.pixels.image.format, CASES[index].format);
            assert_int_equal(frame.pixels.image.raw.bits, CASES[index].bits);
            assert_int_equal(frame.pixels.image.raw.shift, 0);
        }
}

TEST(the_range_is_the_drivers_unless_the_user_names_one) {
    add_webcam()->quantization = V4L2_QUANTIZATION_FULL_RANGE;
    assert_ok(open_camera());
    assert_ok(read_frame());
    assert_int_equal(frame.pixels.image.range, SACCADE_RANGE_FULL);
    options.range = SACCADE_RANGE_LIMITED;
    assert_ok(open_camera());
    assert_ok(read_frame());
    assert_int_equal(frame.pixels.image.range, SACCADE_RANGE_LIMITED);
}

TEST(controls_are_set_by_their_old_or_new_names) {
    fake_camera *webcam = add_webcam();
    options.controls = "Brightness=-20, auto_exposure=manual_mode,exposure_dynamic_framerate=off";
    assert_ok(open_camera());
    assert_true(fake_find_control(webcam, "Brightness")->value == -20);
    assert_int_equal(fake_find_control(webcam, "Exposure, Auto")->value, 1);
    assert_int_equal(fake_find_control(webcam, "Exposure, Auto Priority")->value, 0);
}

TEST(a_wrong_control_or_format_is_a_usage_error) {
    add_webcam();
    options.controls = "zoom=3";
    assert_refused(SACCADE_ERROR_USAGE, "no control called zoom; `saccade doctor /dev/video0`");
    options.controls = "brightness=65";
    assert_refused(SACCADE_ERROR_USAGE, "takes -64 to 64, not 65");
    options.controls = "brightness=5x";
    assert_refused(SACCADE_ERROR_USAGE, "not 5x");
    options.controls = "gain=2,brightness";
    assert_refused(SACCADE_ERROR_USAGE, "needs a value");
    options.format = "H264";
    assert_refused(SACCADE_ERROR_USAGE, "the format H264 cannot be read");
}

TEST(each_refusal_says_what_to_do) {
    fake_camera *webcam = add_webcam();
    webcam->stream_error = ENOSPC;
    assert_refused(SACCADE_ERROR_INPUT, "USB bus lacks the bandwidth");
    webcam->format_error = EBUSY;
    assert_refused(SACCADE_ERROR_INPUT, "fuser -v /dev/video0");
    webcam->modes[0].fourcc = V4L2_PIX_FMT_H264;
    assert_refused(SACCADE_ERROR_INPUT, "(H264); pipe it in with `ffmpeg");
    webcam->capabilities = 0x00800000 | V4L2_CAP_STREAMING;
    assert_refused(SACCADE_ERROR_INPUT, "is the metadata node of HD Webcam");
    webcam->open_error = EACCES;
    assert_refused(SACCADE_ERROR_INPUT, "usermod -aG video");
    webcam->unplugged = true;
    assert_refused(SACCADE_ERROR_INPUT, "plugged in");
}

TEST(the_listing_has_modes_and_controls_and_leaves_a_running_camera_alone) {
    add_usb2_webcam();
    assert_ok(open_camera());
    byte_buffer listing = {0};
    assert_ok(camera_list(&FAKE_SYSTEM, "/dev/video0", &listing, &error));
    const char *text = (const char *)listing.data;
    assert_contains(text, "HD Webcam (driver uvcvideo");
    assert_contains(text, "  MJPG 1280x720 at 60, 30 fps\n");
    assert_contains(text, "not readable: H264\n");
    assert_contains(text, "With no options: 1280x720 MJPG\n");
    assert_contains(text, "  brightness = 0 (-64 to 64, default 0)\n");
    assert_contains(text, "1:manual_mode 3:aperture_priority_mode\n");
    bytes_free(&listing);
    assert_int_equal(read_frames(2).good, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(with_no_options_it_takes_720p_at_30_fps_in_the_format_that_can),
        SCENE_TEST(what_the_user_names_is_kept_and_the_rest_is_chosen),
        SCENE_TEST(a_mode_that_is_not_offered_gives_the_nearest_and_says_so),
        SCENE_TEST(a_driver_that_substitutes_its_own_format_is_decoded_as_that_format),
        SCENE_TEST(every_listed_format_is_described_rightly),
        SCENE_TEST(the_range_is_the_drivers_unless_the_user_names_one),
        SCENE_TEST(controls_are_set_by_their_old_or_new_names),
        SCENE_TEST(a_wrong_control_or_format_is_a_usage_error),
        SCENE_TEST(each_refusal_says_what_to_do),
        SCENE_TEST(the_listing_has_modes_and_controls_and_leaves_a_running_camera_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
