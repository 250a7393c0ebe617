#include "stages/capture/camera/exposure.h"

#include "stages/capture/camera/raw_samples.h"

#include <math.h>

/* Mid gray, after gamma. */
#define TARGET_GRAY 0.46
/* Errors are in stops: doublings of the light. */
#define DEAD_BAND_STOPS 0.25
#define LARGEST_ERROR_STOPS 3.0
#define DAMPING 0.6
/* A gain that starts at zero is in some fraction of a decibel; assume that it spans this much. */
#define DECIBEL_GAIN_STOPS 10.0
/* The rest of the period is left for the sensor's readout overhead. */
#define LONGEST_SHARE_OF_PERIOD 0.95

enum {
    /* A sensor takes a few frames to show a change. */
    SETTLING_FRAMES = 3
};

static bool exposes_itself(const camera_device *device) {
    camera_control control = {0};
    while (control_next(device, &control))
        if (control.id == V4L2_CID_EXPOSURE_AUTO || control.id == V4L2_CID_AUTOGAIN)
            return true;
    return false;
}

static bool find_knob(exposure_knob *knob, const camera_device *device, const char *name,
                      const char *settings) {
    int64_t chosen;
    if (!control_find(device, name, &knob->control))
        return false;
    if (controls_mention(settings, name, &chosen) ||
        knob->control.flags & V4L2_CTRL_FLAG_READ_ONLY ||
        control_get(device, &knob->control, &knob->written) != 0)
        knob->control.id = 0;
    knob->value = (double)knob->written;
    return true;
}

/* Tegra counts microseconds, and stretches the frame to fit. Other drivers count rows, and
 * themselves end the range at the frame's length. */
static void fit_within_frame(exposure_knob *time, const camera_device *device, double fps) {
    if (!time->control.id || !device_is_tegra(device))
        return;
    const double period_us = 1e6 / (fps > 0 ? fps : 30);
    time->control.maximum = control_nearest(&time->control, LONGEST_SHARE_OF_PERIOD * period_us);
    time->value = fmin(time->value, (double)time->control.maximum);
}

/* Tegra advertises a gain one step above the sensor's highest, and never passes that value on. */
static void stop_short_of_false_gain(exposure_knob *gain, const camera_device *device) {
    camera_control *control = &gain->control;
    if (!control->id || !device_is_tegra(device) || control->maximum <= control->minimum)
        return;
    control->maximum -= control->step;
    gain->value = fmin(gain->value, (double)control->maximum);
}

bool exposure_begin(exposure_loop *loop, const camera_device *device, double fps,
                    const char *settings) {
    *loop = (exposure_loop){0};
    if (exposes_itself(device))
        return false;
    find_knob(&loop->time, device, "exposure", settings);
    if (!find_knob(&loop->gain, device, "analogue_gain", settings))
        find_knob(&loop->gain, device, "gain", settings);
    fit_within_frame(&loop->time, device, fps);
    stop_short_of_false_gain(&loop->gain, device);
    return loop->time.control.id || loop->gain.control.id;
}

/* Returns the stops that the knob had no room for. */
static double turn(exposure_knob *knob, double stops, bool decibels) {
    const double least = (double)knob->control.minimum, most = (double)knob->control.maximum;
    if (!knob->control.id || most <= least)
        return stops;
    if (decibels) {
        const double per_stop = (most - least) / DECIBEL_GAIN_STOPS;
        const double wanted = knob->value + stops * per_stop;
        knob->value = fmin(fmax(wanted, least), most);
        return (wanted - knob->value) / per_stop;
    }
    const double wanted = fmax(knob->value, 1) * exp2(stops);
    knob->value = fmin(fmax(wanted, fmax(least, 1)), most);
    return log2(wanted / fmax(knob->value, 1));
}

void exposure_meter(exposure_loop *loop, const saccade_image *image) {
    if ((!loop->time.control.id && !loop->gain.control.id) || loop->frames_to_skip-- > 0)
        return;
    loop->frames_to_skip = SETTLING_FRAMES;
    saccade_image metered = *image;
    if (metered.format == SACCADE_FORMAT_GREY)
        metered.raw = (saccade_raw){.bits = 8, .gamma = 1};
    const double target = pow(TARGET_GRAY, metered.raw.gamma);
    const double error_stops = log2(target / fmax(raw_brightness(&metered), 1e-6));
    if (fabs(error_stops) < DEAD_BAND_STOPS)
        return;
    const double stops = DAMPING * fmin(error_stops, LARGEST_ERROR_STOPS);
    const bool decibels = loop->gain.control.minimum <= 0;
    /* Gain adds noise, so it is the last to rise and the first to fall. */
    if (stops > 0)
        turn(&loop->gain, turn(&loop->time, stops, false), decibels);
    else
        turn(&loop->time, turn(&loop->gain, stops, decibels), false);
}

static void write_knob(exposure_knob *knob, const camera_device *device) {
    if (!knob->control.id)
        return;
    const int64_t value = control_nearest(&knob->control, knob->value);
    if (value != knob->written)
        control_set(device, &knob->control, value);
    knob->written = value;
}

void exposure_apply(exposure_loop *loop, const camera_device *device) {
    write_knob(&loop->time, device);
    write_knob(&loop->gain, device);
}
