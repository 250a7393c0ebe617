#include "stages/capture/video/demuxer.h"

#include "platform/os/clock.h"
#include "stages/capture/recording/metadata.h"
#include "stages/capture/timing/media_clock.h"
#include "stages/capture/video/advice.h"

#include <stdlib.h>

/* FFmpeg gives this rate to a file that has only a time base of milliseconds. A bare stream is
 * given it too, in place of the 25 that FFmpeg would make up. */
enum {
    NO_RATE = 1000
};

int demuxer_read_bytes(void *owner, uint8_t *target, int room) {
    demuxer *input = owner;
    const saccade_status status = stream_need(&input->stream, 1, &input->failure);
    if (status != SACCADE_OK)
        return status == SACCADE_END ? AVERROR_EOF : AVERROR(EIO);
    const size_t size = FFMIN(stream_available(&input->stream), (size_t)room);
    memcpy(target, stream_data(&input->stream), size);
    stream_consume(&input->stream, size);
    continuity_add(&input->framing, input->format->pb->pos, target, size);
    return (int)size;
}

static int64_t on_seek(void *owner, int64_t position, int whence) {
    byte_stream *stream = &((demuxer *)owner)->stream;
    if (whence == AVSEEK_SIZE)
        return stream->length;
    if (whence != SEEK_SET || position > stream->length)
        return AVERROR(EINVAL);
    return stream_seek(stream, position, NULL) == SACCADE_OK ? position : AVERROR(EIO);
}

static saccade_status open_file(demuxer *input, saccade_error *error) {
    byte_stream *stream = &input->stream;
    if (stream->regular) {
        TRY(stream_seek(stream, 0, error));
        stream_need(stream, sizeof input->head, NULL);
    }
    memcpy(input->head, stream_data(stream), FFMIN(stream_available(stream), sizeof input->head));
    input->io = ffmpeg_io_create(input, demuxer_read_bytes, stream->regular ? on_seek : NULL, NULL);
    input->format = ffmpeg.avformat_alloc_context();
    if (!input->io || !input->format)
        return FAIL_MEMORY(error, input->name);
    input->format->pb = input->io;
    AVDictionary *settings = NULL;
    ffmpeg.av_dict_set(&settings, "format_whitelist", FFMPEG_FILE_FORMATS, 0);
    const int code = demuxer_read_header(input, "", settings);
    if (code >= 0)
        return demuxer_find_video(input, error);
    return FAIL(error, SACCADE_ERROR_INPUT,
                "%s is not a picture, MJPEG, Y4M, a recording or a video, or its header is cut or "
                "damaged (%s). Raw frames need --size and --format",
                input->name, ffmpeg_explain(code).text);
}

static void close_file(demuxer *input) {
    ffmpeg_io_free(&input->io);
}

const demuxer_transport FILE_TRANSPORT = {open_file, demuxer_read_packet, close_file};

int demuxer_read_header(demuxer *input, const char *url, AVDictionary *settings) {
    ffmpeg.av_dict_set_int(&settings, "framerate", NO_RATE, 0);
    const int code = ffmpeg.avformat_open_input(&input->format, url, NULL, &settings);
    /* FFmpeg removes the settings that the format takes. */
    input->bare = !ffmpeg.av_dict_get(settings, "framerate", NULL, 0);
    ffmpeg.av_dict_free(&settings);
    return code;
}

