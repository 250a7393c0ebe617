#include "images.h"

#include <fnmatch.h>
#include <stdio.h>

static const struct {
    const char *pattern;
    saccade_format format;
    saccade_range range;
} ENCODINGS[] = {
    {.pattern = "@(mono8|8UC1)", .format = SACCADE_FORMAT_GREY},
    {.pattern = "@(mono16|16UC1)", .format = SACCADE_FORMAT_GREY16},
    {.pattern = "rgb8", .format = SACCADE_FORMAT_RGB},
    {.pattern = "@(bgr8|8UC3)", .format = SACCADE_FORMAT_BGR},
    {.pattern = "rgba8", .format = SACCADE_FORMAT_RGBA},
    {.pattern = "@(bgra8|8UC4)", .format = SACCADE_FORMAT_BGRA},
    {.pattern = "@(uyvy|yuv422)", .format = SACCADE_FORMAT_UYVY},
    {.pattern = "@(yuyv|yuv422_yuy2)", .format = SACCADE_FORMAT_YUYV},
    {.pattern = "nv12", .format = SACCADE_FORMAT_NV12},
    {.pattern = "@(nv21|nv24)", .format = SACCADE_FORMAT_GREY, .range = SACCADE_RANGE_LIMITED},
    {.pattern = "bayer_????8", .format = SACCADE_FORMAT_BAYER8},
    {.pattern = "bayer_????16", .format = SACCADE_FORMAT_BAYER16},
};

#define REJECT(...) (snprintf(error->message, sizeof error->message, __VA_ARGS__), false)

bool images_describe(const sensor_msgs__msg__Image *image, saccade_input *input,
                     saccade_error *error) {
    size_t index = 0;
    while (fnmatch(ENCODINGS[index].pattern, image->encoding.data, FNM_EXTMATCH) != 0)
        if (++index == sizeof ENCODINGS / sizeof *ENCODINGS)
            return REJECT("the encoding \"%.40s\" cannot be read; send mono8, rgb8 or bgr8",
                          image->encoding.data);
    const saccade_format format = ENCODINGS[index].format;
    if (image->is_bigendian &&
        (format == SACCADE_FORMAT_GREY16 || format == SACCADE_FORMAT_BAYER16))
        return REJECT("big-endian pixels cannot be read");
    if (image->width > SACCADE_MAX_SIDE || image->height > SACCADE_MAX_SIDE)
        return REJECT("an image of %ux%u is past the limit of %d a side", image->width,
                      image->height, SACCADE_MAX_SIDE);
    const size_t step = image->step, luma_bytes = step * image->height;
    if (image->data.size < luma_bytes)
        return REJECT("an image of %u rows of %zu bytes has only %zu", image->height, step,
                      image->data.size);

    *input = (saccade_input){.image = {.data = image->data.data,
                                       .width = (int)image->width,
                                       .height = (int)image->height,
                                       .stride = step,
                                       .format = format,
                                       .range = ENCODINGS[index].range}};
    if (format == SACCADE_FORMAT_NV12 && step % 2 == 0 &&
        image->data.size >= luma_bytes + step * ((image->height + 1) / 2)) {
        input->chroma[0] = image->data.data + luma_bytes;
        input->chroma_stride = step;
    }
    return true;
}
