/* The camera as a source: from a driver's buffer to a frame with its time and its losses. */
#include "stages/capture/camera/camera.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* One odd timestamp costs its frame; this many in a row cost the clock. */
    IMPLAUSIBLE_STAMPS_LIMIT = 3
};

/* What piled up while the caller got ready came before its run. */
static void discard_backlog(camera *self) {
    filled_buffer filled;
    for (int left = self->queue.count; left && queue_take(&self->queue, &filled) == 0;)
        left--;
    self->reading = true;
    self->last_time_ns = self->device.system->now_ns() - self->pace.period_ns;
}

static void announce_rate(camera *self) {
    const double granted_fps = self->format.fps;
    const double fps = (double)NS_PER_S / (double)self->pace.period_ns;
    const bool slow = fps<0.9 * granted_fps, was_slow = self->slow_fps> 0;
    /* A rate that wanders with the light is not news each time. */
    if (slow && fps < 1.5 * self->slow_fps && fps > self->slow_fps / 1.5)
        return;
    self->slow_fps = slow ? fps : 0;
    if (slow)
        event_batch_printf(
            &self->base.events, "slow_source",
            "the camera gives %.1f fps instead of the %.4g that it granted%s", fps, granted_fps,
            device_is_usb(&self->device)
                ? "; in dim light, add light or --control exposure_dynamic_framerate=0"
                : "");
    else if (was_slow)
        event_batch_printf(&self->base.events, "notice", "the camera is back at %.1f fps", fps);
}

static void count_losses(camera *self, uint32_t sequence, int64_t stamp_ns, source_frame *frame) {
    const cadence_verdict verdict = cadence_add(&self->pace, sequence, stamp_ns);
    frame->lost_before = verdict.lost;
    if (verdict.rate_changed)
        announce_rate(self);
}

static void distrust_clock(camera *self, double age_s) {
    source_facts *facts = &self->base.facts;
    self->stamps.clock = STAMPS_UNUSED;
    facts->clock = stamp_clock_name(STAMPS_UNUSED);
    facts->clock_trusted = facts->start_of_frame = false;
    cadence_interrupt(&self->pace);
    event_batch_printf(
        &self->base.events, "clock_untrusted",
        "the camera's timestamps now give an implausible age of %.3f s, so latency runs "
        "from dequeue and leaves out the time in the driver",
        age_s);
}

/* Sets the frame's times and losses, and fails a good frame whose age cannot be true. */
static saccade_status place_in_time(camera *self, const filled_buffer *filled, stamp_window window,
                                    bool good, source_frame *frame, saccade_error *error) {
    frame->dequeued_ns = frame->time_ns = window.dequeued_ns;
    int64_t time_ns;
    const bool in_use = self->stamps.clock != STAMPS_UNUSED;
    const bool plausible = timestamps_convert(&self->stamps, filled->stamp_ns, window, &time_ns);
    /* Timestamps on an unknown clock still space frames better than our wake-ups do. */
    int64_t spacing_stamp_ns = filled->stamp_ns ? filled->stamp_ns : window.dequeued_ns;
    if (in_use ? !plausible : !good)
        spacing_stamp_ns = 0;
    /* A gap longer than the time that has passed is their clock being set. */
    if (spacing_stamp_ns - self->pace.last_stamp_ns > window.dequeued_ns - self->last_earliest_ns)
        cadence_interrupt(&self->pace);
    if (spacing_stamp_ns)
        self->last_earliest_ns = window.earliest_ns;
    count_losses(self, filled->sequence, spacing_stamp_ns, frame);
    if (in_use && plausible) {
        frame->time_ns = time_ns;
        self->implausible_stamps = 0;
    } else if (in_use) {
        /* This frame fails. Its dequeue could be after the next one's start, and out of order. */
        const int64_t due_ns = self->last_time_ns + self->pace.period_ns;
        frame->time_ns = due_ns < window.dequeued_ns ? due_ns : window.dequeued_ns;
    }
    self->last_time_ns = frame->time_ns;
    if (!in_use || plausible || !good)
        return SACCADE_OK;
    const double age_s = (double)(window.dequeued_ns - time_ns) / NS_PER_S;
    if (self->options.clock == CAPTURE_CLOCK_AUTO &&
        ++self->implausible_stamps == IMPLAUSIBLE_STAMPS_LIMIT)
        distrust_clock(self, age_s);
    return FAIL(error, SACCADE_ERROR_FRAME,
                "the frame's timestamp gives an implausible age of %.3f s", age_s);
}

static void take_back(void *owner, void *buffer) {
    camera *self = owner;
    queue_give_back(&self->queue, buffer);
    self->base.lent_buffers--;
}

