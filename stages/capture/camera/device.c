#include "stages/capture/camera/device.h"

#include "platform/base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* V4L2_CAP_META_CAPTURE, which Linux 4.9's headers lack. */
#define CAPABILITY_METADATA 0x00800000U

static saccade_status check_capabilities(camera_device *device, saccade_error *error) {
    struct v4l2_capability about = {0};
    const int cause = device_call(device, VIDIOC_QUERYCAP, &about);
    if (cause == ENOTTY || cause == EINVAL)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s is not a V4L2 camera; `v4l2-ctl --list-devices` lists those that are",
                    device->path);
    if (cause)
        return device_failure(device, "query", cause, error);
    snprintf(device->driver, sizeof device->driver, "%.16s", (const char *)about.driver);
    snprintf(device->card, sizeof device->card, "%.32s", (const char *)about.card);
    snprintf(device->bus, sizeof device->bus, "%.32s", (const char *)about.bus_info);

    const uint32_t can =
        about.capabilities & V4L2_CAP_DEVICE_CAPS ? about.device_caps : about.capabilities;
    if (can & V4L2_CAP_VIDEO_CAPTURE)
        device->buffer_type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
    else if (can & V4L2_CAP_VIDEO_CAPTURE_MPLANE)
        device->buffer_type = V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
    else if (can & CAPABILITY_METADATA)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s is the metadata node of %s and gives no pictures; use the camera's other "
                    "node, usually the number before (`v4l2-ctl --list-devices` shows both)",
                    device->path, device->card);
    else
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s (%s) does not capture video; choose another node from `v4l2-ctl "
                    "--list-devices`, or start the program that feeds this one first",
                    device->path, device->card);
    if (!(can & V4L2_CAP_STREAMING))
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s (%s) has no streaming I/O; pipe it in with `ffmpeg -f v4l2 -i %s -pix_fmt "
                    "gray -f yuv4mpegpipe - | saccade run -`",
                    device->path, device->card, device->path);
    return SACCADE_OK;
}

saccade_status device_open(camera_device *device, const camera_system *system, const char *path,
                           saccade_error *error) {
    *device = (camera_device){.system = system, .descriptor = -1};
    snprintf(device->path, sizeof device->path, "%s", path);
    const int cause = system->open(path, &device->descriptor);
    if (cause)
        return device_failure(device, "open", cause, error);
    const saccade_status status = check_capabilities(device, error);
    if (status != SACCADE_OK)
        device_close(device);
    return status;
}

void device_close(camera_device *device) {
    if (device->descriptor >= 0)
        device->system->close(device->descriptor);
    device->descriptor = -1;
}

int device_call(const camera_device *device, unsigned long request, void *argument) {
    if (device->descriptor < 0)
        return ENODEV;
    return device->system->ioctl(device->descriptor, request, argument);
}

bool device_is_multiplanar(const camera_device *device) {
    return device->buffer_type == V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
}

bool device_is_tegra(const camera_device *device) {
    return strcmp(device->driver, "tegra-video") == 0;
}

bool device_is_usb(const camera_device *device) {
    return strncmp(device->bus, "usb-", 4) == 0;
}

bool device_is_unplugged(const camera_device *device) {
    struct v4l2_capability about = {0};
    return device_call(device, VIDIOC_QUERYCAP, &about) != 0;
}

saccade_status device_failure(const camera_device *device, const char *action, int cause,
                              saccade_error *error) {
    if (cause == EBUSY)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s is busy: another program is using the camera; `fuser -v %s` names it%s",
                    device->path, device->path,
                    device_is_tegra(device)
                        ? ", and `sudo systemctl restart nvargus-daemon` makes Argus let go"
                        : ", so that you can stop it");
    const char *hint = "";
    if (cause == EACCES || cause == EPERM)
        hint = "; join the video group with `sudo usermod -aG video $USER` and log in again, or "
               "give a container the node with --device";
    else if (cause == ENOENT && tegra_find_soc(device->system->root))
        hint = "; check that a USB camera is plugged in. A CSI camera has no node if its ribbon "
               "cable is loose or reversed (reseat it with the power off), or until its overlay is "
               "chosen in `sudo /opt/nvidia/jetson-io/jetson-io.py`";
    else if (cause == ENOENT || cause == ENODEV || cause == ENXIO)
        hint = "; check that the camera is plugged in, and its number in `v4l2-ctl --list-devices`";
    else if (cause == ENOSPC)
        hint = "; the USB bus lacks the bandwidth, so try --format MJPG, a smaller --size or "
               "another port";
    return FAIL(error, SACCADE_ERROR_INPUT, "cannot %s %s: %s%s", action, device->path,
                strerror(cause), hint);
}

const char *device_silence_hint(const camera_device *device) {
    if (device_is_tegra(device))
        return "with the power off, reseat the ribbon cable; check that the device tree names "
               "this sensor (`sudo /opt/nvidia/jetson-io/jetson-io.py`), that no Argus program "
               "runs, and what `sudo dmesg` says; a container also needs /dev/capture-vi-channel*";
    if (device_is_usb(device))
        return "try another cable or port, a powered hub, --format MJPG or a smaller --size, and "
               "see what `sudo dmesg` says";
    return "check that it has a signal, and see what `sudo dmesg` says";
}
