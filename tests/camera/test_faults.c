/* Bad frames, silence, broken streams and unplugs. */
#include "tests/camera/scene.h"

#include <errno.h>
#include <stdio.h>

#include <jpeglib.h>

/* A 64x48 ramp with a restart marker after each row of blocks. */
static void encode_ramp(byte_buffer *jpeg) {
    struct jpeg_compress_struct encoder;
    struct jpeg_error_mgr errors;
    unsigned char *data = NULL, row[64];
    unsigned long size = 0;
    encoder.err = jpeg_std_error(&errors);
    jpeg_create_compress(&encoder);
    jpeg_mem_dest(&encoder, &data, &size);
    encoder.image_width = 64;
    encoder.image_height = 48;
    encoder.input_components = 1;
    encoder.in_color_space = JCS_GRAYSCALE;
    jpeg_set_defaults(&encoder);
    encoder.restart_in_rows = 1;
    jpeg_start_compress(&encoder, TRUE);
    for (int y = 0; y < 48; y++) {
        memset(row, 5 * y, sizeof row);
        jpeg_write_scanlines(&encoder, &(JSAMPROW){row}, 1);
    }
    jpeg_finish_compress(&encoder);
    jpeg_destroy_compress(&encoder);
    bytes_append(jpeg, data, size);
    free(data);
}

/* Without Huffman tables, and with spare bytes before each restart marker and after the end. */
static void encode_as_a_webcam_does(byte_buffer *jpeg) {
    byte_buffer plain = {0};
    encode_ramp(&plain);
    for (size_t at = 0; at < plain.size; at++) {
        const int marker = plain.data[at] == 0xff ? plain.data[at + 1] : 0;
        if (marker == 0xc4) {
            at += 1 + (size_t)(plain.data[at + 2] << 8 | plain.data[at + 3]);
            continue;
        }
        if (marker >= JPEG_RST0 && marker < JPEG_RST0 + 8)
            bytes_append(jpeg, "\0\0\0", 3);
        bytes_append(jpeg, plain.data + at, 1);
    }
    bytes_append(jpeg, "\0\0\0\0spare", 9);
    bytes_free(&plain);
}

TEST(spare_bytes_are_accepted_quietly_and_a_cut_frame_fails_alone) {
    byte_buffer jpeg = {0};
    encode_as_a_webcam_does(&jpeg);
    fake_camera *webcam = add_webcam();
    webcam->modes[0].fourcc = V4L2_PIX_FMT_MJPEG;
    webcam->jpeg = jpeg.data;
    webcam->jpeg_bytes = (uint32_t)jpeg.size;
    assert_ok(open_camera());
    upcoming(webcam, 2)->bytes = webcam->jpeg_bytes - 50;
    for (int index = 1; index <= 3; index++) {
        assert_ok(read_frame());
        if (index == 2) {
            assert_int_equal(source_decode(input, &frame, &error), SACCADE_ERROR_FRAME);
            continue;
        }
        assert_memory_equal(frame.encoded.data, jpeg.data, jpeg.size);
        assert_ok(source_decode(input, &frame, &error));
        assert_in_range(frame.pixels.image.data[44 * frame.pixels.image.stride], 215, 225);
    }
    assert_string_equal(take_events(), "");
    webcam->silent = true;
    bytes_free(&jpeg);
}

TEST(flagged_and_short_frames_fail_alone) {
    fake_camera *webcam = add_webcam();
    assert_ok(open_camera());
    upcoming(webcam, 1)->flagged = true;
    upcoming(webcam, 3)->bytes = 1000;
    assert_int_equal(read_frame(), SACCADE_ERROR_FRAME);
    assert_contains(error.message, "flagged");
    assert_ok(read_frame());
    assert_int_equal(read_frame(), SACCADE_ERROR_FRAME);
    assert_contains(error.message, "cut short, at 1000 of 6144 bytes");
    const tally rest = read_frames(20);
    assert_true(rest.good == 20 && rest.lost == 0);
}

