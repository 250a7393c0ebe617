#include "stages/capture/camera/tegra_sensor.h"

#include "platform/base/error.h"
#include "stages/capture/camera/controls.h"

enum {
    ROW_ALIGNMENT = 64
};

/* Each release and sensor has only some of the controls. */
static void set_if_present(const camera_device *device, const char *name, double value) {
    camera_control control;
    if (control_find(device, name, &control))
        control_set(device, &control, control_nearest(&control, value));
}

void tegra_sensor_prepare(const camera_device *device, const camera_mode *mode) {
    /* Argus leaves this on, and frames then go past V4L2's buffers. */
    set_if_present(device, "bypass_mode", 0);
    /* A stride outlives the program and the size that it was set for. */
    set_if_present(device, "preferred_stride", 0);
    /* Where the device tree says use_sensor_mode_id, this picks the mode and the size does not. */
    if (mode->size_index >= 0)
        set_if_present(device, "sensor_mode", mode->size_index);
}

saccade_status tegra_sensor_align_rows(const camera_device *device, camera_format *format,
                                       saccade_error *error) {
    if (format->strides[0] % ROW_ALIGNMENT == 0)
        return SACCADE_OK;
    set_if_present(device, "preferred_stride",
                   (double)round_up_size(format->strides[0], ROW_ALIGNMENT));
    return format_read(device, format, error);
}

/* The device tree sets the unit: usually a millionth of a frame a second, at times a thousandth. */
static double units_per_fps(const camera_control *rate) {
    if (rate->maximum >= 1000000)
        return 1e6;
    return rate->maximum >= 1000 ? 1e3 : 1;
}

void tegra_sensor_reset(const camera_device *device, double fps) {
    camera_control control;
    if (control_find(device, "frame_rate", &control))
        control_set(device, &control, control_nearest(&control, fps * units_per_fps(&control)));
    if (control_find(device, "exposure", &control))
        control_set(device, &control, control.default_value);
    if (control_find(device, "gain", &control))
        control_set(device, &control, control.default_value);
    /* Without this, the mode's register table overwrites all three when streaming starts. */
    set_if_present(device, "override_enable", 1);
}

double tegra_sensor_rate(const camera_device *device) {
    camera_control control;
    int64_t value;
    if (!control_find(device, "frame_rate", &control) || control_get(device, &control, &value) != 0)
        return 0;
    return (double)value / units_per_fps(&control);
}

void tegra_sensor_restore(const camera_device *device) {
    /* The rate comes first, because the frame's length limits the exposure. */
    static const char *const NAMES[] = {"frame_rate", "exposure", "gain"};
    camera_control control;
    for (size_t index = 0; index < COUNT_OF(NAMES); index++)
        if (control_find(device, NAMES[index], &control))
            control_rewrite(device, &control);
}
