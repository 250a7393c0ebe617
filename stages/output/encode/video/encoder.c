#include "stages/output/encode/video/encoder.h"

#include "platform/base/error.h"
#include "stages/output/encode/video/failure.h"

enum {
    MPEG4_QUANTISER = 2,
    LIVE_KEY_FRAME_SECONDS = 2
};

/* The scaler learns a range from the pixel format alone. */
static enum AVPixelFormat with_range(enum AVPixelFormat format, bool is_full) {
    static const enum AVPixelFormat FULL[][2] = {{AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUVJ420P},
                                                 {AV_PIX_FMT_YUV422P, AV_PIX_FMT_YUVJ422P},
                                                 {AV_PIX_FMT_YUV444P, AV_PIX_FMT_YUVJ444P},
                                                 {AV_PIX_FMT_YUV411P, AV_PIX_FMT_YUVJ411P}};
    for (size_t index = 0; is_full && index < COUNT_OF(FULL); index++)
        if (FULL[index][0] == format)
            return FULL[index][1];
    return format;
}

static void describe_colour(AVCodecContext *codec, const picture *first, const AVStream *original,
                            bool can_be_full_range) {
    const bool is_full = !picture_is_rgb(first) && first->full_range && can_be_full_range;
    codec->color_range = is_full ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    if (original || picture_is_rgb(first))
        codec->colorspace = AVCOL_SPC_SMPTE170M;
    if (!original || original->codecpar->color_space == AVCOL_SPC_RGB)
        return;
    /* RGB was made by BT.601 and goes back by it, so the original's own tags stay true. */
    codec->colorspace = original->codecpar->color_space;
    codec->color_primaries = original->codecpar->color_primaries;
    codec->color_trc = original->codecpar->color_trc;
}

static AVRational pixel_shape(const picture *first, const AVStream *original) {
    const AVCodecParameters *stored = original ? original->codecpar : NULL;
    const AVRational square = {1, 1};
    if (!stored)
        return square;
    const AVRational shape = original->sample_aspect_ratio.num ? original->sample_aspect_ratio
                                                               : stored->sample_aspect_ratio;
    if (shape.num && first->width == stored->width && first->height == stored->height)
        return shape;
    const bool is_turned = first->width == stored->height && first->height == stored->width;
    return shape.num && is_turned ? av_inv_q(shape) : square;
}

saccade_status encoder_open(video_encoder *encoder, const picture *first, const AVStream *original,
                            const video_options *options, saccade_error *error) {
    const AVCodec *h264 = ffmpeg.avcodec_find_encoder_by_name("libx264");
    const AVCodec *chosen = h264 ? h264 : ffmpeg.avcodec_find_encoder_by_name("mpeg4");
    if (!chosen)
        return FAIL(error, SACCADE_ERROR_OUTPUT,
                    "cannot encode %s: this FFmpeg has neither libx264 nor mpeg4", encoder->path);
    AVCodecContext *codec = encoder->codec = ffmpeg.avcodec_alloc_context3(chosen);
    AVFrame *frame = encoder->frame = ffmpeg.av_frame_alloc();
    if (!codec || !frame)
        return FAIL_MEMORY(error, encoder->path);
    /* H.264 cannot halve the chroma of an odd side. */
    const bool is_odd = first->width % 2 || first->height % 2;
    frame->format = codec->pix_fmt = h264 && is_odd ? AV_PIX_FMT_YUV444P : AV_PIX_FMT_YUV420P;
    frame->width = codec->width = first->width;
    frame->height = codec->height = first->height;
    frame->sample_aspect_ratio = codec->sample_aspect_ratio = pixel_shape(first, original);
    describe_colour(codec, first, original, h264 != NULL);
    codec->time_base = ENCODER_TIME_BASE;
    codec->framerate = ffmpeg.av_d2q(options->fps, ENCODER_TIME_BASE.den);
    codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    /* Packets then come in the order shown, and no player needs an edit list to start on time. */
    codec->max_b_frames = 0;
    /* Beside a live source, more threads would take cores from detection. */
    codec->thread_count = options->live;
    if (options->live)
        codec->gop_size = (int)ceil(LIVE_KEY_FRAME_SECONDS * options->fps);
    AVDictionary *settings = NULL;
    if (h264) {
        ffmpeg.av_dict_set(&settings, "preset", options->live ? "ultrafast" : "veryfast", 0);
        ffmpeg.av_dict_set(&settings, "crf", options->live ? "23" : "18", 0);
    } else {
        codec->flags |= AV_CODEC_FLAG_QSCALE;
        frame->quality = codec->global_quality = MPEG4_QUANTISER * FF_QP2LAMBDA;
    }
    const int code = ffmpeg.avcodec_open2(codec, chosen, &settings);
    ffmpeg.av_dict_free(&settings);
    TRY_FFMPEG(code, "start the encoder for", encoder->path);
    TRY_FFMPEG(ffmpeg.av_frame_get_buffer(frame, 0), "encode", encoder->path);
    return SACCADE_OK;
}

static saccade_status prepare_scaler(video_encoder *encoder, const picture *shown,
                                     saccade_error *error) {
    const picture *last = &encoder->scaled;
    if (encoder->scaler && last->layout == shown->layout && last->width == shown->width &&
        last->height == shown->height && last->full_range == shown->full_range)
        return SACCADE_OK;
    const AVCodecContext *codec = encoder->codec;
    ffmpeg.sws_freeContext(encoder->scaler);
    encoder->scaled = *shown;
    encoder->scaler = ffmpeg.sws_getContext(
        shown->width, shown->height,
        with_range(ffmpeg.av_get_pix_fmt(shown->layout->ffmpeg_name), shown->full_range),
        codec->width, codec->height,
        with_range(codec->pix_fmt, codec->color_range == AVCOL_RANGE_JPEG),
        SWS_BICUBIC | SWS_ACCURATE_RND, NULL, NULL, NULL);
    if (!encoder->scaler)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot convert a picture of %dx%d for %s",
                    shown->width, shown->height, encoder->path);
    return SACCADE_OK;
}

saccade_status encoder_send(video_encoder *encoder, const picture *shown, int64_t pts,
                            saccade_error *error) {
    AVFrame *frame = encoder->frame;
    TRY(prepare_scaler(encoder, shown, error));
    TRY_FFMPEG(ffmpeg.av_frame_make_writable(frame), "encode", encoder->path);
    const uint8_t *planes[4] = {0};
    int strides[4] = {0};
    for (int index = 0; index < picture_plane_count(shown); index++) {
        const plane samples = picture_plane(shown, index);
        planes[index] = samples.data;
        strides[index] = (int)samples.stride;
    }
    TRY_FFMPEG(ffmpeg.sws_scale(encoder->scaler, planes, strides, 0, shown->height, frame->data,
                                frame->linesize),
               "convert a picture for", encoder->path);
    frame->pts = pts;
    TRY_FFMPEG(ffmpeg.avcodec_send_frame(encoder->codec, frame), "encode", encoder->path);
    return SACCADE_OK;
}

void encoder_close(video_encoder *encoder) {
    ffmpeg.sws_freeContext(encoder->scaler);
    ffmpeg.av_frame_free(&encoder->frame);
    ffmpeg.avcodec_free_context(&encoder->codec);
}
