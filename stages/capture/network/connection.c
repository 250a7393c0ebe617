#include "stages/capture/network/connection.h"

#include "platform/clock.h"
#include "platform/error.h"
#include "stages/capture/source_kind.h"

#include <string.h>
#include <strings.h>

static const int64_t DEFAULT_TIMEOUT_NS = 10 * NS_PER_S;
/* FFmpeg looks ten times a second. A longer gap was the process being stopped, not silence. */
static const int64_t LONGEST_LOOK_NS = 500 * NS_PER_MS;

static void begin_wait(connection *link) {
    link->silent_ns = 0;
    link->last_look_ns = clock_now_ns();
}

static int gives_up(void *owner) {
    connection *link = owner;
    demuxer *input = &link->input;
    const int64_t now_ns = clock_now_ns();
    link->silent_ns += FFMIN(now_ns - link->last_look_ns, LONGEST_LOOK_NS);
    link->last_look_ns = now_ns;
    if (link->silent_ns > link->timeout_ns)
        error_write(&input->failure, SACCADE_ERROR_INPUT,
                    "%s sent nothing for %.1f s; --camera-timeout sets the limit", input->name,
                    (double)link->timeout_ns / NS_PER_S);
    input->stream.stopped = link->abandoned || stop_is_requested(input->stream.stop_descriptor);
    return input->failure.status != SACCADE_OK || input->stream.stopped;
}

static saccade_status check_open(const demuxer *input, int code, saccade_error *error) {
    return code >= 0 ? SACCADE_OK
                     : FAIL(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", input->name,
                            ffmpeg_explain(code).text);
}

static saccade_status pull_bytes(void *owner, uint8_t *target, size_t room, size_t *got,
                                 saccade_error *error) {
    demuxer *input = owner;
    const int size = ffmpeg.avio_read_partial(input->io, target, (int)FFMIN(room, INT32_MAX));
    if (size > 0) {
        *got += (size_t)size;
        return SACCADE_OK;
    }
    /* FFmpeg takes the end of a body that states no length for an error. */
    if (size == 0 || size == AVERROR_EOF || demuxer_length(input) < 0)
        return SACCADE_END;
    return FAIL(error, SACCADE_ERROR_INPUT, "cannot read %s: %s", input->name,
                ffmpeg_explain(size).text);
}

static bool has_media_type(const demuxer *input, const char *start) {
    uint8_t *type = NULL;
    ffmpeg.av_opt_get(input->io, "mime_type", AV_OPT_SEARCH_CHILDREN, &type);
    const bool matches = type && strncasecmp((const char *)type, start, strlen(start)) == 0;
    ffmpeg.av_freep(&type);
    return matches;
}

/* Pictures are split here: FFmpeg's own multipart reader wants every boundary and header in order,
 * and hands on a cut JPEG as a whole one. */
static saccade_status open_http(connection *link, saccade_error *error) {
    demuxer *input = &link->input;
    const AVIOInterruptCB watch = {.callback = gives_up, .opaque = link};
    TRY(check_open(input,
                   ffmpeg.avio_open2(&input->io, input->stream.name, AVIO_FLAG_READ, &watch, NULL),
                   error));
    /* One read stays within FFmpeg's buffer, so going back needs no help from the server. */
    const int size = ffmpeg.avio_read_partial(input->io, input->head, sizeof input->head);
    if (size <= 0 || ffmpeg.avio_seek(input->io, 0, SEEK_SET) < 0)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s answers with no content", input->name);
    const bool multipart =
        has_media_type(input, "multipart/") || starts_as_multipart(input->head, (size_t)size);
    link->pictures = (picture_splitter){
        .stream = &input->stream,
        .encoding = multipart ? ENCODING_JPEG : picture_encoding(input->head, (size_t)size)};
    link->endless_pictures =
        multipart || (demuxer_length(input) < 0 && !has_media_type(input, "image/"));
    stream_pull_from(&input->stream, pull_bytes, input);
    return SACCADE_OK;
}

static saccade_status open_url(demuxer *input, saccade_error *error) {
    connection *link = (connection *)input;
    const char *url = input->stream.name;
    begin_wait(link);
    if (strncasecmp(url, "http://", 7) == 0 || strncasecmp(url, "https://", 8) == 0)
        TRY(open_http(link, error));
    if (link->pictures.encoding != ENCODING_NONE)
        return SACCADE_OK;
    if (!(input->format = ffmpeg.avformat_alloc_context()))
        return FAIL_MEMORY(error, input->name);
    input->format->pb = input->io;
    input->format->interrupt_callback = (AVIOInterruptCB){.callback = gives_up, .opaque = link};
    /* The usual five seconds of probing would delay a live stream's start by as much. */
    input->format->fps_probe_size = 5;
    AVDictionary *settings = NULL;
    /* UDP loses packets whenever the reader is held up. */
    ffmpeg.av_dict_set(&settings, "rtsp_flags", "prefer_tcp", 0);
    TRY(check_open(input, demuxer_read_header(input, url, settings), error));
    begin_wait(link);
    return demuxer_find_video(input, error);
}

static saccade_status read_url(demuxer *input, saccade_error *error) {
    connection *link = (connection *)input;
    begin_wait(link);
    if (input->format)
        return demuxer_read_packet(input, error);
    size_t size;
    const saccade_status status = splitter_find(&link->pictures, &size, error);
    if (status == SACCADE_ERROR_FRAME)
        size = 0;
    else
        TRY(status);
    if (ffmpeg.av_new_packet(input->packet, (int)size) < 0)
        return FAIL_MEMORY(error, input->name);
    memcpy(input->packet->data, stream_data(&input->stream), size);
    stream_consume(&input->stream, size);
    input->packet->flags = AV_PKT_FLAG_KEY;
    return SACCADE_OK;
}

static void close_url(demuxer *input) {
    ffmpeg.avio_closep(&input->io);
}

saccade_status connection_create(const char *url, const source_options *options,
                                 connection **created, saccade_error *error) {
    static const demuxer_transport TRANSPORT = {open_url, read_url, close_url};
    byte_stream stream = {
        .name = url, .descriptor = -1, .stop_descriptor = options->stop_descriptor};
    demuxer *input;
    TRY(demuxer_create(&stream, &TRANSPORT, sizeof(connection), &input, error));
    connection *link = *created = (connection *)input;
    link->timeout_ns = options->timeout_ns > 0 ? options->timeout_ns : DEFAULT_TIMEOUT_NS;
    return SACCADE_OK;
}

bool connection_is_live(const connection *link) {
    const demuxer *input = &link->input;
    return input->format ? input->format->duration <= 0 && demuxer_length(input) < 0
                         : link->endless_pictures;
}

saccade_status connection_set_picture(const connection *link, const AVPacket *packet,
                                      source_frame *frame, saccade_error *error) {
    if (!packet->size)
        return FAIL(error, SACCADE_ERROR_FRAME, "a part of the stream holds no picture");
    return source_frame_set_encoded(frame, link->pictures.encoding, packet->data,
                                    (size_t)packet->size, error);
}