TEST(a_silent_camera_ends_in_a_timeout_with_a_hint) {
    fake_camera *sensor = add_orin_sensor();
    sensor->silent = true;
    const int64_t began_ns = world.now_ns;
    assert_int_equal(open_camera(), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "no frame in 5 s; with the power off, reseat the ribbon cable");
    assert_int_equal((world.now_ns - began_ns) / NS_PER_S, 5);
    sensor->silent = false;
    sensor->all_flagged = true;
    assert_int_equal(open_camera(), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "only bad frames");
}

TEST(so_does_one_that_falls_silent_later) {
    fake_camera *webcam = add_webcam();
    options.timeout_ns = 2 * NS_PER_S;
    assert_ok(open_camera());
    assert_ok(read_frame());
    /* The caller's own delay is no silence. */
    world.now_ns += 10 * NS_PER_S;
    assert_int_equal(read_frames(20).good, 20);
    webcam->silent = true;
    assert_int_equal(read_frame(), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "no frame in 2 s; try another cable");
}

TEST(with_reconnect_a_silent_camera_is_opened_again_however_long_it_takes) {
    fake_camera *webcam = add_webcam();
    options.reconnect = true;
    assert_ok(open_camera());
    assert_ok(read_frame());
    webcam->silent = true;
    for (int timeouts = 0; timeouts < 20; timeouts++) {
        assert_int_equal(read_frame(), SACCADE_ERROR_FRAME);
        assert_contains(take_events(), "outage: /dev/video0 timed out");
    }
    webcam->silent = false;
    assert_int_equal(read_frames(5).good, 5);
}

TEST(a_stop_ends_any_wait) {
    fake_camera *webcam = add_webcam();
    assert_ok(open_camera());
    webcam->unplug_ns = world.now_ns;
    world.stop_ns = world.now_ns + 30 * NS_PER_S;
    assert_int_equal(read_frame(), SACCADE_ERROR_FRAME);
    assert_int_equal(read_frame(), SACCADE_END);
    webcam->unplugged = false;
    webcam->silent = true;
    world.stop_ns = world.now_ns + NS_PER_S;
    assert_int_equal(open_camera(), SACCADE_END);
}

TEST(a_broken_stream_is_restarted) {
    fake_camera *webcam = add_webcam();
    assert_ok(open_camera());
    upcoming(webcam, 3)->breaks_stream = true;
    const tally run = read_frames(10);
    assert_true(run.failed == 1 && run.lost == 0);
    const char *events = take_events();
    assert_contains(events, "outage: the stream from /dev/video0 broke");
    assert_contains(events, "outage: capture resumed");
    upcoming(webcam, 1)->breaks_stream = true;
    webcam->stream_error = EIO;
    assert_int_equal(read_frame(), SACCADE_ERROR_FRAME);
    assert_int_equal(read_frame(), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "will not resume: cannot start streaming");
}

static void unplug_for(fake_camera *camera, int seconds, int new_number) {
    camera->unplug_ns = world.now_ns + NS_PER_MS;
    camera->replug_ns = world.now_ns + seconds * NS_PER_S;
    camera->replug_number = new_number;
}

TEST(an_unplug_causes_no_spin_and_capture_resumes_under_a_new_number) {
    fake_camera *webcam = add_webcam();
    options.controls = "brightness=9";
    for (int hangs = 0; hangs < 2; hangs++) {
        webcam->number = 0;
        webcam->hangs_when_unplugged = hangs;
        assert_ok(open_camera());
        assert_ok(read_frame());
        unplug_for(webcam, 20, 4);
        world.waits = 0;
        assert_int_equal(read_frame(), SACCADE_ERROR_FRAME);
        assert_contains(take_events(), "outage: /dev/video0 was unplugged; waiting");
        const tally run = read_frames(5);
        assert_true(run.good == 5 && run.lost == 0);
        assert_in_range(world.waits, 20, 100);
        assert_contains(take_events(), "outage: capture resumed from /dev/video4 after ");
        assert_int_equal(fake_find_control(webcam, "Brightness")->value, 9);
    }
}

