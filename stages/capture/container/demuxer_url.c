/* What only a URL needs: a time-out, and pictures over HTTP. FFmpeg's own multipart reader wants
 * every boundary and header in order, and hands on a cut JPEG as a whole one. */
#include "platform/clock.h"
#include "platform/error.h"
#include "stages/capture/container/demuxer.h"

#include <string.h>
#include <strings.h>

/* FFmpeg looks ten times a second. A longer gap was the process being stopped, not silence. */
static const int64_t LONGEST_LOOK_NS = 500 * NS_PER_MS;

int demuxer_gives_up(void *owner) {
    demuxer *input = owner;
    const int64_t now_ns = clock_now_ns();
    input->silent_ns += FFMIN(now_ns - input->last_look_ns, LONGEST_LOOK_NS);
    input->last_look_ns = now_ns;
    input->timed_out = input->silent_ns > input->timeout_ns;
    input->stream.stopped = input->abandoned || stop_is_requested(input->stream.stop_descriptor);
    return input->timed_out || input->stream.stopped;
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

saccade_status demuxer_connect(demuxer *input, saccade_error *error) {
    const AVIOInterruptCB watch = {.callback = demuxer_gives_up, .opaque = input};
    const int code =
        ffmpeg.avio_open2(&input->io, input->stream.name, AVIO_FLAG_READ, &watch, NULL);
    if (code < 0)
        return FAIL(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", input->name,
                    ffmpeg_explain(code).text);
    /* One read stays within FFmpeg's buffer, so going back needs no help from the server. */
    const int size = ffmpeg.avio_read_partial(input->io, input->head, sizeof input->head);
    if (size <= 0 || ffmpeg.avio_seek(input->io, 0, SEEK_SET) < 0)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s answers with no content", input->name);
    const bool multipart =
        has_media_type(input, "multipart/") || starts_as_multipart(input->head, (size_t)size);
    input->pictures = (picture_splitter){
        .stream = &input->stream,
        .encoding = multipart ? ENCODING_JPEG : picture_encoding(input->head, (size_t)size)};
    input->endless_pictures =
        multipart || (demuxer_length(input) < 0 && !has_media_type(input, "image/"));
    stream_pull_from(&input->stream, pull_bytes, input);
    return SACCADE_OK;
}

saccade_status demuxer_read_picture(demuxer *input, saccade_error *error) {
    size_t size;
    const saccade_status status = splitter_find(&input->pictures, &size, error);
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
