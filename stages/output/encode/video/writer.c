#include "platform/base/error.h"
#include "platform/base/output_file.h"
#include "platform/base/output_guard.h"
#include "platform/os/clock.h"
#include "stages/output/encode/video/encoder.h"
#include "stages/output/encode/video/failure.h"
#include "stages/output/encode/video/original.h"
#include "stages/output/encode/video/plain_mp4.h"

#include <unistd.h>

enum {
    USUAL_FPS = 30
};

struct video_writer {
    char path[PATH_MAX];
    video_options options;
    output_file file;
    saccade_error write_failure; /* which FFmpeg's own code would hide */
    AVFormatContext *format;
    AVStream *stream;
    original_file original;
    video_encoder encoder;
    AVPacket *received, *held; /* a packet waits for the next, which tells how long it lasts */
    int64_t last_pts, last_duration;
    bool started;
};

static int on_write(void *owner, ffmpeg_written_byte *data, int size) {
    video_writer *writer = owner;
    return output_write(&writer->file, data, (size_t)size, &writer->write_failure) == SACCADE_OK
               ? size
               : AVERROR(EIO);
}

static int64_t on_seek(void *owner, int64_t position, int whence) {
    return whence == AVSEEK_SIZE
               ? AVERROR(ENOSYS)
               : lseek(((video_writer *)owner)->file.descriptor, position, whence);
}

static saccade_status create_file(video_writer *writer, saccade_error *error) {
    TRY(output_open(&writer->file, writer->path, OUTPUT_SEEKS, error));
    writer->format->pb =
        ffmpeg_io_create(writer, NULL, writer->file.is_regular ? on_seek : NULL, on_write);
    return writer->format->pb ? SACCADE_OK : FAIL_MEMORY(error, writer->path);
}

saccade_status video_writer_open(const char *path, const video_options *options,
                                 video_writer **opened, saccade_error *error) {
    *opened = NULL;
    const char *missing = ffmpeg_load();
    if (missing)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot write %s: %s", path, missing);
    video_writer *writer = *opened = calloc(1, sizeof *writer);
    if (!writer)
        return FAIL_MEMORY(error, path);
    snprintf(writer->path, sizeof writer->path, "%s", path);
    writer->encoder.path = writer->path;
    writer->options = *options;
    writer->options.fps = options->fps > 0 ? options->fps : USUAL_FPS;
    writer->last_pts = -1;
    TRY_FFMPEG(
        ffmpeg.avformat_alloc_output_context2(&writer->format, NULL, video_container(path), path),
        "write", path);
    /* FFmpeg calls some sound in MP4 experimental, such as FLAC, which players have long taken. */
    writer->format->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
    writer->stream = ffmpeg.avformat_new_stream(writer->format, NULL);
    writer->received = ffmpeg.av_packet_alloc();
    writer->held = ffmpeg.av_packet_alloc();
    if (!writer->stream || !writer->received || !writer->held)
        return FAIL_MEMORY(error, path);
    TRY(create_file(writer, error));
    if (options->original)
        TRY(original_open(&writer->original, options->original, options->sound_left_out,
                          writer->format, error));
    return SACCADE_OK;
}

static saccade_status start(video_writer *writer, const picture *first, saccade_error *error) {
    TRY(encoder_open(&writer->encoder, first, writer->original.video, &writer->options, error));
    const AVCodecContext *codec = writer->encoder.codec;
    TRY_FFMPEG(ffmpeg.avcodec_parameters_from_context(writer->stream->codecpar, codec), "write",
               writer->path);
    writer->stream->time_base = codec->time_base;
    writer->stream->avg_frame_rate = codec->framerate;
    writer->stream->sample_aspect_ratio = codec->sample_aspect_ratio;
    ffmpeg.av_dict_set(&writer->stream->metadata, "encoder", OUTPUT_MARK, 0);
    /* Before version 5, FFmpeg leaves the encoder's name out of an MP4. */
    if (LIBAVFORMAT_VERSION_MAJOR < 59)
        ffmpeg.av_dict_set(&writer->stream->metadata, "handler_name", OUTPUT_MARK, 0);
    /* Each second is written whole, as an MP4's fragment or a Matroska cluster. */
    AVDictionary *settings = NULL;
    ffmpeg.av_dict_set(&settings, "movflags", "frag_keyframe+delay_moov", 0);
    ffmpeg.av_dict_set(&settings, "frag_duration", "1000000", 0);
    ffmpeg.av_dict_set(&settings, "cluster_time_limit", "1000", 0);
    ffmpeg.av_dict_set(&settings, "flush_packets", "1", 0);
    const int code = ffmpeg.avformat_write_header(writer->format, &settings);
    ffmpeg.av_dict_free(&settings);
    TRY_FFMPEG(code, "put this video and its sound in", writer->path);
    /* Fragments turn off the filter that takes a broadcast's AAC out of its frames. It is safe
     * while the index is delayed. */
    writer->format->flags |= AVFMT_FLAG_AUTO_BSF;
    writer->started = true;
    return SACCADE_OK;
}

