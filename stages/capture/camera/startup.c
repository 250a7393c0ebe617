/* Tries the ways of capturing on a camera's first frames, and settles what to believe of it. */
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/camera/camera.h"
#include "stages/capture/camera/raw_samples.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define DISPLAY_GAMMA 2.2

enum {
    PROBE_FRAMES = 4,
    /* Of 1023: the pedestal of Sony's sensors, which Tegra's driver does not report. */
    TEGRA_BLACK_LEVEL = 64
};

static const char *const IO_NAMES[] = {
    [CAPTURE_IO_USERPTR] = "userptr", [CAPTURE_IO_MMAP] = "mmap", [CAPTURE_IO_COPY] = "copy"};

typedef struct {
    shift_evidence shifts;
    uint32_t last_flags;
    bool gpu_disagrees;
} probe;

static bool has_raw_samples(const pixel_layout *layout) {
    return layout && (layout->order != BAYER_NONE || layout->bits > 8);
}

static saccade_status probe_stream(camera *self, probe *found, saccade_error *error) {
    const memory_kind *memory = self->options.memory;
    const bool check_gpu = self->queue.io != CAPTURE_IO_COPY && memory && memory->agrees;
    /* A stale cache shows only in a buffer that the GPU has read before, so go round them all. */
    int frames_left = PROBE_FRAMES + (check_gpu ? self->queue.count : 0);
    self->stamps =
        (timestamps){.system = self->device.system, .tegra = device_is_tegra(&self->device)};
    self->silent_ns = 0;
    self->bad_frames = 0;
    camera_stream_began(self);
    while (frames_left) {
        filled_buffer filled;
        stamp_window window;
        TRY(camera_await(self, &filled, &window, error));
        if (camera_accept(self, &filled, NULL) != SACCADE_OK)
            continue;
        frames_left--;
        found->last_flags = filled.flags;
        timestamps_observe(&self->stamps, filled.stamp_ns, window);
        /* A GPU that failed may never have given the buffer back. */
        if (has_raw_samples(self->format.layout) && !self->format.packed && !found->gpu_disagrees) {
            const saccade_image image = camera_view(self, &filled);
            shift_evidence_add(&found->shifts, &image);
        }
        const shared_buffer *buffer = &self->queue.buffers[filled.index];
        if (check_gpu && !shared_buffer_agrees(buffer, (size_t)(filled.planes[0] - buffer->host) +
                                                           filled.plane_bytes[0]))
            found->gpu_disagrees = true;
    }
    return SACCADE_OK;
}

/* Why frames cannot stay in the driver's buffers, or NULL. */
static const char *reason_to_copy(const camera *self) {
    if (!self->format.layout)
        return "compressed frames are decoded into the shared buffer";
    if (self->format.packed)
        return "packed samples are unpacked into the shared buffer";
    if (self->format.plane_count > 1)
        return "the format keeps its planes in separate buffers";
    if (strcmp(self->device.driver, "v4l2 loopback") == 0)
        return "v4l2loopback overwrites buffers that are still being read";
    return NULL;
}

/* `worth_another` is false after a failure that no other path would mend. */
static saccade_status try_path(camera *self, capture_io io, probe *found, bool *worth_another,
                               saccade_error *error) {
    *found = (probe){0};
    *worth_another = true;
    TRY(queue_start(&self->queue, io, self->options.memory, error));
    const saccade_status status = probe_stream(self, found, error);
    if (status != SACCADE_OK) {
        /* DMA that cannot reach our pages shows as bad frames or a broken stream. */
        *worth_another = status != SACCADE_END && io == CAPTURE_IO_USERPTR &&
                         (self->bad_frames || status == SACCADE_ERROR_FRAME);
        return status;
    }
    if (found->gpu_disagrees && self->options.io == CAPTURE_IO_AUTO)
        return FAIL(error, SACCADE_ERROR_INPUT, "the GPU saw other bytes than the CPU");
    if (found->gpu_disagrees)
        event_batch_printf(
            &self->base.events, "notice",
            "with --capture-io %s the GPU sees other bytes than the CPU, so it may detect "
            "in old frames; leave the option out",
            IO_NAMES[io]);
    return SACCADE_OK;
}

