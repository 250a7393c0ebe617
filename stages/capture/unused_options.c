/* No option is silently ignored: one that has no effect on this source draws a notice. */
#include "stages/capture/source_kind.h"

#include <math.h>
#include <string.h>

typedef struct {
    bool unused;
    const char *name, *reason;
} option_use;

static void notice_unused(source *input, const option_use *uses, size_t count) {
    for (size_t index = 0; index < count; index++)
        if (uses[index].unused)
            event_batch_printf(&input->events, "notice", "--%s is not used: %s", uses[index].name,
                               uses[index].reason);
}

void source_notice_unused_options(source *input, const source_options *options) {
    static const char FOR_CAMERAS[] = "it is for V4L2 cameras";
    const source_facts *facts = &input->facts;
    const bool camera = input->is_camera, raw = strcmp(facts->kind, "raw") == 0;
    const bool names_mjpeg =
        strcmp(facts->kind, "mjpeg") == 0 && source_names_mjpeg(options->format);
    const bool gstreamer = strcmp(facts->kind, "gstreamer") == 0;
    const bool takes_size = camera || raw || strncmp(input->name, "csi:", 4) == 0;
    const bool times_out = facts->live || gstreamer || strstr(input->name, "://");
    const bool own_rate = options->fps > 0 && fabs(facts->fps / options->fps - 1) > 0.01;
    const option_use uses[] = {
        {options->width && !takes_size, "size", "the source states its own; --scale shrinks it"},
        {options->format && !camera && !raw && !names_mjpeg, "format", "the source states its own"},
        {options->stride && !raw, "stride", "it is for raw frames"},
        {own_rate && !camera && facts->live, "fps", "the stream states its own rate"},
        {options->controls && !camera, "control", FOR_CAMERAS},
        {options->io && !camera && !gstreamer, "capture-io", FOR_CAMERAS},
        {options->clock && !camera && !gstreamer, "capture-clock", FOR_CAMERAS},
        {options->manual_exposure && !camera, "auto-exposure", FOR_CAMERAS},
        {options->timeout_ns && !times_out, "camera-timeout",
         "it is for cameras and URLs; --duration ends a silent pipe"},
        {options->reconnect && !facts->live, "reconnect", "it is for cameras and live URLs"},
        {options->ca && !source_is_url(input->name), "source-ca", "it is for https and rtsps URLs"},
    };
    notice_unused(input, uses, COUNT_OF(uses));
}

void source_notice_unused_levels(source *input, const source_frame *first) {
    static const char FOR_DEEP_SAMPLES[] = "it is for Bayer and for samples of more than 8 bits";
    const source_options *options = &input->options;
    const saccade_image *image = &first->pixels.image;
    const bool deep = image->raw.bits || first->was_deep;
    const option_use uses[] = {
        {options->gamma > 0 && !deep, "gamma", FOR_DEEP_SAMPLES},
        {options->black_level >= 0 && !deep, "black-level", FOR_DEEP_SAMPLES},
        {options->black_level >= 0 && image->raw.bits &&
             image->raw.black_level != options->black_level,
         "black-level", "it is past the samples' range"},
        {options->raw_shift > 0 && image->raw.shift != options->raw_shift, "raw-shift",
         "the samples leave no room for it in their words"},
        {options->range == SACCADE_RANGE_LIMITED && image->raw.bits, "range",
         "sensors' samples have --black-level instead"},
    };
    notice_unused(input, uses, COUNT_OF(uses));
}
