/* The stand-in's modes, and the pictures that it gives in them. */
#include "tests/camera/fake_driver.h"

#include "platform/image/image.h"
#include "stages/capture/picture/packed.h"
#include "tests/support/random.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum {
    TEGRA_ROW_ALIGNMENT = 64,
    PEDESTAL = 64
};

static const fake_mode *nth_mode(const fake_camera *camera, uint32_t fourcc, uint32_t index) {
    for (const fake_mode *mode = camera->modes; mode->fourcc; mode++)
        if (mode->fourcc == fourcc && index-- == 0)
            return mode;
    return NULL;
}

static const fake_mode *sized_mode(const fake_camera *camera, uint32_t fourcc, uint32_t width) {
    const fake_mode *mode;
    for (uint32_t index = 0; (mode = nth_mode(camera, fourcc, index)); index++)
        if (mode->width == width)
            break;
    return mode;
}

static int list_format(const fake_camera *camera, struct v4l2_fmtdesc *format) {
    uint32_t left = format->index;
    for (const fake_mode *mode = camera->modes; mode->fourcc; mode++)
        if (mode == nth_mode(camera, mode->fourcc, 0) && left-- == 0) {
            format->pixelformat = mode->fourcc;
            return 0;
        }
    return EINVAL;
}

static int list_size(const fake_camera *camera, struct v4l2_frmsizeenum *size) {
    const fake_mode *mode = nth_mode(camera, size->pixel_format, size->index);
    if (!mode)
        return EINVAL;
    size->type = V4L2_FRMSIZE_TYPE_DISCRETE;
    size->discrete = (struct v4l2_frmsize_discrete){mode->width, mode->height};
    return 0;
}

static int list_period(const fake_camera *camera, struct v4l2_frmivalenum *period) {
    const fake_mode *mode = sized_mode(camera, period->pixel_format, period->width);
    if (!mode || period->index >= COUNT_OF(mode->rates) || !mode->rates[period->index])
        return EINVAL;
    period->type = V4L2_FRMIVAL_TYPE_DISCRETE;
    period->discrete = (struct v4l2_fract){1, mode->rates[period->index]};
    return 0;
}

void fake_update_stride(fake_camera *camera) {
    struct v4l2_pix_format *format = &camera->format;
    const packed_format *packed = packed_from_fourcc(format->pixelformat);
    if (packed) {
        format->bytesperline = (uint32_t)packed_row_bytes(packed, (int)format->width);
        format->sizeimage = format->bytesperline * format->height;
        return;
    }
    const pixel_layout *layout = layout_from_fourcc(format->pixelformat);
    format->sizeimage = format->width * format->height * 2;
    if (!layout)
        return;
    const fake_control *preferred = fake_find_control(camera, "Preferred Stride");
    format->bytesperline =
        (uint32_t)format_row_bytes(layout->format, (int)format->width) + camera->row_padding;
    if (preferred && preferred->value > format->bytesperline)
        format->bytesperline = (uint32_t)preferred->value;
    format->sizeimage =
        (uint32_t)layout_frame_bytes(layout, format->bytesperline, (int)format->height);
}

static int set_format(fake_camera *camera, struct v4l2_pix_format *asked) {
    if (camera->format_error || camera->buffer_count)
        return camera->format_error ? camera->format_error : EBUSY;
    const fake_control *sensor_mode = fake_find_control(camera, "Sensor Mode");
    const fake_mode *mode = sensor_mode ? &camera->modes[sensor_mode->value]
                                        : sized_mode(camera, asked->pixelformat, asked->width);
    if (!mode)
        mode = camera->modes;
    camera->format = (struct v4l2_pix_format){
        .width = mode->width,
        .height = mode->height,
        .pixelformat = camera->substitute_fourcc ? camera->substitute_fourcc : mode->fourcc,
        .quantization = camera->quantization};
    camera->fps = mode->rates[0];
    fake_update_stride(camera);
    *asked = camera->format;
    return 0;
}

static int stream_parameters(fake_camera *camera, bool set, struct v4l2_fract *period) {
    const fake_mode *mode = sized_mode(camera, camera->format.pixelformat, camera->format.width);
    for (size_t index = 0; set && mode && !camera->tegra && index < COUNT_OF(mode->rates); index++)
        if (mode->rates[index] * period->numerator == period->denominator)
            camera->fps = mode->rates[index];
    *period = (struct v4l2_fract){1, camera->fps};
    return 0;
}

int fake_format_call(fake_camera *camera, unsigned long request, void *argument) {
    switch (request) {
    case VIDIOC_ENUM_FMT:
        return list_format(camera, argument);
    case VIDIOC_ENUM_FRAMESIZES:
        return list_size(camera, argument);
    case VIDIOC_ENUM_FRAMEINTERVALS:
        return list_period(camera, argument);
    case VIDIOC_S_FMT:
        return set_format(camera, &((struct v4l2_format *)argument)->fmt.pix);
    case VIDIOC_G_FMT:
        ((struct v4l2_format *)argument)->fmt.pix = camera->format;
        return 0;
    case VIDIOC_S_PARM:
    case VIDIOC_G_PARM:
        return stream_parameters(camera, request == VIDIOC_S_PARM,
                                 &((struct v4l2_streamparm *)argument)->parm.capture.timeperframe);
    default:
        return fake_control_call(camera, request, argument);
    }
}

static void paint_raw_row(fake_camera *camera, int bits, uint8_t *row) {
    const fake_control *exposure = fake_find_control(camera, "Exposure");
    const fake_control *gain = fake_find_control(camera, "Gain");
    double light = camera->light;
    if (exposure && gain)
        light *= (double)exposure->in_sensor * (double)gain->in_sensor / (double)gain->minimum;
    uint64_t seed = (uint64_t)camera->frame_count;
    for (size_t x = 0; x < camera->format.width; x++) {
        const double noisy = PEDESTAL + light + random_between(&seed, -2, 2);
        const uint32_t sample = (uint32_t)fmin(noisy, (1 << bits) - 1);
        uint32_t word = sample << camera->raw_shift;
        if (camera->raw_repeats_top_bits)
            word |= word >> bits;
        row[2 * x] = (uint8_t)word;
        row[2 * x + 1] = (uint8_t)(word >> 8);
    }
}

void fake_paint(fake_camera *camera, uint8_t *data) {
    const struct v4l2_pix_format *format = &camera->format;
    const pixel_layout *layout = layout_from_fourcc(format->pixelformat);
    if (packed_from_fourcc(format->pixelformat))
        for (size_t at = 0; at < format->sizeimage; at++)
            data[at] = (uint8_t)(at % format->bytesperline);
    if (!layout) {
        if (camera->jpeg)
            memcpy(data, camera->jpeg, camera->jpeg_bytes);
        return;
    }
    const size_t row_bytes = format_row_bytes(layout->format, (int)format->width);
    if (layout->bits > 8)
        paint_raw_row(camera, layout->bits, data);
    else
        for (size_t x = 0; x < row_bytes; x++)
            data[x] = (uint8_t)x;
    /* Tegra's DMA aligns its rows whatever the driver reported. */
    const size_t stride =
        round_up_size(format->bytesperline, camera->tegra ? TEGRA_ROW_ALIGNMENT : 1);
    for (size_t y = 1; y < format->height && y * stride + row_bytes <= format->sizeimage; y++)
        memcpy(data + y * stride, data, row_bytes);
    if (layout->bits == 8)
        data[0] = (uint8_t)camera->frame_count;
}
