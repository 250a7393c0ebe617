#include "stages/capture/container/demuxer.h"

#include "platform/clock.h"
#include "stages/capture/container/advice.h"
#include "stages/capture/container/metadata.h"
#include "stages/capture/replay_kinds.h"

#include <stdio.h>
#include <stdlib.h>

static const int64_t DEFAULT_TIMEOUT_NS = 10 * NS_PER_S;

/* Playlists and scripts are left out: a file must not make the program open others. */
static const char FILE_FORMATS[] = "nut,mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,ivf,mxf,h264,hevc,"
                                   "m4v,mpegvideo,obu,gif,bmp_pipe,tiff_pipe,webp_pipe";

static int on_read(void *owner, uint8_t *target, int room) {
    demuxer *input = owner;
    const saccade_status status = stream_need(&input->stream, 1, &input->stream_error);
    if (status != SACCADE_OK)
        return status == SACCADE_END ? AVERROR_EOF : AVERROR(EIO);
    const size_t size = FFMIN(stream_available(&input->stream), (size_t)room);
    memcpy(target, stream_data(&input->stream), size);
    stream_consume(&input->stream, size);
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

static int on_wait(void *owner) {
    demuxer *input = owner;
    input->timed_out = clock_now_ns() - input->waiting_since_ns > input->timeout_ns;
    input->stream.stopped = stop_is_requested(input->stream.stop_descriptor);
    return input->timed_out || input->stream.stopped;
}

/* Reports what went wrong beneath FFmpeg, which its own code would hide. */
static saccade_status check_transport(const demuxer *input, saccade_error *error) {
    if (input->stream.stopped)
        return SACCADE_END;
    if (input->timed_out)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s sent nothing for %.1f s", input->name,
                    (double)input->timeout_ns / NS_PER_S);
    if (input->stream_error.status != SACCADE_OK)
        return FAIL(error, input->stream_error.status, "%s", input->stream_error.message);
    return SACCADE_OK;
}

static saccade_status open_container(demuxer *input, saccade_error *error) {
    const bool is_url = demuxer_is_url(input);
    if (!is_url)
        input->io = ffmpeg_io_create(input, on_read, input->stream.regular ? on_seek : NULL, NULL);
    input->format = ffmpeg.avformat_alloc_context();
    if (!input->format || (!is_url && !input->io))
        return FAIL_MEMORY(error, input->name);
    input->format->pb = input->io;
    AVDictionary *settings = NULL;
    if (is_url) {
        input->format->interrupt_callback = (AVIOInterruptCB){on_wait, input};
        /* UDP loses packets whenever the reader is held up. */
        ffmpeg.av_dict_set(&settings, "rtsp_flags", "prefer_tcp", 0);
        /* The usual five seconds of probing would start a live stream that far behind. */
        ffmpeg.av_dict_set_int(&settings, "fpsprobesize", 5, 0);
    } else {
        ffmpeg.av_dict_set(&settings, "format_whitelist", FILE_FORMATS, 0);
    }
    input->waiting_since_ns = clock_now_ns();
    const int code = ffmpeg.avformat_open_input(&input->format, is_url ? input->stream.name : "",
                                                NULL, &settings);
    ffmpeg.av_dict_free(&settings);
    if (code >= 0)
        return SACCADE_OK;
    TRY(check_transport(input, error));
    if (is_url)
        return FAIL(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", input->name,
                    ffmpeg_explain(code).text);
    return FAIL(error, SACCADE_ERROR_INPUT,
                "%s is not a picture, MJPEG, Y4M, a recording or a video, or its header is cut or "
                "damaged (%s). Raw frames need --size and --format",
                input->name, ffmpeg_explain(code).text);
}

static void close_container(demuxer *input) {
    ffmpeg.avformat_close_input(&input->format);
    ffmpeg_io_free(&input->io);
}

saccade_status demuxer_probe_streams(demuxer *input, saccade_error *error) {
    const unsigned count = input->format->nb_streams;
    AVDictionary **limits = calloc(count + 1, sizeof(AVDictionary *));
    if (!limits)
        return FAIL_MEMORY(error, input->name);
    for (unsigned index = 0; index < count; index++)
        ffmpeg.av_dict_set_int(&limits[index], "max_pixels", SACCADE_MAX_PIXELS, 0);
    input->waiting_since_ns = clock_now_ns();
    /* Its failure does not matter if frames decode all the same. */
    ffmpeg.avformat_find_stream_info(input->format, limits);
    for (unsigned index = 0; index < count; index++)
        ffmpeg.av_dict_free(&limits[index]);
    free(limits);
    return check_transport(input, error);
}

saccade_status demuxer_read(demuxer *input, saccade_error *error) {
    ffmpeg.av_packet_unref(input->packet);
    input->waiting_since_ns = clock_now_ns();
    const int code = ffmpeg.av_read_frame(input->format, input->packet);
    TRY(check_transport(input, error));
    if (code >= 0)
        return SACCADE_OK;
    if (code == AVERROR_EOF || (input->io && input->io->eof_reached))
        return SACCADE_END;
    const bool piped_mp4 =
        input->io && !input->stream.regular && strstr(input->format->iformat->name, "mp4");
    return FAIL(error, SACCADE_ERROR_INPUT, "cannot read %s: %s%s", input->name,
                ffmpeg_explain(code).text,
                piped_mp4 ? ". Most MP4 files cannot be read from a pipe: name the file" : "");
}

saccade_status demuxer_rewind(demuxer *input, saccade_error *error) {
    close_container(input);
    if (!demuxer_is_url(input))
        TRY(stream_seek(&input->stream, 0, error));
    return open_container(input, error);
}

const char *demuxer_tag(const demuxer *input, const char *key) {
    const AVDictionaryEntry *tag = ffmpeg.av_dict_get(input->format->metadata, key, NULL, 0);
    return tag ? tag->value : NULL;
}

void demuxer_close(demuxer *input) {
    close_container(input);
    ffmpeg.av_packet_free(&input->packet);
    stream_close(&input->stream);
    free(input);
}

/* A video made from a recording keeps its tags, but not its metadata. */
static bool is_recording(const demuxer *input) {
    return demuxer_tag(input, RECORDING_VERSION_TAG) && input->format->nb_streams == 2 &&
           input->format->streams[RECORDING_METADATA]->codecpar->codec_id == AV_CODEC_ID_TEXT;
}

saccade_status container_open(byte_stream *stream, const source_options *options, source **opened,
                              saccade_error *error) {
    const char *missing = ffmpeg_load();
    if (missing)
        return advise_pipe(stream, missing, error);
    demuxer *input = calloc(1, sizeof *input);
    if (!input)
        return FAIL_MEMORY(error, "a video");
    input->stream = stream_take(stream);
    input->timeout_ns = options->timeout_ns > 0 ? options->timeout_ns : DEFAULT_TIMEOUT_NS;
    source_public_name(input->stream.name, input->name, sizeof input->name);
    input->packet = ffmpeg.av_packet_alloc();
    const saccade_status status =
        input->packet ? open_container(input, error) : FAIL_MEMORY(error, "a video");
    if (status != SACCADE_OK) {
        demuxer_close(input);
        return status;
    }
    return is_recording(input) ? replay_open(input, opened, error)
                               : video_open(input, opened, error);
}
