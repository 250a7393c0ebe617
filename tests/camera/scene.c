#include "tests/camera/scene.h"

#include "platform/base/file.h"
#include "stages/capture/camera/camera.h"

#include <ftw.h>
#include <stdio.h>

source_options options;
source *input;
source_frame frame;
saccade_error error;

int scene_begin(void **state __attribute__((unused))) {
    world = (fake_world){.now_ns = 100 * NS_PER_S, .root = "/tmp/saccade-camera-XXXXXX"};
    options = (source_options){.raw_shift = -1, .black_level = -1, .held_frames = 3};
    return mkdtemp(world.root) ? 0 : -1;
}

static void close_camera(void) {
    if (input)
        pixels_release(&frame.pixels);
    source_close(input);
    input = NULL;
}

static int remove_entry(const char *path, const struct stat *facts __attribute__((unused)),
                        int type __attribute__((unused)), struct FTW *at __attribute__((unused))) {
    return remove(path);
}

int scene_end(void **state __attribute__((unused))) {
    close_camera();
    source_frame_free(&frame);
    nftw(world.root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return world.open_descriptors || world.mappings ? -1 : 0;
}

static fake_camera *add_camera(const fake_camera *model) {
    fake_camera *added = &world.cameras[world.camera_count];
    *added = *model;
    added->number = world.camera_count++;
    added->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
    return added;
}

fake_camera *add_webcam(void) {
    return add_camera(&(fake_camera){
        .driver = "uvcvideo",
        .card = "HD Webcam",
        .bus = "usb-3610000.xhci-2.1",
        .buffer_flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC | V4L2_BUF_FLAG_TSTAMP_SRC_SOE,
        .modes = {{V4L2_PIX_FMT_YUYV, 64, 48, {30, 15}}},
        .controls = {{V4L2_CID_BRIGHTNESS, V4L2_CTRL_TYPE_INTEGER, "Brightness", -64, 64, 0, 0, 0},
                     {V4L2_CID_GAIN, V4L2_CTRL_TYPE_INTEGER, "Gain", 1, 100, 1, 1, 1},
                     {V4L2_CID_EXPOSURE_AUTO, V4L2_CTRL_TYPE_MENU, "Exposure, Auto", 0, 3, 3, 3, 3},
                     {V4L2_CID_EXPOSURE_AUTO_PRIORITY, V4L2_CTRL_TYPE_BOOLEAN,
                      "Exposure, Auto Priority", 0, 1, 1, 1, 1}},
    });
}

fake_camera *add_orin_sensor(void) {
    set_soc("nvidia,tegra234");
    world.counter_ahead_ns = TSC_AHEAD_NS;
    const uint32_t wide = V4L2_CTRL_TYPE_INTEGER64, menu = V4L2_CTRL_TYPE_INTEGER_MENU;
    return add_camera(&(fake_camera){
        .driver = "tegra-video",
        .card = "vi-output, imx219 9-0010",
        .bus = "platform:tegra-capture-vi:2",
        .tegra = true,
        .buffer_flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC | V4L2_BUF_FLAG_TSTAMP_SRC_EOF,
        .modes = {{V4L2_PIX_FMT_SRGGB10, 424, 32, {60}}},
        .controls = {{0x9a2008, wide, "Sensor Mode", 0, 5, 0, 0, 0},
                     {0x9a2009, wide, "Gain", 16, 171, 16, 171, 0},
                     {0x9a200a, wide, "Exposure", 13, 683709, 2495, 13, 0},
                     {0x9a200b, wide, "Frame Rate", 2000000, 60000000, 60000000, 2000000, 0},
                     {0x9a2064, menu, "Bypass Mode", 0, 1, 0, 1, 0},
                     {0x9a206e, V4L2_CTRL_TYPE_INTEGER, "Preferred Stride", 0, 65535, 0, 6592, 0},
                     {0x9a206f, menu, "Override Enable", 0, 1, 0, 0, 0}},
        .stamp_offset_ns = TSC_AHEAD_NS,
        .raw_shift = 6,
        .raw_repeats_top_bits = true,
        .light = 0.07,
    });
}

static void put_file(const char *name, const char *data, size_t size) {
    char path[256];
    snprintf(path, sizeof path, "%s%s", world.root, name);
    if (data)
        assert_ok(file_save(path, data, size, &error));
    else
        remove(path);
}

void set_soc(const char *compatible) {
    char names[64];
    const int size = snprintf(names, sizeof names, "nvidia,p3768-0000%c%s", 0, compatible);
    put_file("/proc/device-tree/compatible", names, (size_t)size + 1);
}

void set_offset_file(const char *text) {
    put_file("/sys/devices/system/clocksource/clocksource0/offset_ns", text,
             text ? strlen(text) : 0);
}

void set_node_attribute(int number, const char *name, const char *text) {
    char path[128];
    snprintf(path, sizeof path, "/sys/class/video4linux/video%d/%s", number, name);
    put_file(path, text, strlen(text));
}

saccade_status open_camera(void) {
    close_camera();
    const saccade_status status =
        camera_open_on(&FAKE_SYSTEM, "/dev/video0", &options, &input, &error);
    if (status == SACCADE_OK)
        input->is_camera = true;
    else
        assert_null(input);
    return status;
}

saccade_status read_frame(void) {
    pixels_release(&frame.pixels);
    return source_read(input, &frame, &error);
}

tally read_frames(int count) {
    tally sum = {0};
    while (count--) {
        const int64_t before_ns = frame.time_ns;
        const saccade_status status = read_frame();
        if (status != SACCADE_OK && status != SACCADE_ERROR_FRAME)
            fail_msg("%s", error.message);
        assert_true(frame.time_ns > before_ns && frame.time_ns <= frame.dequeued_ns);
        sum.good += status == SACCADE_OK;
        sum.failed += status != SACCADE_OK;
        sum.lost += frame.lost_before;
        if (frame.dequeued_ns - frame.time_ns > sum.oldest_ns)
            sum.oldest_ns = frame.dequeued_ns - frame.time_ns;
    }
    return sum;
}

fake_fate *upcoming(fake_camera *script, int ahead) {
    return &script->fates[script->frame_count + ahead];
}

const char *take_events(void) {
    static char lines[8192];
    size_t used = 0;
    lines[0] = 0;
    for (run_event event; source_take_event(input, &event);)
        used += (size_t)snprintf(lines + used, sizeof lines - used, "%s: %s\n", event.kind,
                                 event.message);
    return lines;
}