static int64_t to_ns(int64_t pts) {
    return ffmpeg.av_rescale_q(pts, ENCODER_TIME_BASE, TIME_BASE_NS);
}

static int64_t to_pts(int64_t time_ns) {
    return ffmpeg.av_rescale_q(time_ns, TIME_BASE_NS, ENCODER_TIME_BASE);
}

static saccade_status write_held(video_writer *writer, int64_t end_pts, saccade_error *error) {
    AVPacket *packet = writer->held;
    if (!packet->size)
        return SACCADE_OK;
    TRY(original_copy_sound(&writer->original, to_ns(packet->pts), error));
    packet->duration = end_pts - packet->pts;
    packet->stream_index = writer->stream->index;
    ffmpeg.av_packet_rescale_ts(packet, ENCODER_TIME_BASE, writer->stream->time_base);
    writer->last_duration = packet->duration;
    TRY_FFMPEG(ffmpeg.av_interleaved_write_frame(writer->format, packet), "write", writer->path);
    return SACCADE_OK;
}

static saccade_status write_packets(video_writer *writer, saccade_error *error) {
    for (;;) {
        const int code = ffmpeg.avcodec_receive_packet(writer->encoder.codec, writer->received);
        if (code == AVERROR(EAGAIN) || code == AVERROR_EOF)
            return SACCADE_OK;
        TRY_FFMPEG(code, "encode", writer->path);
        TRY(write_held(writer, writer->received->pts, error));
        ffmpeg.av_packet_move_ref(writer->held, writer->received);
    }
}

static saccade_status add(video_writer *writer, const picture *shown, int64_t time_ns,
                          saccade_error *error) {
    if (!writer->started)
        TRY(start(writer, shown, error));
    const int64_t pts = to_pts(writer->original.first_picture_ns + time_ns);
    writer->last_pts = FFMAX(pts, writer->last_pts + 1);
    TRY(encoder_send(&writer->encoder, shown, writer->last_pts, error));
    return write_packets(writer, error);
}

static saccade_status explain(const video_writer *writer, saccade_status status,
                              saccade_error *error) {
    const saccade_error *failure = &writer->write_failure;
    return failure->status == SACCADE_OK ? status
                                         : FAIL(error, failure->status, "%s", failure->message);
}

saccade_status video_writer_add(video_writer *writer, const picture *shown, int64_t time_ns,
                                saccade_error *error) {
    return explain(writer, add(writer, shown, time_ns, error), error);
}

static saccade_status finish(video_writer *writer, saccade_error *error) {
    TRY_FFMPEG(ffmpeg.avcodec_send_frame(writer->encoder.codec, NULL), "encode", writer->path);
    TRY(write_packets(writer, error));
    const int64_t last_ns = to_ns(writer->last_pts);
    int64_t end_ns = last_ns + llround(NS_PER_S / writer->options.fps);
    TRY(original_finish(&writer->original, last_ns, &end_ns, error));
    TRY(write_held(writer, to_pts(end_ns), error));
    TRY_FFMPEG(ffmpeg.av_write_trailer(writer->format), "write", writer->path);
    return SACCADE_OK;
}

saccade_status video_writer_close(video_writer *writer, saccade_error *error) {
    if (!writer)
        return SACCADE_OK;
    saccade_status status = writer->started ? finish(writer, error) : SACCADE_OK;
    status = explain(writer, status, error);
    const char *container = video_container(writer->path);
    const bool can_be_plain = writer->started && writer->file.is_regular && !writer->options.live &&
                              strcmp(container, "matroska") != 0;
    const saccade_status closed = output_close(&writer->file, status == SACCADE_OK ? error : NULL);
    status = status == SACCADE_OK ? closed : status;
    if (status == SACCADE_OK && can_be_plain)
        plain_mp4_replace(writer->path, container, writer->last_duration);
    original_close(&writer->original);
    encoder_close(&writer->encoder);
    ffmpeg.av_packet_free(&writer->received);
    ffmpeg.av_packet_free(&writer->held);
    AVIOContext *io = writer->format ? writer->format->pb : NULL;
    ffmpeg.avformat_free_context(writer->format);
    ffmpeg_io_free(&io);
    free(writer);
    return status;
}
