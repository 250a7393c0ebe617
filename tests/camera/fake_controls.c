/* The stand-in's controls, with the habits of the kernel's control framework and of Tegra. */
#include "tests/camera/fake_driver.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

fake_control *fake_find_control(fake_camera *camera, const char *name) {
    for (fake_control *control = camera->controls; control->id; control++)
        if (strcmp(control->name, name) == 0)
            return control;
    return NULL;
}

static fake_control *control_from(fake_camera *camera, uint32_t id) {
    const bool next = id & V4L2_CTRL_FLAG_NEXT_CTRL;
    id &= ~(uint32_t)V4L2_CTRL_FLAG_NEXT_CTRL;
    for (fake_control *control = camera->controls; control->id; control++)
        if (next ? control->id > id : control->id == id)
            return control;
    return NULL;
}

static int query(fake_camera *camera, struct v4l2_query_ext_ctrl *about) {
    const fake_control *control = control_from(camera, about->id);
    if (!control)
        return EINVAL;
    *about = (struct v4l2_query_ext_ctrl){.id = control->id,
                                          .type = control->type,
                                          .minimum = control->minimum,
                                          .maximum = control->maximum,
                                          .step = 1,
                                          .default_value = control->default_value};
    snprintf(about->name, sizeof about->name, "%s", control->name);
    return 0;
}

static int query_menu(struct v4l2_querymenu *choice) {
    if (choice->id != V4L2_CID_EXPOSURE_AUTO || choice->index % 2 == 0)
        return EINVAL;
    snprintf((char *)choice->name, sizeof choice->name, "%s",
             choice->index == 1 ? "Manual Mode" : "Aperture Priority Mode");
    return 0;
}

/* Tegra's highest gain is one above the sensor's. The driver accepts it, and does nothing. */
static bool reaches_sensor(const fake_camera *camera, const fake_control *control) {
    return !camera->tegra || strcmp(control->name, "Gain") != 0 ||
           control->value != control->maximum;
}

static int set(fake_camera *camera, fake_control *control, int64_t value) {
    if (value < control->minimum || value > control->maximum)
        return ERANGE;
    if (strcmp(control->name, "Bypass Mode") == 0 && camera->buffer_count)
        return EBUSY;
    /* The kernel does not trouble a driver with a value that it has already. */
    if (value == control->value)
        return 0;
    control->value = value;
    if ((camera->streaming || !camera->tegra) && reaches_sensor(camera, control))
        control->in_sensor = value;
    if (strcmp(control->name, "Preferred Stride") == 0)
        fake_update_stride(camera);
    return 0;
}

int fake_control_call(fake_camera *camera, unsigned long request, void *argument) {
    if (request == VIDIOC_QUERY_EXT_CTRL)
        return query(camera, argument);
    if (request == VIDIOC_QUERYMENU)
        return query_menu(argument);
    if (request != VIDIOC_G_EXT_CTRLS && request != VIDIOC_S_EXT_CTRLS)
        return ENOTTY;
    struct v4l2_ext_control *one = ((struct v4l2_ext_controls *)argument)->controls;
    fake_control *control = control_from(camera, one->id);
    if (!control)
        return EINVAL;
    const bool wide = control->type == V4L2_CTRL_TYPE_INTEGER64;
    if (request == VIDIOC_S_EXT_CTRLS)
        return set(camera, control, wide ? one->value64 : one->value);
    if (wide)
        one->value64 = control->value;
    else
        one->value = (int32_t)control->value;
    return 0;
}

void fake_start_sensor(fake_camera *camera) {
    const fake_control *override = fake_find_control(camera, "Override Enable");
    for (fake_control *control = camera->controls; camera->tegra && control->id; control++)
        control->in_sensor = override && override->value && reaches_sensor(camera, control)
                                 ? control->value
                                 : control->default_value;
}

int64_t fake_period_ns(fake_camera *camera) {
    if (camera->slowed_period_ns)
        return camera->slowed_period_ns;
    if (!camera->tegra)
        return NS_PER_S / camera->fps;
    /* An exposure longer than the frame stretches it. */
    const int64_t period_ns =
        NS_PER_S * 1000000 / fake_find_control(camera, "Frame Rate")->in_sensor;
    const int64_t exposure_ns = fake_find_control(camera, "Exposure")->in_sensor * NS_PER_US;
    return period_ns > exposure_ns ? period_ns : exposure_ns;
}