saccade_status demuxer_find_video(demuxer *input, saccade_error *error) {
    if (demuxer_holds_recording(input))
        return SACCADE_OK;
    const unsigned count = input->format->nb_streams;
    AVDictionary **limits = calloc(count + 1, sizeof(AVDictionary *));
    if (!limits)
        return FAIL_MEMORY(error, input->name);
    for (unsigned index = 0; index < count; index++)
        ffmpeg.av_dict_set_int(&limits[index], "max_pixels", SACCADE_MAX_PIXELS, 0);
    /* Its failure does not matter if frames decode all the same. */
    ffmpeg.avformat_find_stream_info(input->format, limits);
    for (unsigned index = 0; index < count; index++)
        ffmpeg.av_dict_free(&limits[index]);
    free(limits);
    input->video_index =
        ffmpeg.av_find_best_stream(input->format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    return input->video_index < 0
               ? FAIL(error, SACCADE_ERROR_INPUT, "%s holds no video", input->name)
               : SACCADE_OK;
}

saccade_status demuxer_read_packet(demuxer *input, saccade_error *error) {
    return demuxer_check_read(input, ffmpeg.av_read_frame(input->format, input->packet), error);
}

saccade_status demuxer_check_read(demuxer *input, int code, saccade_error *error) {
    if (code >= 0)
        return SACCADE_OK;
    input->ended = code == AVERROR_EOF || (input->io && input->io->eof_reached);
    input->broke_off = code != AVERROR_EOF;
    if (input->ended)
        return SACCADE_END;
    const bool piped_mp4 = !demuxer_is_url(input) && !input->stream.regular &&
                           strstr(input->format->iformat->name, "mp4");
    return FAIL(error, SACCADE_ERROR_INPUT, "cannot read %s: %s%s", input->name,
                ffmpeg_explain(code).text,
                piped_mp4 ? ". Most MP4 files cannot be read from a pipe: name the file" : "");
}

/* A stop, or the transport's own failure, is the truer cause. */
static saccade_status explain(const demuxer *input, saccade_status status, saccade_error *error) {
    if (input->stream.stopped)
        return SACCADE_END;
    const saccade_error *failure = &input->failure;
    return failure->status == SACCADE_OK ? status
                                         : FAIL(error, failure->status, "%s", failure->message);
}

saccade_status demuxer_read(demuxer *input, saccade_error *error) {
    ffmpeg.av_packet_unref(input->packet);
    return explain(input, input->transport->read(input, error), error);
}

saccade_status demuxer_open(demuxer *input, saccade_error *error) {
    ffmpeg.avformat_close_input(&input->format);
    input->transport->close(input);
    input->ended = input->broke_off = input->stream.stopped = false;
    input->failure.status = SACCADE_OK;
    return explain(input, input->transport->open(input, error), error);
}

saccade_status demuxer_create(byte_stream *stream, const demuxer_transport *transport, size_t size,
                              demuxer **created, saccade_error *error) {
    const char *missing = ffmpeg_load();
    if (missing)
        return advise_pipe(stream, missing, error);
    demuxer *input = calloc(1, size);
    if (!input || !(input->packet = ffmpeg.av_packet_alloc())) {
        free(input);
        return FAIL_MEMORY(error, "a video");
    }
    input->transport = transport;
    input->stream = stream_take(stream);
    source_public_name(input->stream.name, input->name, sizeof input->name);
    *created = input;
    return SACCADE_OK;
}

void demuxer_free(demuxer *input) {
    ffmpeg.avformat_close_input(&input->format);
    input->transport->close(input);
    ffmpeg.av_packet_free(&input->packet);
    stream_close(&input->stream);
    free(input);
}

void demuxer_keep_only_video(demuxer *input) {
    for (unsigned index = 0; index < input->format->nb_streams; index++)
        if ((int)index != input->video_index)
            input->format->streams[index]->discard = AVDISCARD_ALL;
}

bool demuxer_has_video_packet(const demuxer *input) {
    return input->packet->stream_index == input->video_index && input->packet->size;
}

int64_t demuxer_length(const demuxer *input) {
    if (!input->io)
        return -1;
    const int64_t length =
        demuxer_is_url(input) || input->stream.regular ? ffmpeg.avio_size(input->io) : -1;
    return length < 0 && input->ended ? input->io->pos : length;
}

bool demuxer_can_rewind(const demuxer *input) {
    return demuxer_is_url(input) || input->stream.regular;
}

bool demuxer_has_bytes(demuxer *input) {
    return input->io && (input->io->buf_ptr < input->io->buf_end ||
                         stream_available(&input->stream) || stream_top_up(&input->stream));
}

double demuxer_rate(const demuxer *input) {
    if (!input->format)
        return 0;
    AVStream *stream = demuxer_video(input);
    const double fps = av_q2d(ffmpeg.av_guess_frame_rate(input->format, stream, NULL));
    return fps >= 1e-3 && fps < NO_RATE ? fps : 0;
}

bool demuxer_has_timestamps(const demuxer *input) {
    return input->format && !input->bare && !(input->format->iformat->flags & AVFMT_NOTIMESTAMPS);
}

const char *demuxer_tag(const demuxer *input, const char *key) {
    const AVDictionaryEntry *tag = ffmpeg.av_dict_get(input->format->metadata, key, NULL, 0);
    return tag ? tag->value : NULL;
}

/* A video made from a recording keeps its tags, but not its metadata. */
bool demuxer_holds_recording(const demuxer *input) {
    return input->format && demuxer_tag(input, RECORDING_VERSION_TAG) &&
           input->format->nb_streams == 2 &&
           input->format->streams[RECORDING_METADATA]->codecpar->codec_id == AV_CODEC_ID_TEXT;
}

int64_t demuxer_stamp_ns(int64_t stamp, AVRational tick) {
    const int64_t limit_ns = INT64_MAX / 4;
    if (stamp == AV_NOPTS_VALUE ||
        !(fabs((double)stamp * av_q2d(tick) * NS_PER_S) < (double)limit_ns))
        return NO_STAMP;
    return ffmpeg.av_rescale_q(stamp, tick, (AVRational){.num = 1, .den = NS_PER_S});
}
