/* Waits for a running stream's buffers, without spinning and never for ever. */
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/camera/camera.h"
#include "stages/capture/camera/tegra_sensor.h"

#include <errno.h>
#include <string.h>

#define DEFAULT_TIMEOUT_NS (5 * NS_PER_S)
/* An unplug does not always wake a wait, so look this often. */
#define LONGEST_WAIT_NS (250 * NS_PER_MS)
#define PAUSE_NS (5 * NS_PER_MS)
/* With a few periods, this bounds the time that a driver can take over a frame. */
#define DRIVER_DELAY_NS (300 * NS_PER_MS)

enum {
    DRIVER_DELAY_PERIODS = 4
};

void camera_stream_began(camera *self) {
    if (device_is_tegra(&self->device))
        tegra_sensor_restore(&self->device);
    self->found_empty_ns = self->device.system->now_ns();
    cadence_interrupt(&self->pace);
}

int64_t camera_timeout_ns(const camera *self) {
    if (self->options.timeout_ns > 0)
        return self->options.timeout_ns;
    return DEFAULT_TIMEOUT_NS + (self->pace.period_ns > NS_PER_S ? 4 * self->pace.period_ns : 0);
}

static saccade_status silence_failure(const camera *self, saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_INPUT,
                "%s timed out: it gave %s in %.3g s; %s. --camera-timeout sets the limit",
                self->device.path, self->bad_frames ? "only bad frames" : "no frame",
                (double)camera_timeout_ns(self) / NS_PER_S, device_silence_hint(&self->device));
}

static saccade_status stream_failure(const camera *self, int cause, saccade_error *error) {
    if (device_is_unplugged(&self->device))
        return FAIL(error, SACCADE_ERROR_FRAME, "%s was unplugged", self->device.path);
    return FAIL(error, SACCADE_ERROR_FRAME, "the stream from %s broke: %s", self->device.path,
                strerror(cause));
}

static wait_result wait_counted(camera *self, int descriptor, int64_t longest_ns) {
    const camera_system *system = self->device.system;
    const int64_t left_ns = camera_timeout_ns(self) - self->silent_ns;
    const int64_t wait_ns = left_ns < longest_ns ? left_ns : longest_ns;
    const int64_t began_ns = system->now_ns();
    const wait_result result =
        system->wait(descriptor, self->options.stop_descriptor, wait_ns > 0 ? wait_ns : 0);
    /* Any more was the process being stopped, which is not the camera's silence. */
    const int64_t waited_ns = system->now_ns() - began_ns;
    self->silent_ns += waited_ns < longest_ns ? waited_ns : longest_ns;
    return result;
}

saccade_status camera_await(camera *self, filled_buffer *filled, stamp_window *window,
                            saccade_error *error) {
    const camera_system *system = self->device.system;
    if (self->silent_ns >= camera_timeout_ns(self))
        return silence_failure(self, error);
    for (wait_result woke = WAIT_TIMED_OUT; woke != WAIT_STOPPED;) {
        /* A buffer that is refused now is offered again next time. */
        queue_refill(&self->queue);
        const int64_t asked_ns = system->now_ns();
        const int cause = queue_take(&self->queue, filled);
        if (!cause) {
            const int64_t delay_ns = DRIVER_DELAY_NS + DRIVER_DELAY_PERIODS * self->pace.period_ns;
            *window = (stamp_window){self->found_empty_ns - delay_ns, system->now_ns()};
            return SACCADE_OK;
        }
        const bool overdue = self->silent_ns >= LONGEST_WAIT_NS || woke != WAIT_TIMED_OUT;
        if (cause != EAGAIN || (overdue && device_is_unplugged(&self->device)))
            return stream_failure(self, cause, error);
        self->found_empty_ns = asked_ns;
        if (self->silent_ns >= camera_timeout_ns(self))
            return silence_failure(self, error);
        /* A driver that woke us for nothing would do so again at once. */
        woke = woke == WAIT_TIMED_OUT ? wait_counted(self, self->device.descriptor, LONGEST_WAIT_NS)
                                      : wait_counted(self, -1, PAUSE_NS);
    }
    return FAIL(error, SACCADE_END, "stopped while waiting for %s", self->device.path);
}

static saccade_status check_buffer(const camera_format *format, const filled_buffer *filled,
                                   saccade_error *error) {
    if (filled->flags & V4L2_BUF_FLAG_ERROR)
        return FAIL(error, SACCADE_ERROR_FRAME, "the camera's driver flagged the frame as corrupt");
    for (int part = 0; part < format->plane_count; part++)
        if (filled->plane_bytes[part] < format_plane_bytes(format, part))
            return FAIL(error, SACCADE_ERROR_FRAME, "the frame is cut short, at %zu of %zu bytes",
                        filled->plane_bytes[part], format_plane_bytes(format, part));
    return SACCADE_OK;
}

saccade_status camera_accept(camera *self, const filled_buffer *filled, saccade_error *error) {
    const saccade_status status = check_buffer(&self->format, filled, error);
    if (status == SACCADE_OK) {
        self->silent_ns = 0;
        self->bad_frames = 0;
    } else {
        /* A Tegra that hears nothing from its sensor returns flagged buffers, so they count as
         * silence. The addition ends a driver that returns them with no wait at all. */
        self->silent_ns += NS_PER_MS;
        self->bad_frames++;
    }
    return status;
}

saccade_image camera_view(const camera *self, const filled_buffer *filled) {
    const camera_format *format = &self->format;
    return (saccade_image){
        .data = filled->planes[0],
        .width = format->width,
        .height = format->height,
        .stride = format->strides[0],
        .format = format->layout->format,
        .range = self->options.range ? self->options.range : format->range,
        .raw = self->raw,
    };
}
