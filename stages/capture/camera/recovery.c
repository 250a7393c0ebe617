/* Brings a stream back after a driver's error or an unplug. */
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/camera/camera.h"

#define RETRY_NS (250 * NS_PER_MS)

static saccade_status pause_before_retry(const camera *self, saccade_error *error) {
    if (self->device.system->wait(-1, self->options.stop_descriptor, RETRY_NS) == WAIT_STOPPED)
        return FAIL(error, SACCADE_END, "stopped while waiting for the camera to come back");
    return SACCADE_OK;
}

static saccade_status resume(camera *self, saccade_error *error) {
    const camera_format before = self->format;
    saccade_status status = camera_configure(self, error);
    const camera_format after = self->format;
    /* The caller has planned for these frames, and a recording holds one kind. */
    if (status == SACCADE_OK && (after.fourcc != before.fourcc || after.width != before.width ||
                                 after.height != before.height))
        status = FAIL(error, SACCADE_ERROR_INPUT, "it now gives %dx%d %s", after.width,
                      after.height, fourcc_to_name(after.fourcc).text);
    if (status == SACCADE_OK)
        status = queue_start(&self->queue, self->queue.io, self->options.memory, error);
    if (status != SACCADE_OK)
        self->format = before;
    return status;
}

static saccade_status reconnect(camera *self, saccade_error *error) {
    saccade_error refusal = {0};
    for (int64_t refused_ns = 0; self->options.reconnect || refused_ns < camera_timeout_ns(self);) {
        /* A mapping keeps the old node alive, so let go of each one as its frame is released. */
        queue_stop(&self->queue);
        device_close(&self->device);
        TRY(pause_before_retry(self, error));
        if (!identity_find(&self->identity, &self->device))
            continue;
        if (resume(self, &refusal) == SACCADE_OK)
            return SACCADE_OK;
        /* Only a camera that is there and will not stream is given up on, and not with --reconnect.
         */
        refused_ns = device_is_unplugged(&self->device) ? 0 : refused_ns + RETRY_NS;
    }
    return FAIL(error, SACCADE_ERROR_INPUT, "the camera is back as %s, but will not resume: %s",
                self->device.path, refusal.message);
}

saccade_status camera_recover(camera *self, saccade_error *error) {
    bool restarted = false;
    if (!self->timed_out && !device_is_unplugged(&self->device)) {
        /* The pause counts as silence, so that a stream that keeps breaking times out. */
        TRY(pause_before_retry(self, error));
        self->silent_ns += RETRY_NS;
        restarted = queue_restart(&self->queue, NULL) == SACCADE_OK;
    }
    if (!restarted) {
        const bool unplugged = device_is_unplugged(&self->device);
        TRY(reconnect(self, error));
        if (unplugged || self->timed_out)
            self->silent_ns = 0;
    }
    camera_stream_began(self);
    event_batch_printf(&self->base.events, "outage", "capture resumed from %.160s after %.1f s",
                       self->device.path,
                       (double)(self->device.system->now_ns() - self->broken_since_ns) / NS_PER_S);
    self->broken_since_ns = 0;
    return SACCADE_OK;
}
