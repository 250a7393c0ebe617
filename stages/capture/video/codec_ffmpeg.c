/* FFmpeg's decoders, on the CPU or with its `cuda` hwaccel, which leaves the slices to NVDEC. */
#include "platform/base/error.h"
#include "platform/os/library.h"
#include "stages/capture/video/codec.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

enum {
    NON_BLOCKING_STREAM = 1
};

typedef struct {
    video_codec base;
    codec_request request;
    AVCodecContext *context;
    AVFrame *on_host;
} ffmpeg_codec;

/* The start of AVCUDADeviceContext, whose header would need CUDA's. */
typedef struct {
    void *context, *stream;
} cuda_device;

static struct {
    int (*cuInit)(unsigned flags);
    int (*cuDevicePrimaryCtxRetain)(void **context, int device);
    int (*cuCtxPushCurrent_v2)(void *context);
    int (*cuCtxPopCurrent_v2)(void **context);
    int (*cuStreamCreate)(void **stream, unsigned flags);
    int (*cuStreamDestroy_v2)(void *stream);
    void *context; /* the primary one, which detection uses too; NULL without NVDEC */
} driver;

static void load_driver(void) {
    library_loader loader = {0};
    library_open(&loader, "libnvcuvid.so.1");
    if (loader.failure[0])
        return;
    library_open(&loader, "libcuda.so.1");
    LIBRARY_BIND(&loader, driver, cuInit);
    LIBRARY_BIND(&loader, driver, cuDevicePrimaryCtxRetain);
    LIBRARY_BIND(&loader, driver, cuCtxPushCurrent_v2);
    LIBRARY_BIND(&loader, driver, cuCtxPopCurrent_v2);
    LIBRARY_BIND(&loader, driver, cuStreamCreate);
    LIBRARY_BIND(&loader, driver, cuStreamDestroy_v2);
    if (!loader.failure[0] && driver.cuInit(0) == 0)
        driver.cuDevicePrimaryCtxRetain(&driver.context, 0);
}

bool nvdec_is_installed(enum AVCodecID id) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    const AVCodec *kind = driver.context ? ffmpeg.avcodec_find_decoder(id) : NULL;
    const AVCodecHWConfig *way = NULL;
    for (int index = 0; kind && (way = ffmpeg.avcodec_get_hw_config(kind, index)); index++)
        if (way->device_type == AV_HWDEVICE_TYPE_CUDA)
            break;
    return way != NULL;
}

/* Called after the last picture is freed. */
static void destroy_stream(AVHWDeviceContext *device) {
    driver.cuStreamDestroy_v2(((cuda_device *)device->hwctx)->stream);
}

/* FFmpeg would make a context of its own, or change how the primary one waits. */
static saccade_status attach_device(ffmpeg_codec *self, saccade_error *error) {
    AVBufferRef *reference = self->context->hw_device_ctx =
        ffmpeg.av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA);
    if (!reference)
        return FAIL_MEMORY(error, "the decoder");
    AVHWDeviceContext *device = (AVHWDeviceContext *)reference->data;
    if (driver.cuCtxPushCurrent_v2(driver.context) == 0) {
        driver.cuStreamCreate(&self->base.stream, NON_BLOCKING_STREAM);
        driver.cuCtxPopCurrent_v2(&(void *){NULL});
    }
    *(cuda_device *)device->hwctx = (cuda_device){driver.context, self->base.stream};
    device->free = self->base.stream ? destroy_stream : NULL;
    return self->base.stream && ffmpeg.av_hwdevice_ctx_init(reference) >= 0
               ? SACCADE_OK
               : FAIL(error, SACCADE_ERROR_GPU, "FFmpeg cannot use the CUDA driver");
}

/* FFmpeg asks again without CUDA if NVDEC refuses the stream. */
static enum AVPixelFormat choose_cuda(AVCodecContext *context, const enum AVPixelFormat *formats) {
    const enum AVPixelFormat coded = context->sw_pix_fmt;
    const bool usable = coded == AV_PIX_FMT_YUV420P || coded == AV_PIX_FMT_YUVJ420P ||
                        coded == AV_PIX_FMT_YUV420P10;
    for (; usable && *formats != AV_PIX_FMT_NONE; formats++)
        if (*formats == AV_PIX_FMT_CUDA)
            return *formats;
    video_codec *codec = context->opaque;
    const AVPixFmtDescriptor *format = ffmpeg.av_pix_fmt_desc_get(coded);
    snprintf(codec->trouble, sizeof codec->trouble,
             "the hardware takes no %sstream of %dx%d %s in this profile", usable ? "further " : "",
             context->width, context->height, format ? format->name : "pixels");
    return AV_PIX_FMT_NONE;
}

static int count_buffer(AVCodecContext *context, AVFrame *picture, int flags) {
    const codec_request *request = &((ffmpeg_codec *)context->opaque)->request;
    if (picture->pts != AV_NOPTS_VALUE)
        request->on_buffer(request->owner, picture->pts);
    return ffmpeg.avcodec_default_get_buffer2(context, picture, flags);
}

