#include "platform/image/image.h"

#include "platform/base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

static const struct {
    const char *name;
    int pixel_bytes;
    bool yuv;
} FORMATS[] = {
    [SACCADE_FORMAT_GREY] = {"GREY", 1, false},
    [SACCADE_FORMAT_YUYV] = {"YUYV", 2, true},
    [SACCADE_FORMAT_UYVY] = {"UYVY", 2, true},
    [SACCADE_FORMAT_NV12] = {"NV12", 1, true},
    [SACCADE_FORMAT_I420] = {"I420", 1, true},
    [SACCADE_FORMAT_RGB] = {"RGB3", 3, false},
    [SACCADE_FORMAT_BGR] = {"BGR3", 3, false},
    [SACCADE_FORMAT_RGBA] = {"RGBA", 4, false},
    [SACCADE_FORMAT_BGRA] = {"BGRA", 4, false},
    [SACCADE_FORMAT_GREY16] = {"GREY16", 2, false},
    [SACCADE_FORMAT_BAYER8] = {"BAYER8", 1, false},
    [SACCADE_FORMAT_BAYER16] = {"BAYER16", 2, false},
};

/* Where rows share a format or an FFmpeg name, the first is the usual one. */
static const pixel_layout LAYOUTS[] = {
    {"GREY", "gray", SACCADE_FORMAT_GREY, 8, BAYER_NONE, 0, 0, false},
    {"YUYV", "yuyv422", SACCADE_FORMAT_YUYV, 8, BAYER_NONE, 0, 0, false},
    {"YVYU", "yvyu422", SACCADE_FORMAT_YUYV, 8, BAYER_NONE, 0, 0, true},
    {"UYVY", "uyvy422", SACCADE_FORMAT_UYVY, 8, BAYER_NONE, 0, 0, false},
    {"NV12", "nv12", SACCADE_FORMAT_NV12, 8, BAYER_NONE, 1, 1, false},
    {"NV21", "nv21", SACCADE_FORMAT_NV12, 8, BAYER_NONE, 1, 1, true},
    {"NV16", "nv16", SACCADE_FORMAT_NV12, 8, BAYER_NONE, 1, 0, false},
    {"YU12", "yuv420p", SACCADE_FORMAT_I420, 8, BAYER_NONE, 1, 1, false},
    {"YV12", "yuv420p", SACCADE_FORMAT_I420, 8, BAYER_NONE, 1, 1, true},
    {"422P", "yuv422p", SACCADE_FORMAT_I420, 8, BAYER_NONE, 1, 0, false},
    {"YM24", "yuv444p", SACCADE_FORMAT_I420, 8, BAYER_NONE, 0, 0, false},
    {"411P", "yuv411p", SACCADE_FORMAT_I420, 8, BAYER_NONE, 2, 0, false},
    {"RGB3", "rgb24", SACCADE_FORMAT_RGB, 8, BAYER_NONE, 0, 0, false},
    {"BGR3", "bgr24", SACCADE_FORMAT_BGR, 8, BAYER_NONE, 0, 0, false},
    {"AB24", "rgba", SACCADE_FORMAT_RGBA, 8, BAYER_NONE, 0, 0, false},
    {"XB24", "rgb0", SACCADE_FORMAT_RGBA, 8, BAYER_NONE, 0, 0, false},
    {"AR24", "bgra", SACCADE_FORMAT_BGRA, 8, BAYER_NONE, 0, 0, false},
    {"XR24", "bgr0", SACCADE_FORMAT_BGRA, 8, BAYER_NONE, 0, 0, false},
    {"Y16 ", "gray16le", SACCADE_FORMAT_GREY16, 16, BAYER_NONE, 0, 0, false},
    {"Y10 ", "gray10le", SACCADE_FORMAT_GREY16, 10, BAYER_NONE, 0, 0, false},
    {"Y12 ", "gray12le", SACCADE_FORMAT_GREY16, 12, BAYER_NONE, 0, 0, false},
    {"RGGB", "bayer_rggb8", SACCADE_FORMAT_BAYER8, 8, BAYER_RGGB, 0, 0, false},
    {"GRBG", "bayer_grbg8", SACCADE_FORMAT_BAYER8, 8, BAYER_GRBG, 0, 0, false},
    {"GBRG", "bayer_gbrg8", SACCADE_FORMAT_BAYER8, 8, BAYER_GBRG, 0, 0, false},
    {"BA81", "bayer_bggr8", SACCADE_FORMAT_BAYER8, 8, BAYER_BGGR, 0, 0, false},
    {"RG16", "bayer_rggb16le", SACCADE_FORMAT_BAYER16, 16, BAYER_RGGB, 0, 0, false},
    {"GR16", "bayer_grbg16le", SACCADE_FORMAT_BAYER16, 16, BAYER_GRBG, 0, 0, false},
    {"GB16", "bayer_gbrg16le", SACCADE_FORMAT_BAYER16, 16, BAYER_GBRG, 0, 0, false},
    {"BYR2", "bayer_bggr16le", SACCADE_FORMAT_BAYER16, 16, BAYER_BGGR, 0, 0, false},
    {"RG10", "bayer_rggb16le", SACCADE_FORMAT_BAYER16, 10, BAYER_RGGB, 0, 0, false},
    {"BA10", "bayer_grbg16le", SACCADE_FORMAT_BAYER16, 10, BAYER_GRBG, 0, 0, false},
    {"GB10", "bayer_gbrg16le", SACCADE_FORMAT_BAYER16, 10, BAYER_GBRG, 0, 0, false},
    {"BG10", "bayer_bggr16le", SACCADE_FORMAT_BAYER16, 10, BAYER_BGGR, 0, 0, false},
    {"RG12", "bayer_rggb16le", SACCADE_FORMAT_BAYER16, 12, BAYER_RGGB, 0, 0, false},
    {"BA12", "bayer_grbg16le", SACCADE_FORMAT_BAYER16, 12, BAYER_GRBG, 0, 0, false},
    {"GB12", "bayer_gbrg16le", SACCADE_FORMAT_BAYER16, 12, BAYER_GBRG, 0, 0, false},
    {"BG12", "bayer_bggr16le", SACCADE_FORMAT_BAYER16, 12, BAYER_BGGR, 0, 0, false},
};