static saccade_status hand_over(camera *self, const filled_buffer *filled, source_frame *frame,
                                saccade_error *error) {
    const camera_format *format = &self->format;
    if (!format->layout)
        return source_frame_set_encoded(frame, ENCODING_JPEG, filled->planes[0],
                                        filled->plane_bytes[0], error);
    const saccade_image image = camera_view(self, filled);
    frame_pixels given = {.layout = format->layout, .image = image};
    pixels_lay_out(&given, PIXELS_HOST, image.data, image.stride);
    for (int index = 1; index < format->plane_count; index++)
        pixels_set_plane(&given, index, filled->planes[index], format->strides[index]);
    if (format->packed) {
        TRY(pixels_reserve(&frame->pixels, &given, &frame->memory,
                           format_row_bytes(image.format, image.width), error));
        packed_unpack(format->packed, image.data, image.stride, image.width, image.height,
                      frame->memory.host);
    } else if (self->queue.io == CAPTURE_IO_COPY) {
        TRY(pixels_copy(&frame->pixels, &given, &frame->memory, image.stride, error));
    } else {
        given.where = PIXELS_SHARED;
        given.buffer = queue_lend(&self->queue, filled->index);
        given.release = take_back;
        given.owner = self;
        given.loan = (void *)given.buffer;
        frame->pixels = given;
        self->base.lent_buffers++;
    }
    if (self->auto_exposure)
        exposure_meter(&self->exposure, &frame->pixels.image);
    return SACCADE_OK;
}

/* The frame under way fails, which also lets the caller log the outage before it ends. */
static void begin_outage(camera *self, const char *what, source_frame *frame) {
    self->broken_since_ns = self->last_time_ns = self->device.system->now_ns();
    frame->dequeued_ns = frame->time_ns = self->broken_since_ns;
    event_batch_printf(&self->base.events, "outage", "%.200s; %s", what,
                       device_is_unplugged(&self->device) ? "waiting for it to come back"
                                                          : "restarting it");
}

static saccade_status camera_read(source *input, source_frame *frame, saccade_error *error) {
    camera *self = (camera *)input;
    if (self->broken_since_ns)
        TRY(camera_recover(self, error));
    if (!self->reading)
        discard_backlog(self);
    /* The last frame is on its way and the next is not due, so these delay neither. */
    if (self->auto_exposure)
        exposure_apply(&self->exposure, &self->device);
    timestamps_refresh(&self->stamps);

    filled_buffer filled;
    stamp_window window;
    saccade_error failure;
    saccade_status status = camera_await(self, &filled, &window, &failure);
    self->timed_out = status == SACCADE_ERROR_INPUT;
    if (self->timed_out && self->options.reconnect)
        status = SACCADE_ERROR_FRAME;
    if (status == SACCADE_ERROR_FRAME)
        begin_outage(self, failure.message, frame);
    if (status != SACCADE_OK)
        return FAIL(error, status, "%s", failure.message);
    const saccade_status verdict = camera_accept(self, &filled, error);
    TRY(place_in_time(self, &filled, window, verdict == SACCADE_OK, frame, error));
    return verdict == SACCADE_OK ? hand_over(self, &filled, frame, error) : verdict;
}

static const shared_buffer *camera_buffers(const source *input, size_t *count) {
    const buffer_queue *queue = &((const camera *)input)->queue;
    *count = queue->io == CAPTURE_IO_COPY ? 0 : (size_t)queue->count;
    return queue->buffers;
}

static bool camera_has_more(source *input) {
    const camera_device *device = &((camera *)input)->device;
    return device->system->wait(device->descriptor, -1, 0) == WAIT_READY;
}

static void camera_close(source *input) {
    camera *self = (camera *)input;
    queue_stop(&self->queue);
    /* Until the node is closed, an unplugged camera's driver may still hold our pages. */
    device_close(&self->device);
    queue_free(&self->queue);
    free(self->controls);
    free(self);
}

static const source_kind CAMERA = {
    .read = camera_read,
    .buffers = camera_buffers,
    .has_more = camera_has_more,
    .close = camera_close,
};

static saccade_status prepare(camera *self, const camera_system *system, const char *path,
                              const source_options *options, saccade_error *error) {
    TRY(device_open(&self->device, system, path, error));
    if (options->controls && !(self->controls = strdup(options->controls)))
        return FAIL_MEMORY(error, "the camera's controls");
    identity_learn(&self->identity, &self->device);
    TRY(camera_choose_mode(self, options->format, error));
    TRY(camera_configure(self, error));
    return camera_start(self, error);
}

saccade_status camera_open_on(const camera_system *system, const char *path,
                              const source_options *options, source **opened,
                              saccade_error *error) {
    *opened = NULL;
    camera *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "a camera");
    self->base.kind = &CAMERA;
    self->options = *options;
    self->options.format = self->options.controls = NULL;
    self->base.options = self->options;
    self->queue.device = &self->device;
    self->queue.format = &self->format;
    self->queue.held_frames = options->held_frames;
    const saccade_status status = prepare(self, system, path, options, error);
    if (status == SACCADE_OK)
        *opened = &self->base;
    else
        camera_close(&self->base);
    return status;
}

saccade_status camera_open(const char *path, const source_options *options, source **opened,
                           saccade_error *error) {
    return camera_open_on(&CAMERA_LINUX, path, options, opened, error);
}
