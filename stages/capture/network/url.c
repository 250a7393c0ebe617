/* Decides what a URL is, and reads one that is a picture or a file of them. */
#include "platform/base/error.h"
#include "stages/capture/files/replay_kinds.h"
#include "stages/capture/network/live.h"
#include "stages/capture/video/video.h"

#include <stdlib.h>

typedef struct {
    source base;
    demuxer *input;
} download;

static saccade_status download_read(source *input, source_frame *frame, saccade_error *error) {
    demuxer *packets = ((download *)input)->input;
    TRY(demuxer_read(packets, error));
    return connection_set_picture((connection *)packets, packets->packet, frame, error);
}

static saccade_status download_rewind(source *input, saccade_error *error) {
    demuxer *packets = ((download *)input)->input;
    TRY(demuxer_open(packets, error));
    return packets->format
               ? FAIL(error, SACCADE_ERROR_INPUT, "%s is no longer a picture", packets->name)
               : SACCADE_OK;
}

static void download_close(source *input) {
    demuxer_free(((download *)input)->input);
    free(input);
}

static saccade_status download_open(demuxer *input, source **opened, saccade_error *error) {
    static const source_kind KIND = {
        .read = download_read, .rewind = download_rewind, .close = download_close};
    download *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "a download");
    self->base.kind = &KIND;
    self->base.facts = (source_facts){.kind = "video", .rewindable = true};
    self->input = input;
    *opened = &self->base;
    return SACCADE_OK;
}

saccade_status url_open(const char *url, const source_options *options, source **opened,
                        saccade_error *error) {
    connection *link;
    TRY(connection_create(url, options, &link, error));
    demuxer *input = &link->input;
    saccade_status status = demuxer_open(input, error);
    if (status == SACCADE_OK && connection_is_live(link) && !demuxer_holds_recording(input))
        status = live_open(link, options, opened, error);
    else if (status == SACCADE_OK)
        status = input->format ? video_open(input, options, opened, error)
                               : download_open(input, opened, error);
    if (!*opened)
        demuxer_free(input);
    return status;
}
