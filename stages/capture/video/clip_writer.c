#include "stages/capture/video/clip_writer.h"

#include "platform/base/error.h"
#include "platform/os/ffmpeg.h"

#include <stdio.h>

enum {
    /* Only so many are encoded, and a longer clip repeats them. */
    GROUP_FRAMES = 60,
    GRAIN_LEVELS = 9,
    JPEG_QUANTISER = 4
};

static const double BITS_PER_PIXEL = 4e6 / (1920.0 * 1080 * 30);

static const struct {
    const char *codec, *encoder, *container, *preset;
} RECIPES[] = {{"h264", "libx264", "matroska", "veryfast"},
               {"hevc", "libx265", "matroska", "ultrafast"},
               {"mjpeg", "mjpeg", "mjpeg", NULL}};

typedef struct {
    AVCodecContext *encoder;
    AVFormatContext *format;
    AVFrame *picture;
    AVPacket *group[GROUP_FRAMES], *packet;
    uint32_t noise;
} clip_writer;

#define TRY_FFMPEG(call)                                                                           \
    do {                                                                                           \
        const int code = ffmpeg.call;                                                              \
        if (code < 0)                                                                              \
            return code;                                                                           \
    } while (0)

static int open_encoder(clip_writer *self, const AVCodec *kind, const char *preset, plane scene,
                        double fps) {
    AVCodecContext *encoder = self->encoder;
    AVFrame *picture = self->picture;
    encoder->width = picture->width = scene.width;
    encoder->height = picture->height = scene.height;
    picture->format = encoder->pix_fmt = preset ? AV_PIX_FMT_YUV420P : AV_PIX_FMT_YUVJ420P;
    encoder->framerate = ffmpeg.av_d2q(fps, UINT16_MAX);
    encoder->time_base = av_inv_q(encoder->framerate);
    encoder->gop_size = GROUP_FRAMES;
    encoder->bit_rate = (int64_t)(BITS_PER_PIXEL * scene.width * scene.height * fps);
    encoder->flags |= preset ? AV_CODEC_FLAG_GLOBAL_HEADER : AV_CODEC_FLAG_QSCALE;
    picture->quality = JPEG_QUANTISER * FF_QP2LAMBDA;
    AVDictionary *settings = NULL;
    ffmpeg.av_dict_set(&settings, "preset", preset, 0);
    ffmpeg.av_dict_set(&settings, "tune", "zerolatency", 0);
    ffmpeg.av_dict_set(&settings, "x265-params", "log-level=none:open-gop=0", 0);
    const int code = ffmpeg.avcodec_open2(encoder, kind, &settings);
    ffmpeg.av_dict_free(&settings);
    return code < 0 ? code : ffmpeg.av_frame_get_buffer(picture, 0);
}

static int open_file(clip_writer *self, const char *path, const char *container) {
    char url[PATH_MAX + 8];
    snprintf(url, sizeof url, "file:%s", path);
    TRY_FFMPEG(avformat_alloc_output_context2(&self->format, NULL, container, NULL));
    AVStream *stream = ffmpeg.avformat_new_stream(self->format, NULL);
    if (!stream)
        return AVERROR(ENOMEM);
    stream->avg_frame_rate = self->encoder->framerate;
    stream->time_base = self->encoder->time_base;
    TRY_FFMPEG(avcodec_parameters_from_context(stream->codecpar, self->encoder));
    TRY_FFMPEG(avio_open2(&self->format->pb, url, AVIO_FLAG_WRITE, NULL, NULL));
    return ffmpeg.avformat_write_header(self->format, NULL);
}

/* With `zerolatency`, each picture gives its packet at once. */
static int encode_frame(clip_writer *self, plane scene, int number) {
    AVFrame *picture = self->picture;
    TRY_FFMPEG(av_frame_make_writable(picture));
    for (int y = 0; y < scene.height; y++) {
        uint8_t *row = picture->data[0] + (ptrdiff_t)y * picture->linesize[0];
        for (int x = 0, from = number % scene.width; x < scene.width; x++) {
            self->noise = self->noise * 1664525 + 1013904223;
            const int grain = (int)((self->noise >> 16) % GRAIN_LEVELS) - GRAIN_LEVELS / 2;
            row[x] = av_clip_uint8(plane_row(scene, y)[from] + grain);
            from = from + 1 < scene.width ? from + 1 : 0;
        }
    }
    for (int index = 1; index < 3; index++)
        memset(picture->data[index], 128,
               (size_t)picture->linesize[index] * (size_t)divide_up(scene.height, 2));
    picture->pts = number;
    TRY_FFMPEG(avcodec_send_frame(self->encoder, picture));
    self->group[number] = ffmpeg.av_packet_alloc();
    return self->group[number] ? ffmpeg.avcodec_receive_packet(self->encoder, self->group[number])
                               : AVERROR(ENOMEM);
}

static int write_frames(clip_writer *self, plane scene, int frames) {
    AVPacket *packet = self->packet;
    for (int number = 0; number < frames; number++) {
        const int encoded = number < GROUP_FRAMES ? encode_frame(self, scene, number) : 0;
        if (encoded < 0)
            return encoded;
        TRY_FFMPEG(av_packet_ref(packet, self->group[number % GROUP_FRAMES]));
        packet->pts = packet->dts = number;
        packet->duration = 1;
        ffmpeg.av_packet_rescale_ts(packet, self->encoder->time_base,
                                    self->format->streams[0]->time_base);
        TRY_FFMPEG(av_interleaved_write_frame(self->format, packet));
    }
    return ffmpeg.av_write_trailer(self->format);
}

saccade_status clip_write(const char *path, const char *codec, plane scene, double fps, int frames,
                          saccade_error *error) {
    size_t recipe = 0;
    while (strcmp(codec, RECIPES[recipe].codec) != 0)
        if (++recipe == COUNT_OF(RECIPES))
            return FAIL(error, SACCADE_ERROR_USAGE, "a clip is h264, hevc or mjpeg, not %s", codec);
    const char *missing = ffmpeg_load(), *name = RECIPES[recipe].encoder;
    const AVCodec *kind = missing ? NULL : ffmpeg.avcodec_find_encoder_by_name(name);
    if (!kind)
        return missing ? FAIL(error, SACCADE_ERROR_INPUT, "%s", missing)
                       : FAIL(error, SACCADE_ERROR_INPUT,
                              "this FFmpeg has no %s; give a clip with --video", name);
    clip_writer self = {.encoder = ffmpeg.avcodec_alloc_context3(kind),
                        .picture = ffmpeg.av_frame_alloc(),
                        .packet = ffmpeg.av_packet_alloc()};
    int code = self.encoder && self.picture && self.packet
                   ? open_encoder(&self, kind, RECIPES[recipe].preset, scene, fps)
                   : AVERROR(ENOMEM);
    if (code >= 0)
        code = open_file(&self, path, RECIPES[recipe].container);
    if (code >= 0)
        code = write_frames(&self, scene, frames);
    if (self.format)
        ffmpeg.avio_closep(&self.format->pb);
    ffmpeg.avformat_free_context(self.format);
    for (size_t index = 0; index < GROUP_FRAMES; index++)
        ffmpeg.av_packet_free(&self.group[index]);
    ffmpeg.av_packet_free(&self.packet);
    ffmpeg.av_frame_free(&self.picture);
    ffmpeg.avcodec_free_context(&self.encoder);
    return code >= 0 ? SACCADE_OK
                     : FAIL(error, SACCADE_ERROR_OUTPUT, "cannot make a clip of %dx%d with %s: %s",
                            scene.width, scene.height, name, ffmpeg_explain(code).text);
}
