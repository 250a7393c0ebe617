#include "stages/capture/network/connection.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/source_kind.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    RTSP_PORT = 554,
    RTSPS_PORT = 322
};

static const int64_t DEFAULT_TIMEOUT_NS = 10 * NS_PER_S;
/* FFmpeg looks ten times a second. A longer gap was the process being stopped, not silence. */
static const int64_t LONGEST_LOOK_NS = 500 * NS_PER_MS;

static void begin_wait(connection *link) {
    link->silent_ns = 0;
    link->last_look_ns = clock_now_ns();
}

/* Probing takes many packets in one call, and may have to wait for a key frame. */
static bool probe_goes_on(connection *link) {
    const AVFormatContext *format = link->input.format;
    const int before = link->probed_packets;
    for (unsigned index = 0; index < format->nb_streams; index++) {
        AVStream *stream = format->streams[index];
#ifdef AVSTREAM_EVENT_FLAG_NEW_PACKETS
        link->probed_packets += (stream->event_flags & AVSTREAM_EVENT_FLAG_NEW_PACKETS) != 0;
        stream->event_flags = 0;
#else
        link->probed_packets = FFMAX(link->probed_packets, stream->codec_info_nb_frames);
#endif
    }
    return link->probed_packets > before;
}

static int gives_up(void *owner) {
    connection *link = owner;
    demuxer *input = &link->input;
    const int64_t now_ns = clock_now_ns();
    if (link->probe_ends_ns && probe_goes_on(link)) {
        link->silent_ns = 0;
        link->last_look_ns = now_ns;
        /* Between two packets, a read can be ended with no harm to the next. */
        if (now_ns > link->probe_ends_ns)
            return true;
    }
    link->silent_ns += FFMIN(now_ns - link->last_look_ns, LONGEST_LOOK_NS);
    link->last_look_ns = now_ns;
    if (link->silent_ns > link->timeout_ns)
        error_write(&input->failure, SACCADE_ERROR_INPUT,
                    "%s sent nothing for %.1f s; --camera-timeout sets the limit", input->name,
                    (double)link->timeout_ns / NS_PER_S);
    input->stream.stopped = link->abandoned || stop_is_requested(input->stream.stop_descriptor);
    return input->failure.status != SACCADE_OK || input->stream.stopped;
}

static saccade_status check_open(const connection *link, int code, saccade_error *error) {
    if (code >= 0)
        return SACCADE_OK;
    return FAIL(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", link->input.name,
                link->tls.refusal ? link->tls.refusal : ffmpeg_explain(code).text);
}

