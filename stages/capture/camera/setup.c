/* Puts a camera into its mode, at the start and again after an unplug. */
#include "platform/base/error.h"
#include "stages/capture/camera/camera.h"
#include "stages/capture/camera/tegra_sensor.h"

saccade_status camera_choose_mode(camera *self, const char *format_name, saccade_error *error) {
    const source_options *options = &self->options;
    self->wanted = (camera_mode){0, options->width, options->height, options->fps, -1};
    if (format_name && *format_name && !fourcc_from_name(format_name, &self->wanted.fourcc))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the format %s cannot be read; `saccade doctor %s` lists the camera's formats",
                    format_name, self->device.path);
    int64_t sensor_mode;
    if (device_is_tegra(&self->device) &&
        controls_mention(self->controls, "sensor_mode", &sensor_mode) && sensor_mode <= INT_MAX)
        self->wanted.size_index = (int)(sensor_mode < 0 ? -1 : sensor_mode);
    return modes_choose(&self->device, self->wanted, &self->mode, error);
}

static double rate_to_ask(const camera *self) {
    const double target = self->wanted.fps > 0 ? self->wanted.fps : DEFAULT_FPS;
    /* Tegra lists only each mode's highest rate, and takes any below it. */
    if (self->mode.fps == 0 || (device_is_tegra(&self->device) && self->mode.fps > target))
        return target;
    return self->mode.fps;
}

/* A USB camera that gives gray has processed it, or measures something other than light. */
static bool is_bare_sensor(const camera *self) {
    const pixel_layout *layout = self->format.layout;
    if (!layout)
        return false;
    const bool gray =
        layout->format == SACCADE_FORMAT_GREY || layout->format == SACCADE_FORMAT_GREY16;
    return layout->order != BAYER_NONE || (gray && !device_is_usb(&self->device));
}

saccade_status camera_configure(camera *self, saccade_error *error) {
    const camera_device *device = &self->device;
    const bool tegra = device_is_tegra(device);
    if (tegra)
        tegra_sensor_prepare(device, &self->mode);
    TRY(format_request(device, &self->mode, error));
    TRY(format_read(device, &self->format, error));
    double fps = format_request_rate(device, rate_to_ask(self));
    if (tegra) {
        TRY(tegra_sensor_align_rows(device, &self->format, error));
        tegra_sensor_reset(device, rate_to_ask(self));
    }
    TRY(controls_apply(device, self->controls, error));
    /* A control may change the stride or the rate, and a flip the order of a mosaic. */
    TRY(format_read(device, &self->format, error));
    if (tegra && tegra_sensor_rate(device) > 0)
        fps = tegra_sensor_rate(device);
    self->format.fps = fps > 0 ? fps : self->mode.fps;
    self->auto_exposure = !self->options.manual_exposure && is_bare_sensor(self) &&
                          exposure_begin(&self->exposure, device, self->format.fps, self->controls);
    if (self->auto_exposure)
        exposure_apply(&self->exposure, device);
    return SACCADE_OK;
}