static void watch_for_damage(AVCodecContext *context) {
    const bool h264 = context->codec_id == AV_CODEC_ID_H264;
    if (h264 || context->codec_id == AV_CODEC_ID_HEVC) {
        context->get_buffer2 = count_buffer;
#ifdef AV_CODEC_EXPORT_DATA_FILM_GRAIN
        /* Adding grain would take a second buffer too. */
        context->export_side_data |= AV_CODEC_EXPORT_DATA_FILM_GRAIN;
#endif
    }
    /* A cut JPEG is not flagged, and H.264's threads lose the flags of reordered pictures. */
    if (context->codec_id == AV_CODEC_ID_MJPEG ||
        (h264 && context->thread_count > 1 && context->has_b_frames))
        context->err_recognition |= AV_EF_EXPLODE;
}

/* FFmpeg's threads inherit the mask, and signals are to stay the application's. */
static int open_without_signals(AVCodecContext *context, const AVCodec *kind) {
    sigset_t blocked, earlier;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &earlier);
    const int code = ffmpeg.avcodec_open2(context, kind, NULL);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return code;
}

/* Tells the hardware's failures from the stream's. */
static int judge_code(ffmpeg_codec *self, int code) {
    char *trouble = self->base.trouble;
    if (self->base.stream && !trouble[0] && (code == AVERROR_EXTERNAL || code == AVERROR(ENOMEM)))
        snprintf(trouble, sizeof self->base.trouble, "the hardware failed (%s)",
                 ffmpeg_explain(code).text);
    return trouble[0] ? CODEC_GIVES_UP : code;
}

static int send_packet(video_codec *codec, const AVPacket *packet) {
    ffmpeg_codec *self = (ffmpeg_codec *)codec;
    return judge_code(self, ffmpeg.avcodec_send_packet(self->context, packet));
}

static int receive_picture(video_codec *codec, AVFrame *picture) {
    ffmpeg_codec *self = (ffmpeg_codec *)codec;
    const int code = ffmpeg.avcodec_receive_frame(self->context, picture);
    if (code >= 0 && codec->stream && (picture->crop_left || picture->crop_top))
        snprintf(codec->trouble, sizeof codec->trouble, "the hardware crops no top or left edge");
    return judge_code(self, code);
}

static int download(video_codec *codec, const AVFrame *picture, AVFrame *view) {
    AVFrame *on_host = ((ffmpeg_codec *)codec)->on_host;
    const enum AVPixelFormat format =
        ((AVHWFramesContext *)picture->hw_frames_ctx->data)->sw_format;
    if (on_host->format != format || on_host->width != picture->width ||
        on_host->height != picture->height)
        ffmpeg.av_frame_unref(on_host);
    const int code = ffmpeg.av_hwframe_transfer_data(on_host, picture, 0);
    view->format = format;
    memcpy(view->data, on_host->data, sizeof view->data);
    memcpy(view->linesize, on_host->linesize, sizeof view->linesize);
    return code;
}

static void close_codec(video_codec *codec) {
    ffmpeg_codec *self = (ffmpeg_codec *)codec;
    ffmpeg.avcodec_free_context(&self->context);
    ffmpeg.av_frame_free(&self->on_host);
    free(self);
}

static saccade_status open_codec(const codec_request *request, bool on_nvdec, video_codec **opened,
                                 saccade_error *error) {
    const AVCodec *kind = ffmpeg.avcodec_find_decoder(request->parameters->codec_id);
    if (!kind)
        return FAIL(error, SACCADE_ERROR_INPUT, "this FFmpeg has no decoder for %s",
                    ffmpeg.avcodec_get_name(request->parameters->codec_id));
    ffmpeg_codec *self = malloc(sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "the decoder");
    *self = (ffmpeg_codec){.base = {.send = send_packet,
                                    .receive = receive_picture,
                                    .download = download,
                                    .close = close_codec},
                           .request = *request,
                           .context = ffmpeg.avcodec_alloc_context3(kind),
                           .on_host = ffmpeg.av_frame_alloc()};
    *opened = &self->base;
    AVCodecContext *context = self->context;
    if (!context || !self->on_host ||
        ffmpeg.avcodec_parameters_to_context(context, request->parameters) < 0)
        return FAIL_MEMORY(error, "the decoder");
    context->opaque = self;
    context->max_pixels = SACCADE_MAX_PIXELS;
    context->thread_count = on_nvdec ? 1 : request->threads;
    context->thread_type = FF_THREAD_FRAME;
    watch_for_damage(context);
    if (on_nvdec) {
        TRY(attach_device(self, error));
        context->get_format = choose_cuda;
        context->extra_hw_frames = request->lent_pictures;
#ifdef AV_HWACCEL_FLAG_UNSAFE_OUTPUT
        /* It would copy each picture, lest its surfaces run out. */
        context->hwaccel_flags |= AV_HWACCEL_FLAG_UNSAFE_OUTPUT;
#endif
    }
    const int code = open_without_signals(context, kind);
    return code < 0 ? FAIL(error, SACCADE_ERROR_INPUT, "%s", ffmpeg_explain(code).text)
                    : SACCADE_OK;
}

saccade_status cpu_codec_open(const codec_request *request, video_codec **opened,
                              saccade_error *error) {
    return open_codec(request, false, opened, error);
}

saccade_status nvdec_codec_open(const codec_request *request, video_codec **opened,
                                saccade_error *error) {
    return open_codec(request, true, opened, error);
}