static bool has_scheme(const connection *link, const char *scheme) {
    const char *url = link->input.stream.name;
    return strncasecmp(url, scheme, strlen(scheme)) == 0 && url[strlen(scheme)] == ':';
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
    TRY(check_open(link, tls_open(&link->tls, &input->io, input->stream.name, AVIO_FLAG_READ, NULL),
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

/* For the URL itself, and for those that a playlist names. */
static int open_nested(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                       AVDictionary **settings) {
    AVDictionary *all = NULL;
    ffmpeg.av_dict_copy(&all, settings ? *settings : NULL, 0);
    /* It keeps a playlist from naming a local file. */
    ffmpeg.av_dict_set(&all, "protocol_whitelist", format->protocol_whitelist, 0);
    const int code = tls_open(&((connection *)format->opaque)->tls, io, url, flags, all);
    ffmpeg.av_dict_free(&all);
    return code;
}

static saccade_status open_by_ffmpeg(connection *link, saccade_error *error) {
    demuxer *input = &link->input;
    AVDictionary *settings = NULL;
    /* UDP loses packets whenever the reader is held up. */
    ffmpeg.av_dict_set(&settings, "rtsp_flags", "prefer_tcp", 0);
    /* RTSP and DASH connect behind open_nested's back, and would check no certificate. */
    if (!tls_trusts_any(&link->tls))
        ffmpeg.av_dict_set(&settings, "protocol_blacklist", "tls", 0);
    const int code = demuxer_read_header(input, input->stream.name, settings);
    if (code == AVERROR(EINVAL) && !tls_trusts_any(&link->tls) &&
        (has_scheme(link, "rtsps") || has_scheme(link, "https")))
        return FAIL(
            error, SACCADE_ERROR_INPUT,
            "cannot open %s: FFmpeg cannot check the certificate of such a stream. RTSPS "
            "needs gstreamer1.0-plugins-good and glib-networking; --source-ca any goes unchecked",
            input->name);
    return check_open(link, code, error);
}

static saccade_status open_rtsp(connection *link, saccade_error *error) {
    demuxer *input = &link->input;
    /* A second try tells a camera that has just booted from one that only GStreamer cannot reach.
     */
    for (int tries = 0; tries < 2; tries++) {
        const rtsp_outcome outcome = rtsp_open(input, link->tls.ca, &link->rtsp, error);
        if (outcome == RTSP_PLAYS || outcome == RTSP_FAILED)
            return outcome == RTSP_PLAYS ? SACCADE_OK : SACCADE_ERROR_INPUT;
        rtsp_close(link->rtsp);
        link->rtsp = NULL;
        if (outcome == RTSP_UNAVAILABLE)
            break;
        /* GStreamer does not say why it could not connect. */
        link->tls.refusal = outcome == RTSP_UNTRUSTED ? TLS_UNTRUSTED : NULL;
        const int port = has_scheme(link, "rtsps") ? RTSPS_PORT : RTSP_PORT;
        TRY(check_open(link,
                       link->tls.refusal
                           ? AVERROR(EIO)
                           : server_knock("tcp", input->stream.name, port, &link->tls.watch),
                       error));
    }
    link->lacks_rtsp_client = true;
    return open_by_ffmpeg(link, error);
}

static int64_t seek_download(void *owner, int64_t position, int whence) {
    demuxer *input = owner;
    if (whence == AVSEEK_SIZE)
        return demuxer_length(input);
    stream_pull_from(&input->stream, pull_bytes, input);
    return ffmpeg.avio_seek(input->io, position, whence);
}

/* A server sends a file that was cut earlier as a whole one. */
static bool needs_framing_checked(const demuxer *input) {
    return demuxer_length(input) > 0 && continuity_may_follow(input->head);
}

static saccade_status open_url(demuxer *input, saccade_error *error) {
    connection *link = (connection *)input;
    link->tls.refusal = NULL;
    link->lacks_rtsp_client = false;
    begin_wait(link);
    if (has_scheme(link, "http") || has_scheme(link, "https"))
        TRY(open_http(link, error));
    if (link->pictures.encoding != ENCODING_NONE)
        return SACCADE_OK;
    AVFormatContext *format = input->format = ffmpeg.avformat_alloc_context();
    if (!format)
        return FAIL_MEMORY(error, input->name);
    if (needs_framing_checked(input) &&
        !(link->checked_io = ffmpeg_io_create(input, demuxer_read_bytes,
                                              input->io->seekable ? seek_download : NULL, NULL)))
        return FAIL_MEMORY(error, input->name);
    format->pb = link->checked_io ? link->checked_io : input->io;
    format->interrupt_callback = link->tls.watch;
    format->opaque = link;
    format->io_open = open_nested;
    /* The usual five seconds of probing would delay a live stream's start by as much. */
    format->fps_probe_size = 5;
    TRY(has_scheme(link, "rtsp") || has_scheme(link, "rtsps") ? open_rtsp(link, error)
                                                              : open_by_ffmpeg(link, error));
    link->probe_ends_ns = clock_now_ns() + link->timeout_ns;
    link->probed_packets = 0;
    begin_wait(link);
    const saccade_status status = demuxer_find_video(input, error);
    link->probe_ends_ns = 0;
    AVIOContext *io = input->format->pb;
    if (io && io->error == AVERROR_EXIT)
        io->error = io->eof_reached = 0;
    return status;
}

/* FFmpeg would pass over a playlist's segments that it could not open. */
static saccade_status read_by_ffmpeg(connection *link, saccade_error *error) {
    const saccade_status status = demuxer_read_packet(&link->input, error);
    return link->tls.refusal ? check_open(link, AVERROR(EIO), error) : status;
}

static saccade_status read_url(demuxer *input, saccade_error *error) {
    connection *link = (connection *)input;
    begin_wait(link);
    if (input->format)
        return link->rtsp ? rtsp_read(link->rtsp, error) : read_by_ffmpeg(link, error);
    size_t size;
    const saccade_status status = splitter_find(&link->pictures, &size, error);
    if (status == SACCADE_ERROR_FRAME)
        size = 0;
    else
        TRY(status);
    if (ffmpeg.av_new_packet(input->packet, (int)size) < 0)
        return FAIL_MEMORY(error, input->name);
    memcpy(input->packet->data, stream_data(&input->stream), size);
    /* Some cameras leave every end mark out. */
    const bool has_end = size >= 2 && memcmp(input->packet->data + size - 2, "\xff\xd9", 2) == 0;
    input->packet->flags =
        AV_PKT_FLAG_KEY | (!size || (!has_end && link->ends_pictures) ? AV_PKT_FLAG_CORRUPT : 0);
    link->ends_pictures |= has_end;
    stream_consume(&input->stream, size);
    return SACCADE_OK;
}

static void close_url(demuxer *input) {
    connection *link = (connection *)input;
    ffmpeg_io_free(&link->checked_io);
    ffmpeg.avio_closep(&input->io);
    rtsp_close(link->rtsp);
    link->rtsp = NULL;
    link->pictures.encoding = ENCODING_NONE;
}

saccade_status connection_create(const char *url, const source_options *options,
                                 connection **created, saccade_error *error) {
    static const demuxer_transport TRANSPORT = {open_url, read_url, close_url};
    if (options->ca && strcmp(options->ca, "any") != 0 && access(options->ca, R_OK) != 0)
        return FAIL(error, SACCADE_ERROR_USAGE, "cannot read --source-ca %s: %s", options->ca,
                    strerror(errno));
    byte_stream stream = {
        .name = url, .descriptor = -1, .stop_descriptor = options->stop_descriptor};
    demuxer *input;
    TRY(demuxer_create(&stream, &TRANSPORT, sizeof(connection), &input, error));
    connection *link = *created = (connection *)input;
    link->tls = (tls_policy){.ca = options->ca, .watch = {.callback = gives_up, .opaque = link}};
    link->timeout_ns = options->timeout_ns > 0 ? options->timeout_ns : DEFAULT_TIMEOUT_NS;
    return SACCADE_OK;
}

bool connection_is_live(const connection *link) {
    const demuxer *input = &link->input;
    return input->format ? input->format->duration <= 0 && demuxer_length(input) < 0
                         : link->endless_pictures;
}

/* FFmpeg cuts bare streams, and RTP with no sound marker bit, by where the next frame starts. */
bool connection_waited_for_next(const connection *link) {
    const AVCodecParserContext *parser =
        link->input.format ? ffmpeg.av_stream_get_parser(demuxer_video(&link->input)) : NULL;
    return parser && !(parser->flags & PARSER_FLAG_COMPLETE_FRAMES) &&
           !(link->rtsp && rtsp_marks_frames(link->rtsp));
}

saccade_status connection_set_picture(const connection *link, const AVPacket *packet,
                                      source_frame *frame, saccade_error *error) {
    if (!packet->size)
        return FAIL(error, SACCADE_ERROR_FRAME, "a part of the stream holds no picture");
    return source_frame_set_encoded(frame, link->pictures.encoding, packet->data,
                                    (size_t)packet->size, error);
}
