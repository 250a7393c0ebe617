#include "stages/capture/camera/format.h"

#include "platform/base/error.h"

#include <errno.h>
#include <math.h>

saccade_status format_request(const camera_device *device, const camera_mode *mode,
                              saccade_error *error) {
    struct v4l2_format request = {.type = device->buffer_type};
    /* The multi-planar struct begins with the same four fields. */
    request.fmt.pix.width = (uint32_t)mode->width;
    request.fmt.pix.height = (uint32_t)mode->height;
    request.fmt.pix.pixelformat = mode->fourcc;
    request.fmt.pix.field = V4L2_FIELD_NONE;
    const int cause = device_call(device, VIDIOC_S_FMT, &request);
    /* A driver that will not be told keeps the format that it has, which may well do. */
    if (cause && cause != EINVAL && cause != ENOTTY)
        return device_failure(device, "set the format of", cause, error);
    return SACCADE_OK;
}

static saccade_range range_of(uint32_t quantization, uint32_t colorspace) {
    if (quantization == V4L2_QUANTIZATION_LIM_RANGE)
        return SACCADE_RANGE_LIMITED;
    if (quantization == V4L2_QUANTIZATION_FULL_RANGE || colorspace == V4L2_COLORSPACE_JPEG)
        return SACCADE_RANGE_FULL;
    return SACCADE_RANGE_AUTO;
}

static void read_planes(const camera_device *device, const struct v4l2_format *granted,
                        camera_format *format) {
    if (device_is_multiplanar(device)) {
        const struct v4l2_pix_format_mplane *planar = &granted->fmt.pix_mp;
        format->plane_count = planar->num_planes;
        for (int index = 0; index < MAX_PLANES; index++)
            format->strides[index] = planar->plane_fmt[index].bytesperline;
        format->buffer_bytes = planar->plane_fmt[0].sizeimage;
        format->range = range_of(planar->quantization, planar->colorspace);
    } else {
        format->plane_count = 1;
        format->strides[0] = granted->fmt.pix.bytesperline;
        format->buffer_bytes = granted->fmt.pix.sizeimage;
        format->range = range_of(granted->fmt.pix.quantization, granted->fmt.pix.colorspace);
    }
}

static bool planes_suit_layout(const camera_format *format) {
    if (format->plane_count == 1)
        return true;
    return format->layout &&
           ((format->layout->format == SACCADE_FORMAT_NV12 && format->plane_count == 2) ||
            (format->layout->format == SACCADE_FORMAT_I420 && format->plane_count == 3));
}

saccade_status format_read(const camera_device *device, camera_format *format,
                           saccade_error *error) {
    struct v4l2_format granted = {.type = device->buffer_type};
    const int cause = device_call(device, VIDIOC_G_FMT, &granted);
    if (cause)
        return device_failure(device, "read the format of", cause, error);
    if (image_check_size(granted.fmt.pix.width, granted.fmt.pix.height, error) != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s: %s", device->path,
                    error ? error->message : "");
    *format = (camera_format){
        .fourcc = granted.fmt.pix.pixelformat,
        .layout = fourcc_layout(granted.fmt.pix.pixelformat),
        .packed = packed_from_fourcc(granted.fmt.pix.pixelformat),
        .width = (int)granted.fmt.pix.width,
        .height = (int)granted.fmt.pix.height,
    };
    read_planes(device, &granted, format);
    if ((!format->layout && !fourcc_is_jpeg(format->fourcc)) || !planes_suit_layout(format))
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s insists on the format %s, which cannot be read here; `saccade doctor %s` "
                    "lists others for --format",
                    device->path, fourcc_to_name(format->fourcc).text, device->path);
    if (!format->layout)
        return SACCADE_OK;
    /* Some drivers leave these two at zero. */
    const size_t row_bytes = format->packed
                                 ? packed_row_bytes(format->packed, format->width)
                                 : format_row_bytes(format->layout->format, format->width);
    if (format->strides[0] < row_bytes)
        format->strides[0] = row_bytes;
    if (format->buffer_bytes < format_plane_bytes(format, 0))
        format->buffer_bytes = format_plane_bytes(format, 0);
    return SACCADE_OK;
}

double format_request_rate(const camera_device *device, double fps) {
    struct v4l2_streamparm stream = {.type = device->buffer_type};
    stream.parm.capture.timeperframe =
        (struct v4l2_fract){1000, (uint32_t)lround(fmin(fmax(fps, 0.001), 1e6) * 1000)};
    device_call(device, VIDIOC_S_PARM, &stream);
    stream = (struct v4l2_streamparm){.type = device->buffer_type};
    if (device_call(device, VIDIOC_G_PARM, &stream) != 0)
        return 0;
    const struct v4l2_fract period = stream.parm.capture.timeperframe;
    return period.numerator ? (double)period.denominator / period.numerator : 0;
}

size_t format_plane_bytes(const camera_format *format, int plane_index) {
    if (!format->layout)
        return 1;
    if (format->plane_count == 1)
        return layout_frame_bytes(format->layout, format->strides[0], format->height);
    const int rows =
        divide_up(format->height, plane_index ? 1 << format->layout->chroma_shift_y : 1);
    return format->strides[plane_index] * (size_t)rows;
}