static saccade_status settle_path(camera *self, probe *found, saccade_error *error) {
    const capture_io asked = self->options.io;
    const char *reason = reason_to_copy(self);
    capture_io io = asked ? asked : CAPTURE_IO_USERPTR;
    if (reason && asked && asked != CAPTURE_IO_COPY)
        event_batch_printf(&self->base.events, "notice", "--capture-io %s is not used: %s",
                           IO_NAMES[asked], reason);
    for (io = reason ? CAPTURE_IO_COPY : io;; io++) {
        saccade_error refusal;
        bool worth_another;
        const saccade_status status = try_path(self, io, found, &worth_another, &refusal);
        if (status == SACCADE_OK)
            return SACCADE_OK;
        queue_stop(&self->queue);
        queue_free(&self->queue);
        if (asked && worth_another && io != CAPTURE_IO_COPY)
            return FAIL(error, SACCADE_ERROR_INPUT,
                        "--capture-io %s failed, and `auto` would try the other ways: %s",
                        IO_NAMES[io], refusal.message);
        if (!worth_another || io == CAPTURE_IO_COPY)
            return FAIL(error, status == SACCADE_ERROR_FRAME ? SACCADE_ERROR_INPUT : status, "%s",
                        refusal.message);
        event_batch_printf(&self->base.events, "notice", "capture by %s falls back to %s: %.200s",
                           IO_NAMES[io], IO_NAMES[io + 1], refusal.message);
    }
}

static saccade_status settle_clock(camera *self, const probe *found, saccade_error *error) {
    const capture_clock asked = self->options.clock;
    source_facts *facts = &self->base.facts;
    timestamps_settle(&self->stamps);
    if (asked == CAPTURE_CLOCK_DRIVER && self->stamps.clock == STAMPS_UNUSED)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "the timestamps of %s give implausible ages on every known clock; use "
                    "--capture-clock dequeue",
                    self->device.path);
    facts->clock_trusted = asked == CAPTURE_CLOCK_DEQUEUE || self->stamps.clock != STAMPS_UNUSED;
    if (!facts->clock_trusted)
        event_batch_printf(
            &self->base.events, "clock_untrusted",
            "the camera's timestamps give implausible ages on every known clock, so latency "
            "runs from dequeue and leaves out the time in the driver");
    if (asked == CAPTURE_CLOCK_DEQUEUE)
        self->stamps.clock = STAMPS_UNUSED;
    facts->clock = stamp_clock_name(self->stamps.clock);
    /* Tegra flags its timestamps as the frame's end, but takes them at its start. */
    facts->start_of_frame =
        self->stamps.clock != STAMPS_UNUSED &&
        (self->stamps.tegra ||
         (found->last_flags & V4L2_BUF_FLAG_TSTAMP_SRC_MASK) == V4L2_BUF_FLAG_TSTAMP_SRC_SOE);
    return SACCADE_OK;
}

/* All but the shift, which waits for the data. */
static saccade_status plan_raw(camera *self, saccade_error *error) {
    const source_options *options = &self->options;
    const pixel_layout *layout = self->format.layout;
    if (!has_raw_samples(layout))
        return SACCADE_OK;
    const int bits = layout->bits, spare_bits = bits > 8 && !self->format.packed ? 16 - bits : 0;
    if (options->raw_shift > spare_bits)
        return FAIL(error, SACCADE_ERROR_USAGE, "--raw-shift can be at most %d for %s", spare_bits,
                    fourcc_to_name(self->format.fourcc).text);
    if (options->black_level >= (1 << bits) - 1)
        return FAIL(error, SACCADE_ERROR_USAGE, "--black-level must be below %d for %s",
                    (1 << bits) - 1, layout->fourcc);
    const bool tegra = device_is_tegra(&self->device), mosaic = layout->order != BAYER_NONE;
    self->raw.bits = bits;
    self->raw.black_level = tegra && mosaic ? TEGRA_BLACK_LEVEL << bits >> 10 : 0;
    self->raw.gamma = tegra || mosaic ? (float)DISPLAY_GAMMA : 1;
    if (options->black_level >= 0)
        self->raw.black_level = options->black_level;
    if (options->gamma > 0)
        self->raw.gamma = (float)options->gamma;
    return SACCADE_OK;
}

