#include "stages/capture/container/demuxer.h"

#include "platform/clock.h"
#include "stages/capture/container/advice.h"
#include "stages/capture/replay_kinds.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static const int64_t DEFAULT_TIMEOUT_NS = 10 * NS_PER_S;

static int on_read(void *owner, uint8_t *target, int room) {
    demuxer *input = owner;
    const saccade_status status = stream_need(&input->stream, 1, &input->stream_error);
    if (status != SACCADE_OK)
        return status == SACCADE_END ? AVERROR_EOF : AVERROR(EIO);
    const size_t size = FFMIN(stream_available(&input->stream), (size_t)room);
    memcpy(target, stream_data(&input->stream), size);
    stream_consume(&input->stream, size);
    continuity_add(&input->transport, input->io->pos, target, size);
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

static void begin_wait(demuxer *input) {
    input->silent_ns = 0;
    input->last_look_ns = clock_now_ns();
}

/* Reports what went wrong beneath FFmpeg, which its own code would hide. */
static saccade_status check_transport(const demuxer *input, saccade_error *error) {
    if (input->stream.stopped)
        return SACCADE_END;
    if (input->timed_out)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s sent nothing for %.1f s; --camera-timeout sets the limit", input->name,
                    (double)input->timeout_ns / NS_PER_S);
    if (input->stream_error.status != SACCADE_OK)
        return FAIL(error, input->stream_error.status, "%s", input->stream_error.message);
    return SACCADE_OK;
}

static bool is_http(const char *url) {
    return strncasecmp(url, "http://", 7) == 0 || strncasecmp(url, "https://", 8) == 0;
}

static saccade_status open_io(demuxer *input, saccade_error *error) {
    byte_stream *stream = &input->stream;
    if (demuxer_is_url(input)) {
        const saccade_status status =
            is_http(stream->name) ? demuxer_connect(input, error) : SACCADE_OK;
        TRY(check_transport(input, error));
        return status;
    }
    if (stream->regular)
        stream_need(stream, sizeof input->head, NULL);
    memcpy(input->head, stream_data(stream), FFMIN(stream_available(stream), sizeof input->head));
    input->io = ffmpeg_io_create(input, on_read, stream->regular ? on_seek : NULL, NULL);
    return input->io ? SACCADE_OK : FAIL_MEMORY(error, input->name);
}

static saccade_status open_container(demuxer *input, saccade_error *error) {
    const bool is_url = demuxer_is_url(input);
    input->timed_out = input->ended = input->broke_off = false;
    begin_wait(input);
    TRY(open_io(input, error));
    if (input->pictures.encoding != ENCODING_NONE)
        return SACCADE_OK;
    input->format = ffmpeg.avformat_alloc_context();
    if (!input->format)
        return FAIL_MEMORY(error, input->name);
    input->format->pb = input->io;
    AVDictionary *settings = NULL;
    ffmpeg.av_dict_set_int(&settings, "framerate", NO_RATE, 0);
    if (is_url) {
        input->format->interrupt_callback =
            (AVIOInterruptCB){.callback = demuxer_gives_up, .opaque = input};
        /* UDP loses packets whenever the reader is held up. */
        ffmpeg.av_dict_set(&settings, "rtsp_flags", "prefer_tcp", 0);
        /* The usual five seconds of probing would delay a live stream's start by as much. */
        ffmpeg.av_dict_set_int(&settings, "fpsprobesize", 5, 0);
    } else {
        ffmpeg.av_dict_set(&settings, "format_whitelist", FFMPEG_FILE_FORMATS, 0);
    }
    const int code = ffmpeg.avformat_open_input(&input->format, is_url ? input->stream.name : "",
                                                NULL, &settings);
    /* FFmpeg removes the settings that the format takes. */
    input->bare = !ffmpeg.av_dict_get(settings, "framerate", NULL, 0);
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
    if (demuxer_is_url(input))
        ffmpeg.avio_closep(&input->io);
    else
        ffmpeg_io_free(&input->io);
}

static saccade_status probe_streams(demuxer *input, saccade_error *error) {
    const unsigned count = input->format->nb_streams;
    AVDictionary **limits = calloc(count + 1, sizeof(AVDictionary *));
    if (!limits)
        return FAIL_MEMORY(error, input->name);
    for (unsigned index = 0; index < count; index++)
        ffmpeg.av_dict_set_int(&limits[index], "max_pixels", SACCADE_MAX_PIXELS, 0);
    begin_wait(input);
    /* Its failure does not matter if frames decode all the same. */
    ffmpeg.avformat_find_stream_info(input->format, limits);
    for (unsigned index = 0; index < count; index++)
        ffmpeg.av_dict_free(&limits[index]);
    free(limits);
    return check_transport(input, error);
}

saccade_status demuxer_find_video(demuxer *input, saccade_error *error) {
    if (!input->format)
        return SACCADE_OK;
    TRY(probe_streams(input, error));
    input->video_index =
        ffmpeg.av_find_best_stream(input->format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    return input->video_index < 0
               ? FAIL(error, SACCADE_ERROR_INPUT, "%s holds no video", input->name)
               : SACCADE_OK;
}

saccade_status demuxer_read(demuxer *input, saccade_error *error) {
    ffmpeg.av_packet_unref(input->packet);
    begin_wait(input);
    if (!input->format) {
        const saccade_status status = demuxer_read_picture(input, error);
        TRY(check_transport(input, error));
        return status;
    }
    const int code = ffmpeg.av_read_frame(input->format, input->packet);
    TRY(check_transport(input, error));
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

saccade_status demuxer_reopen(demuxer *input, saccade_error *error) {
    close_container(input);
    if (!demuxer_is_url(input))
        TRY(stream_seek(&input->stream, 0, error));
    return open_container(input, error);
}

void demuxer_close(demuxer *input) {
    close_container(input);
    ffmpeg.av_packet_free(&input->packet);
    stream_close(&input->stream);
    free(input);
}

saccade_status demuxer_open(byte_stream *stream, const source_options *options, demuxer **opened,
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
    saccade_status status =
        input->packet ? open_container(input, error) : FAIL_MEMORY(error, "a video");
    if (status == SACCADE_OK && !demuxer_holds_recording(input))
        status = demuxer_find_video(input, error);
    if (status != SACCADE_OK)
        demuxer_close(input);
    *opened = status == SACCADE_OK ? input : NULL;
    return status;
}

saccade_status container_open(byte_stream *stream, const source_options *options, source **opened,
                              saccade_error *error) {
    demuxer *input;
    TRY(demuxer_open(stream, options, &input, error));
    return demuxer_holds_recording(input) ? replay_open(input, opened, error)
                                          : video_open(input, options, opened, error);
}