static const struct {
    const char *name;
    const char *meaning;
    bool full_range;
} ALIASES[] = {
    {"gray8", "GREY", false},    {"Y800", "GREY", false},    {"Y8", "GREY", false},
    {"YUY2", "YUYV", false},     {"I420", "YU12", false},    {"Y42B", "422P", false},
    {"Y444", "YM24", false},     {"RGB", "RGB3", false},     {"BGR", "BGR3", false},
    {"RGBx", "XB24", false},     {"BGRx", "XR24", false},    {"GREY16", "Y16", false},
    {"GRAY16_LE", "Y16", false}, {"BGGR", "BA81", false},    {"BAYER8", "RGGB", false},
    {"BAYER16", "RG16", false},  {"yuvj420p", "YU12", true}, {"yuvj422p", "422P", true},
    {"yuvj444p", "YM24", true},  {"yuvj411p", "411P", true},
};

const pixel_layout *layout_from_name(const char *name, saccade_range *implied_range) {
    *implied_range = SACCADE_RANGE_AUTO;
    for (size_t index = 0; index < COUNT_OF(ALIASES); index++)
        if (strcasecmp(name, ALIASES[index].name) == 0) {
            name = ALIASES[index].meaning;
            *implied_range = ALIASES[index].full_range ? SACCADE_RANGE_FULL : SACCADE_RANGE_AUTO;
            break;
        }
    char padded[6];
    snprintf(padded, sizeof padded, "%-4.5s", name);
    for (size_t index = 0; index < COUNT_OF(LAYOUTS); index++)
        if (strcasecmp(padded, LAYOUTS[index].fourcc) == 0 ||
            strcasecmp(name, LAYOUTS[index].ffmpeg_name) == 0)
            return &LAYOUTS[index];
    return NULL;
}

const pixel_layout *layout_from_fourcc(uint32_t fourcc) {
    for (size_t index = 0; index < COUNT_OF(LAYOUTS); index++)
        if (layout_fourcc(&LAYOUTS[index]) == fourcc)
            return &LAYOUTS[index];
    return NULL;
}

const pixel_layout *layout_from_format(saccade_format format) {
    size_t index = 0;
    while (index + 1 < COUNT_OF(LAYOUTS) && LAYOUTS[index].format != format)
        index++;
    return &LAYOUTS[index];
}

uint32_t layout_fourcc(const pixel_layout *layout) {
    return FOURCC(layout->fourcc[0], layout->fourcc[1], layout->fourcc[2], layout->fourcc[3]);
}

size_t layout_chroma_stride(const pixel_layout *layout, size_t stride) {
    const size_t sharing = (size_t)1 << layout->chroma_shift_x;
    const size_t samples = (stride + sharing - 1) / sharing;
    if (layout->format == SACCADE_FORMAT_NV12)
        return 2 * samples;
    return layout->format == SACCADE_FORMAT_I420 ? samples : 0;
}

size_t layout_frame_bytes(const pixel_layout *layout, size_t stride, int height) {
    const size_t chroma_planes = layout->format == SACCADE_FORMAT_I420 ? 2 : 1;
    const size_t chroma_rows = (size_t)divide_up(height, 1 << layout->chroma_shift_y);
    return stride * (size_t)height +
           chroma_planes * chroma_rows * layout_chroma_stride(layout, stride);
}

bool format_is_known(saccade_format format) {
    return (size_t)format < COUNT_OF(FORMATS);
}

const char *format_name(saccade_format format) {
    return FORMATS[format].name;
}

size_t format_row_bytes(saccade_format format, int width) {
    /* Packed 4:2:2 stores whole pairs of pixels. */
    const bool pairs = format == SACCADE_FORMAT_YUYV || format == SACCADE_FORMAT_UYVY;
    return (size_t)(pairs ? round_up(width, 2) : width) * (size_t)FORMATS[format].pixel_bytes;
}

size_t image_luma_bytes(const saccade_image *image) {
    return (size_t)(image->height - 1) * image->stride +
           (size_t)image->width * (size_t)FORMATS[image->format].pixel_bytes;
}

bool image_is_limited_range(const saccade_image *image) {
    return image->range == SACCADE_RANGE_AUTO ? FORMATS[image->format].yuv
                                              : image->range == SACCADE_RANGE_LIMITED;
}

saccade_status image_check_size(int64_t width, int64_t height, saccade_error *error) {
    if (width < 1 || height < 1)
        return FAIL(error, SACCADE_ERROR_FRAME, "a frame of %" PRId64 "x%" PRId64 " has no pixels",
                    width, height);
    if (width > SACCADE_MAX_SIDE || height > SACCADE_MAX_SIDE ||
        width * height > SACCADE_MAX_PIXELS)
        return FAIL(error, SACCADE_ERROR_FRAME,
                    "a frame of %" PRId64 "x%" PRId64
                    " is past the limit of %d a side and 8192x8192 pixels in all",
                    width, height, SACCADE_MAX_SIDE);
    return SACCADE_OK;
}