static void settle_shift(camera *self, const shift_evidence *evidence) {
    const int bits = self->raw.bits;
    if (bits <= 8 || self->format.packed)
        return;
    const bool tegra = device_is_tegra(&self->device);
    const tegra_soc *soc = tegra ? tegra_find_soc(self->device.system->root) : NULL;
    /* A container may hide the device tree. Every Tegra since Orin fills the word. */
    const int word_bits = soc ? soc->raw_word_bits : 16;
    const int expected = tegra ? max_int(word_bits - bits, 0) : 0;
    const int forced = self->options.raw_shift;
    const int seen = shift_evidence_verdict(evidence, bits, forced >= 0 ? forced : expected, tegra);
    self->raw.shift = forced >= 0 ? forced : seen;
    if (forced >= 0 && seen != forced)
        event_batch_printf(&self->base.events, "notice",
                           "--raw-shift %d is used, but the samples seem to sit at a shift of %d",
                           forced, seen);
    else if (forced < 0 && seen != expected)
        event_batch_printf(
            &self->base.events, "notice",
            "the samples sit at a shift of %d, not the %d expected of %s; --raw-shift "
            "overrides this",
            seen, expected, soc ? soc->name : "this driver");
}

static void describe_mode(camera *self) {
    const camera_format *format = &self->format;
    const camera_mode *wanted = &self->wanted;
    char rate[32] = "an unknown rate", raw[72] = "";
    if (format->fps > 0)
        snprintf(rate, sizeof rate, "%.4g fps", format->fps);
    if (has_raw_samples(format->layout))
        snprintf(raw, sizeof raw, " (shift %d, black level %d, gamma %.3g%s)", self->raw.shift,
                 self->raw.black_level, self->raw.gamma,
                 self->auto_exposure ? ", auto-exposure" : "");
    snprintf(self->mode_text, sizeof self->mode_text, "%dx%d %s at %s%s", format->width,
             format->height, fourcc_to_name(format->fourcc).text, rate, raw);
    const bool other_format = wanted->fourcc && fourcc_layout(wanted->fourcc) != format->layout;
    const bool other_size =
        wanted->width && (wanted->width != format->width || wanted->height != format->height);
    const bool other_rate = wanted->fps > 0 && fabs(format->fps / wanted->fps - 1) > 0.01;
    if (other_format || other_size || other_rate)
        event_batch_printf(&self->base.events, "notice",
                           "the camera granted %s, which differs from%s%s%s", self->mode_text,
                           other_size ? " --size" : "", other_format ? " --format" : "",
                           other_rate ? " --fps" : "");
}

saccade_status camera_start(camera *self, saccade_error *error) {
    probe found;
    self->pace.period_ns = self->format.fps > 0 ? llround(NS_PER_S / self->format.fps) : 0;
    TRY(plan_raw(self, error));
    TRY(settle_path(self, &found, error));
    TRY(settle_clock(self, &found, error));
    settle_shift(self, &found.shifts);
    describe_mode(self);
    source_facts *facts = &self->base.facts;
    facts->kind = "camera";
    facts->live = true;
    facts->fps = self->format.fps;
    facts->mode = self->mode_text;
    facts->io = IO_NAMES[self->queue.io];
    facts->copies = self->queue.io == CAPTURE_IO_COPY;
    return SACCADE_OK;
}
