#include "stages/capture/video/converter.h"

#include "platform/base/error.h"
#include "stages/capture/picture/aspect.h"
#include "stages/capture/picture/deinterlace.h"
#include "stages/capture/picture/levels.h"
#include "stages/capture/source_kind.h"

#include <string.h>

enum {
    ROW_ALIGNMENT = 64,
    P010_SHIFT = 6
};

typedef struct {
    uint8_t *data[4];
    int strides[4];
} plane_set;

static const int32_t *find_display_matrix(const AVStream *stream) {
#if FFMPEG_HAS_CODED_SIDE_DATA
    const AVPacketSideData *found = ffmpeg.av_packet_side_data_get(
        stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data,
        AV_PKT_DATA_DISPLAYMATRIX);
    return found ? (const int32_t *)found->data : NULL;
#else
    return (const int32_t *)ffmpeg.av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#endif
}

/* The nearest quarter turn and mirror to the stream's display matrix. */
static orientation find_orientation(const AVStream *stream) {
    /* A stored (x, y) is shown at (m[0] x + m[3] y, m[1] x + m[4] y). */
    const int32_t *m = find_display_matrix(stream);
    if (!m)
        return (orientation){0};
    return llabs(m[1]) > llabs(m[0]) ? (orientation){true, m[3] < 0, m[1] < 0}
                                     : (orientation){false, m[0] < 0, m[4] < 0};
}

void video_converter_follow(video_converter *converter, const AVStream *stream) {
    converter->turn = find_orientation(stream);
    converter->fields = stream->codecpar->field_order;
    converter->aspect =
        stream->sample_aspect_ratio.den > 0 ? av_q2d(stream->sample_aspect_ratio) : 0;
}

static plane_set lay_out_planes(const pixel_layout *layout, uint8_t *data, size_t stride,
                                int height) {
    const size_t chroma_stride = layout_chroma_stride(layout, stride);
    uint8_t *blue = data + stride * (size_t)height;
    uint8_t *red = blue + chroma_stride * (size_t)divide_up(height, 1 << layout->chroma_shift_y);
    return (plane_set){{data, blue, red}, {(int)stride, (int)chroma_stride, (int)chroma_stride}};
}

saccade_status video_change_format(struct SwsContext **scaler, const AVFrame *picture,
                                   enum AVPixelFormat format, uint8_t *const planes[4],
                                   const int strides[4], saccade_error *error) {
    *scaler = ffmpeg.sws_getCachedContext(
        *scaler, picture->width, picture->height, picture->format, picture->width, picture->height,
        format, SWS_BILINEAR | SWS_ACCURATE_RND | SWS_BITEXACT, NULL, NULL, NULL);
    if (!*scaler || ffmpeg.sws_scale(*scaler, (const uint8_t *const *)picture->data,
                                     picture->linesize, 0, picture->height, planes, strides) < 0)
        return FAIL(error, SACCADE_ERROR_FRAME, "cannot convert the pixel format %s",
                    ffmpeg.av_pix_fmt_desc_get(picture->format)->name);
    return SACCADE_OK;
}

/* True if the picture is gray of more than eight bits, and is now in `rows` by `frame`'s levels. */
static bool narrow_deep_gray(const AVFrame *picture, source_frame *frame, uint8_t *rows,
                             size_t stride) {
    const AVPixFmtDescriptor *format = ffmpeg.av_pix_fmt_desc_get(picture->format);
    if (format->nb_components != 1 || format->comp[0].step != 2 || picture->linesize[0] < 0)
        return false;
    const deep_samples samples = {.data = picture->data[0],
                                  .stride = (size_t)picture->linesize[0],
                                  .row_samples = picture->width,
                                  .rows = picture->height,
                                  .white = (1 << format->comp[0].depth) - 1,
                                  .big_endian = format->flags & AV_PIX_FMT_FLAG_BE};
    levels_narrow(&samples, frame, rows, stride);
    return true;
}

static saccade_status reserve_i420(video_converter *converter, const AVFrame *picture,
                                   plane_set *planes, saccade_error *error) {
    const pixel_layout *layout = layout_from_format(SACCADE_FORMAT_I420);
    const size_t stride = round_up_size((size_t)picture->width, ROW_ALIGNMENT);
    /* The scaler's vector code may write a little past a row. */
    TRY(shared_buffer_reserve(&converter->converted,
                              layout_frame_bytes(layout, stride, picture->height) + ROW_ALIGNMENT,
                              error));
    *planes = lay_out_planes(layout, converter->converted.host, stride, picture->height);
    return SACCADE_OK;
}

