#include "draw.h"

#include <string.h>

/* Green, by component; gray frames get white. */
static const guint8 YUV_INK[] = {170, 60, 45}, RGB_INK[] = {0, 255, 0}, GRAY_INK[] = {255, 0, 0};

static void fill(GstVideoFrame *frame, float left, float top, float right, float bottom) {
    const GstVideoInfo *video = &frame->info;
    const GstVideoFormatInfo *format = video->finfo;
    const int x0 = (int)CLAMP(left, 0, video->width), x1 = (int)CLAMP(right, 0, video->width);
    const int y0 = (int)CLAMP(top, 0, video->height), y1 = (int)CLAMP(bottom, 0, video->height);
    const guint8 *ink = GST_VIDEO_INFO_IS_YUV(video)   ? YUV_INK
                        : GST_VIDEO_INFO_IS_RGB(video) ? RGB_INK
                                                       : GRAY_INK;
    const int components = GST_VIDEO_INFO_IS_GRAY(video) ? 1 : 3;
    for (int component = 0; component < components && x0 < x1 && y0 < y1; component++) {
        const guint across = format->w_sub[component], down = format->h_sub[component];
        guint8 *origin = GST_VIDEO_FRAME_COMP_DATA(frame, component);
        const ptrdiff_t stride = GST_VIDEO_FRAME_COMP_STRIDE(frame, component);
        const ptrdiff_t step = GST_VIDEO_FRAME_COMP_PSTRIDE(frame, component);
        for (int y = y0 >> down; y <= (y1 - 1) >> down; y++)
            for (int x = x0 >> across; x <= (x1 - 1) >> across; x++)
                memset(origin + y * stride + x * step, ink[component],
                       format->depth[component] / 8);
    }
}

static void outline(GstVideoFrame *frame, float left, float top, float width, float height,
                    float line) {
    const float right = left + width, bottom = top + height;
    fill(frame, left, top, right, top + line);
    fill(frame, left, bottom - line, right, bottom);
    fill(frame, left, top, left + line, bottom);
    fill(frame, right - line, top, right, bottom);
}

void draw_boxes(GstVideoFrame *frame, const saccade_result *result) {
    const float line = (float)MAX(2, MIN(frame->info.width, frame->info.height) / 270);
    for (size_t index = 0; index < result->head_count; index++) {
        const saccade_head *head = &result->heads[index];
        outline(frame, head->x, head->y, head->width, head->height, line / 2);
    }
    for (const saccade_face *face = result->faces; face < result->faces + result->face_count;
         face++) {
        outline(frame, face->x, face->y, face->width, face->height, line);
        for (int index = 0; index < SACCADE_LANDMARKS; index++) {
            const float x = face->landmarks[index][0], y = face->landmarks[index][1];
            fill(frame, x - line / 2, y - line / 2, x + line / 2, y + line / 2);
        }
    }
}
