#include "pictures.h"

static const struct {
    GstVideoFormat video;
    saccade_format format;
    gboolean in_nvmm;
} FORMATS[] = {
    {GST_VIDEO_FORMAT_NV12, SACCADE_FORMAT_NV12, TRUE},
    {GST_VIDEO_FORMAT_I420, SACCADE_FORMAT_I420, TRUE},
    {GST_VIDEO_FORMAT_YV12, SACCADE_FORMAT_I420, TRUE},
    {GST_VIDEO_FORMAT_YUY2, SACCADE_FORMAT_YUYV, TRUE},
    {GST_VIDEO_FORMAT_UYVY, SACCADE_FORMAT_UYVY, TRUE},
    {GST_VIDEO_FORMAT_RGBA, SACCADE_FORMAT_RGBA, TRUE},
    {GST_VIDEO_FORMAT_RGBx, SACCADE_FORMAT_RGBA, TRUE},
    {GST_VIDEO_FORMAT_BGRA, SACCADE_FORMAT_BGRA, TRUE},
    {GST_VIDEO_FORMAT_BGRx, SACCADE_FORMAT_BGRA, TRUE},
    {GST_VIDEO_FORMAT_RGB, SACCADE_FORMAT_RGB, TRUE},
    {GST_VIDEO_FORMAT_BGR, SACCADE_FORMAT_BGR, TRUE},
    /* Of these, the luma alone goes in. */
    {GST_VIDEO_FORMAT_NV21, SACCADE_FORMAT_GREY, FALSE},
    {GST_VIDEO_FORMAT_NV16, SACCADE_FORMAT_GREY, FALSE},
    {GST_VIDEO_FORMAT_Y41B, SACCADE_FORMAT_GREY, FALSE},
    {GST_VIDEO_FORMAT_Y42B, SACCADE_FORMAT_GREY, FALSE},
    {GST_VIDEO_FORMAT_Y444, SACCADE_FORMAT_GREY, FALSE},
    {GST_VIDEO_FORMAT_GRAY8, SACCADE_FORMAT_GREY, TRUE},
    {GST_VIDEO_FORMAT_GRAY16_LE, SACCADE_FORMAT_GREY16, FALSE},
};

GstCaps *pictures_caps(void) {
    GString *text = g_string_new(NULL);
    for (int nvmm = 0; nvmm <= 1; nvmm++) {
        g_string_append_printf(
            text,
            "video/x-raw%s,width=[1,%d],height=[1,%d],framerate=" GST_VIDEO_FPS_RANGE ",format={",
            nvmm ? "(memory:NVMM)" : "", SACCADE_MAX_SIDE, SACCADE_MAX_SIDE);
        for (size_t index = 0; index < G_N_ELEMENTS(FORMATS); index++)
            if (!nvmm || FORMATS[index].in_nvmm)
                g_string_append_printf(text, "%s%s", index ? "," : "",
                                       gst_video_format_to_string(FORMATS[index].video));
        g_string_append(text, "};");
    }
    GstCaps *caps = gst_caps_from_string(text->str);
    g_string_free(text, TRUE);
    return caps;
}

saccade_input pictures_describe(const GstVideoFrame *frame) {
    const GstVideoInfo *video = &frame->info;
    size_t index = 0;
    while (index + 1 < G_N_ELEMENTS(FORMATS) &&
           FORMATS[index].video != GST_VIDEO_INFO_FORMAT(video))
        index++;
    const gboolean is_limited =
        GST_VIDEO_INFO_IS_YUV(video) && video->colorimetry.range != GST_VIDEO_COLOR_RANGE_0_255;
    saccade_input input = {
        .image = {.data = GST_VIDEO_FRAME_PLANE_DATA(frame, 0),
                  .width = video->width,
                  .height = video->height,
                  .stride = (size_t)GST_VIDEO_FRAME_PLANE_STRIDE(frame, 0),
                  .format = FORMATS[index].format,
                  .range = is_limited ? SACCADE_RANGE_LIMITED : SACCADE_RANGE_FULL}};
    if (input.image.format == SACCADE_FORMAT_NV12 || input.image.format == SACCADE_FORMAT_I420) {
        input.chroma[0] = GST_VIDEO_FRAME_COMP_DATA(frame, GST_VIDEO_COMP_U);
        input.chroma_stride = (size_t)GST_VIDEO_FRAME_COMP_STRIDE(frame, GST_VIDEO_COMP_U);
    }
    if (input.image.format == SACCADE_FORMAT_I420)
        input.chroma[1] = GST_VIDEO_FRAME_COMP_DATA(frame, GST_VIDEO_COMP_V);
    return input;
}
