/* Gives the program a scripted webcam on the real clock, for tests/e2e/test_verdicts.py. A file
 * that is named for a fault, in the working folder, brings that fault on. */
#include "stages/capture/camera/camera.h"
#include "tests/camera/scene.h"

#include <poll.h>
#include <unistd.h>

enum {
    FPS = 10
};

static void follow_real_time(void) {
    fake_camera *webcam = &world.cameras[0];
    world.now_ns = clock_now_ns();
    webcam->silent |= unlink("stall") == 0;
    if (unlink("hang-up") == 0)
        webcam->unplug_ns = world.now_ns;
    if (unlink("damage") == 0)
        upcoming(webcam, 2)->flagged = true;
    if (unlink("jump") == 0)
        webcam->stamp_offset_ns = 600 * NS_PER_S;
}

static int timed_ioctl(int descriptor, unsigned long request, void *argument) {
    follow_real_time();
    return FAKE_SYSTEM.ioctl(descriptor, request, argument);
}

static wait_result timed_wait(int descriptor, int stop_descriptor, int64_t timeout_ns) {
    const int64_t end_ns = clock_now_ns() + timeout_ns;
    for (;;) {
        follow_real_time();
        const wait_result result = FAKE_SYSTEM.wait(descriptor, -1, 0);
        if (result != WAIT_TIMED_OUT || world.now_ns >= end_ns)
            return result;
        if (poll(&(struct pollfd){.fd = stop_descriptor, .events = POLLIN}, 1, 10) > 0)
            return WAIT_STOPPED;
    }
}

__typeof__(camera_open) __wrap_camera_open;

saccade_status __wrap_camera_open(const char *path, const source_options *asked, source **opened,
                                  saccade_error *failure) {
    static camera_system driver;
    world = (fake_world){.now_ns = clock_now_ns(), .root = "."};
    add_webcam()->modes[0] =
        (fake_mode){.fourcc = V4L2_PIX_FMT_YUYV, .width = 64, .height = 48, .rates = {FPS}};
    driver = FAKE_SYSTEM;
    driver.ioctl = timed_ioctl;
    driver.wait = timed_wait;
    driver.now_ns = clock_now_ns;
    return camera_open_on(&driver, path, asked, opened, failure);
}