static saccade_status place_planes(const plane_set *stored, const pixel_layout *layout,
                                   orientation turn, const AVFrame *picture, source_frame *frame,
                                   saccade_error *error) {
    const int width = turn.transposed ? picture->height : picture->width;
    const int height = turn.transposed ? picture->width : picture->height;
    const size_t stride = (size_t)width;
    TRY(shared_buffer_reserve(&frame->memory, layout_frame_bytes(layout, stride, height), error));
    const plane_set upright = lay_out_planes(layout, frame->memory.host, stride, height);
    for (int index = 0; index < 3 && upright.strides[index]; index++) {
        const int columns = upright.strides[index];
        const int rows = index ? divide_up(height, 1 << layout->chroma_shift_y) : height;
        const upright_target target =
            orientation_target(turn, upright.data[index], columns, rows, (size_t)columns, 1);
        orientation_place_rows(&target, stored->data[index], stored->strides[index], 0,
                               turn.transposed ? columns : rows);
    }
    source_frame_set_pixels(frame, layout, frame->memory.host, width, height, stride);
    return SACCADE_OK;
}

#ifdef AV_FRAME_FLAG_INTERLACED
#define HAS_FIELD_FLAG(picture, flag, member) (((picture)->flags & AV_FRAME_FLAG_##flag) != 0)
#else
#define HAS_FIELD_FLAG(picture, flag, member) ((picture)->member != 0)
#endif

static bool is_interlaced(const video_converter *converter, const AVFrame *picture) {
    return converter->fields > AV_FIELD_PROGRESSIVE ||
           HAS_FIELD_FLAG(picture, INTERLACED, interlaced_frame);
}

static bool shows_top_field_first(const video_converter *converter, const AVFrame *picture) {
    return HAS_FIELD_FLAG(picture, INTERLACED, interlaced_frame)
               ? HAS_FIELD_FLAG(picture, TOP_FIELD_FIRST, top_field_first)
               : converter->fields == AV_FIELD_TT || converter->fields == AV_FIELD_TB;
}

/* The codec still predicts from its own planes, so they are copied first. */
static saccade_status deinterlace(video_converter *converter, const AVFrame *picture,
                                  const pixel_layout *layout, plane_set *planes,
                                  saccade_error *error) {
    frame_pixels woven = pixels_shape(layout, picture->width, picture->height, 0), copy;
    woven.where = PIXELS_HOST;
    for (int index = 0; index < pixels_plane_count(&woven); index++)
        pixels_set_plane(&woven, index, planes->data[index], (size_t)planes->strides[index]);
    TRY(pixels_copy(&copy, &woven, &converter->deinterlaced, (size_t)picture->width, error));
    for (int index = 0; index < pixels_plane_count(&copy); index++) {
        const plane samples = pixels_plane(&copy, index);
        deinterlace_plane(samples, shows_top_field_first(converter, picture));
        planes->data[index] = samples.data;
        planes->strides[index] = (int)samples.stride;
    }
    return SACCADE_OK;
}

/* The scaler brings RGB, gray and yuvj to limited range, and leaves other YUV as it is. */
static bool scaler_keeps_range(const AVPixFmtDescriptor *format) {
    return format->nb_components >= 3 && !(format->flags & AV_PIX_FMT_FLAG_RGB) &&
           strncmp(format->name, "yuvj", 4) != 0;
}

static double upright_aspect(const video_converter *converter, const AVFrame *picture) {
    const AVRational coded = picture->sample_aspect_ratio;
    const double aspect =
        converter->aspect > 0 || coded.den <= 0 ? converter->aspect : av_q2d(coded);
    return converter->turn.transposed && aspect > 0 ? 1 / aspect : aspect;
}

static saccade_range stated_range(const AVFrame *picture) {
    return picture->color_range == AVCOL_RANGE_UNSPECIFIED ? SACCADE_RANGE_AUTO
           : picture->color_range == AVCOL_RANGE_JPEG      ? SACCADE_RANGE_FULL
                                                           : SACCADE_RANGE_LIMITED;
}

