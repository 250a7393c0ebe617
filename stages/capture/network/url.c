/* Decides what a URL is, and reads one that is a picture or a file of them. */
#include "stages/capture/network/url.h"

#include "platform/error.h"
#include "stages/capture/replay_kinds.h"

#include <stdlib.h>

typedef struct {
    source base;
    demuxer *input;
} download;

saccade_status url_set_picture(const demuxer *input, const AVPacket *packet, source_frame *frame,
                               saccade_error *error) {
    if (!packet->size)
        return FAIL(error, SACCADE_ERROR_FRAME, "a part of the stream holds no picture");
    return source_frame_set_encoded(frame, input->pictures.encoding, packet->data,
                                    (size_t)packet->size, error);
}

static saccade_status download_read(source *input, source_frame *frame, saccade_error *error) {
    demuxer *packets = ((download *)input)->input;
    TRY(demuxer_read(packets, error));
    return url_set_picture(packets, packets->packet, frame, error);
}

static saccade_status download_rewind(source *input, saccade_error *error) {
    demuxer *packets = ((download *)input)->input;
    TRY(demuxer_reopen(packets, error));
    return packets->format
               ? FAIL(error, SACCADE_ERROR_INPUT, "%s is no longer a picture", packets->name)
               : SACCADE_OK;
}

static void download_close(source *input) {
    demuxer_close(((download *)input)->input);
    free(input);
}

static saccade_status download_open(demuxer *input, source **opened, saccade_error *error) {
    static const source_kind KIND = {
        .read = download_read, .rewind = download_rewind, .close = download_close};
    download *self = calloc(1, sizeof *self);
    if (!self) {
        demuxer_close(input);
        return FAIL_MEMORY(error, "a download");
    }
    self->base.kind = &KIND;
    self->base.facts = (source_facts){.kind = "video", .rewindable = true};
    self->input = input;
    *opened = &self->base;
    return SACCADE_OK;
}

saccade_status url_open(const char *url, const source_options *options, source **opened,
                        saccade_error *error) {
    byte_stream stream = {
        .name = url, .descriptor = -1, .stop_descriptor = options->stop_descriptor};
    demuxer *input;
    TRY(demuxer_open(&stream, options, &input, error));
    if (demuxer_holds_recording(input))
        return replay_open(input, opened, error);
    if (demuxer_is_live(input))
        return live_open(input, options, opened, error);
    return input->format ? video_open(input, options, opened, error)
                         : download_open(input, opened, error);
}