TEST(a_frame_held_across_an_unplug_stays_whole) {
    fake_camera *webcam = add_webcam();
    for (options.io = CAPTURE_IO_USERPTR; options.io <= CAPTURE_IO_MMAP; options.io++) {
        assert_ok(open_camera());
        source_frame held = {0};
        assert_ok(source_read(input, &held, &error));
        const uint8_t count = held.pixels.image.data[0];
        unplug_for(webcam, 1, 0);
        assert_int_equal(read_frames(20).good, 19);
        assert_ptr_equal(held.pixels.image.data, held.pixels.buffer->host);
        assert_int_equal(held.pixels.image.data[0], count);
        pixels_release(&held.pixels);
        for (int turn = 0; turn < 20; turn++) {
            assert_ok(read_frame());
            assert_int_equal(frame.pixels.image.data[0], webcam->frame_count);
        }
        for (uint32_t index = 0; index < webcam->buffer_count; index++)
            assert_non_null(webcam->buffers[index].data);
    }
}

TEST(it_follows_its_camera_to_another_port_and_takes_no_twin_or_stranger) {
    fake_camera *webcam = add_webcam(), *twin = add_webcam(), *stranger = add_webcam();
    twin->bus = "usb-3610000.xhci-2.2";
    stranger->card = "Another Webcam";
    stranger->unplugged = true;
    assert_ok(open_camera());
    unplug_for(webcam, 3, 5);
    webcam->replug_bus = "usb-3610000.xhci-2.4";
    stranger->replug_ns = world.now_ns + NS_PER_S;
    assert_int_equal(read_frames(3).good, 2);
    assert_contains(take_events(), "resumed from /dev/video5");
    assert_int_equal(twin->frame_count + stranger->frame_count, 0);
}

TEST(of_one_cameras_two_picture_nodes_it_takes_the_same) {
    fake_camera *colour = add_webcam(), *infrared = add_webcam();
    set_node_attribute(0, "index", "0\n");
    set_node_attribute(1, "index", "1\n");
    set_node_attribute(2, "index", "0\n");
    assert_ok(open_camera());
    unplug_for(colour, 1, 2);
    assert_int_equal(read_frames(3).good, 2);
    assert_int_equal(infrared->frame_count, 0);
}

TEST(a_camera_that_comes_back_with_another_size_ends_the_run) {
    fake_camera *webcam = add_webcam();
    assert_ok(open_camera());
    unplug_for(webcam, 1, 0);
    webcam->modes[0].width = 96;
    assert_int_equal(read_frame(), SACCADE_ERROR_FRAME);
    assert_int_equal(read_frame(), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "it now gives 96x48 YUYV");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(spare_bytes_are_accepted_quietly_and_a_cut_frame_fails_alone),
        SCENE_TEST(flagged_and_short_frames_fail_alone),
        SCENE_TEST(a_silent_camera_ends_in_a_timeout_with_a_hint),
        SCENE_TEST(so_does_one_that_falls_silent_later),
        SCENE_TEST(with_reconnect_a_silent_camera_is_opened_again_however_long_it_takes),
        SCENE_TEST(a_stop_ends_any_wait),
        SCENE_TEST(a_broken_stream_is_restarted),
        SCENE_TEST(an_unplug_causes_no_spin_and_capture_resumes_under_a_new_number),
        SCENE_TEST(a_frame_held_across_an_unplug_stays_whole),
        SCENE_TEST(it_follows_its_camera_to_another_port_and_takes_no_twin_or_stranger),
        SCENE_TEST(of_one_cameras_two_picture_nodes_it_takes_the_same),
        SCENE_TEST(a_camera_that_comes_back_with_another_size_ends_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