bool video_view(const video_converter *converter, const AVFrame *picture, frame_pixels *pixels) {
    const AVBufferRef *pool = picture->hw_frames_ctx;
    if ((pool && ((AVHWFramesContext *)pool->data)->sw_format != AV_PIX_FMT_NV12) ||
        !orientation_is_upright(converter->turn) || is_interlaced(converter, picture) ||
        aspect_needs_correcting(upright_aspect(converter, picture)))
        return false;
    *pixels =
        pixels_shape(layout_from_format(SACCADE_FORMAT_NV12), picture->width, picture->height, 0);
    pixels->where = PIXELS_CUDA;
    pixels->image.range = stated_range(picture);
    for (int index = 0; index < 2; index++)
        pixels_set_plane(pixels, index, picture->data[index], (size_t)picture->linesize[index]);
    return true;
}

static void shift_samples(uint16_t *restrict to, const uint16_t *from, size_t count, size_t step) {
    for (size_t x = 0; x < count; x++)
        to[x] = from[x * step] >> P010_SHIFT;
}

/* Makes the hardware's ten bits what the CPU's decoder gives, so that both are narrowed alike. */
static saccade_status split_p010(video_converter *converter, AVFrame *view, saccade_error *error) {
    const size_t stride = round_up_size(2 * (size_t)view->width, (size_t)2 * ROW_ALIGNMENT);
    const pixel_layout *layout = layout_from_format(SACCADE_FORMAT_I420);
    TRY(shared_buffer_reserve(&converter->planar,
                              layout_frame_bytes(layout, stride, view->height) + ROW_ALIGNMENT,
                              error));
    const plane_set to = lay_out_planes(layout, converter->planar.host, stride, view->height);
    for (int index = 0; index < 3; index++) {
        const int side = index > 0;
        for (ptrdiff_t y = 0; y < view->height >> side; y++)
            shift_samples((uint16_t *)(to.data[index] + y * to.strides[index]),
                          (uint16_t *)(view->data[side] + y * view->linesize[side]) + (index == 2),
                          (size_t)view->width >> side, (size_t)1 << side);
    }
    view->format = AV_PIX_FMT_YUV420P10;
    memcpy(view->data, to.data, sizeof to.data);
    memcpy(view->linesize, to.strides, sizeof to.strides);
    return SACCADE_OK;
}

saccade_status video_convert(video_converter *converter, AVFrame *picture, source_frame *frame,
                             saccade_error *error) {
    if (picture->format == AV_PIX_FMT_P010)
        TRY(split_p010(converter, picture, error));
    const AVPixFmtDescriptor *format = ffmpeg.av_pix_fmt_desc_get(picture->format);
    saccade_range range;
    const pixel_layout *layout = layout_from_name(format->name, &range);
    if (range == SACCADE_RANGE_AUTO)
        range = stated_range(picture);
    plane_set planes;
    memcpy(planes.data, picture->data, sizeof planes.data);
    memcpy(planes.strides, picture->linesize, sizeof planes.strides);
    const bool planar =
        layout && (layout->format == SACCADE_FORMAT_I420 || layout->format == SACCADE_FORMAT_GREY);
    if (!planar ||
        (converter->turn.transposed && layout->chroma_shift_x != layout->chroma_shift_y)) {
        TRY(reserve_i420(converter, picture, &planes, error));
        if (narrow_deep_gray(picture, frame, planes.data[0], (size_t)planes.strides[0])) {
            layout = layout_from_format(SACCADE_FORMAT_GREY);
            range = SACCADE_RANGE_FULL;
        } else {
            TRY(video_change_format(&converter->scaler, picture, AV_PIX_FMT_YUV420P, planes.data,
                                    planes.strides, error));
            layout = layout_from_format(SACCADE_FORMAT_I420);
            range = scaler_keeps_range(format) ? range : SACCADE_RANGE_LIMITED;
        }
    }
    if (is_interlaced(converter, picture))
        TRY(deinterlace(converter, picture, layout, &planes, error));
    TRY(place_planes(&planes, layout, converter->turn, picture, frame, error));
    frame->pixels.image.range = range;
    return aspect_correct(frame, upright_aspect(converter, picture), &converter->unstretched,
                          error);
}

void video_converter_free(video_converter *converter) {
    ffmpeg.sws_freeContext(converter->scaler);
    shared_buffer_free(&converter->planar);
    shared_buffer_free(&converter->converted);
    shared_buffer_free(&converter->deinterlaced);
    bytes_free(&converter->unstretched);
}
