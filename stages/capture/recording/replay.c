#include "stages/capture/recording/replay.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/recording/metadata.h"
#include "stages/capture/source_kind.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Days of frames. A longer jump is damage, and would flood the log with drops. */
    MAX_GAP_FRAMES = 1 << 24
};

typedef struct {
    source base;
    demuxer *input;
    AVPacket *picture; /* waits for its metadata */
    byte_buffer text;
    bool fetched; /* the next frame's outcome is known, and is in the three below */
    saccade_status outcome;
    saccade_error failure;
    frame_metadata metadata;
    uint64_t next_number;
    void *file_names; /* a tree of strings, since a frame's name must last as long as the source */
} replay;

static int compare_names(const void *first, const void *second) {
    return strcmp(first, second);
}

static const char *keep_name(replay *self, const char *name) {
    char *copy = strdup(name);
    char *const *kept = copy ? tsearch(copy, &self->file_names, compare_names) : NULL;
    if (!kept || *kept != copy)
        free(copy);
    return kept ? *kept : NULL; /* NOLINT(clang-analyzer-unix.Malloc): the tree owns it */
}

/* What cannot be read is passed over, and shows as a gap before the next metadata that can. */
static saccade_status read_metadata(replay *self, frame_metadata *metadata, saccade_error *error) {
    AVPacket *packet = self->input->packet;
    /* FFmpeg must hand the bytes over as they are, and not cut them into what it takes for frames.
     */
    self->input->format->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
    ffmpeg.av_packet_unref(self->picture);
    for (;;) {
        const saccade_status status = demuxer_read(self->input, error);
        if (status == SACCADE_END && self->picture->size && !self->input->stream.stopped)
            event_batch_printf(&self->base.events, "unaccounted",
                               "the recording breaks off inside its last frame");
        TRY(status);
        if (packet->stream_index == RECORDING_PICTURES) {
            ffmpeg.av_packet_unref(self->picture);
            ffmpeg.av_packet_move_ref(self->picture, packet);
            continue;
        }
        bytes_clear(&self->text);
        bytes_append(&self->text, packet->data, (size_t)packet->size);
        if (self->text.failed)
            return FAIL_MEMORY(error, "a recording");
        if (metadata_parse((char *)self->text.data, metadata) &&
            metadata->number >= self->next_number &&
            metadata->number - self->next_number <= MAX_GAP_FRAMES)
            return SACCADE_OK;
    }
}

/* The container has the same time, under a checksum, which the text is not. */
static int64_t checked_time_ns(const replay *self, const frame_metadata *metadata) {
    const AVRational tick = self->input->format->streams[RECORDING_METADATA]->time_base;
    const int64_t stamp_ns = demuxer_stamp_ns(self->input->packet->pts, tick);
    const bool stray =
        metadata->size && stamp_ns >= 0 && llabs(metadata->time_ns - stamp_ns) > NS_PER_S;
    return stray ? stamp_ns : metadata->time_ns;
}

static saccade_status fetch(replay *self) {
    if (!self->fetched)
        self->outcome = read_metadata(self, &self->metadata, &self->failure);
    self->fetched = true;
    return self->outcome;
}

static saccade_status fill_frame(replay *self, source_frame *frame, saccade_error *error) {
    const frame_metadata metadata = self->metadata;
    frame->time_ns = checked_time_ns(self, &metadata);
    frame->lost_before = metadata.number - self->next_number;
    self->next_number = metadata.number + 1;
    frame->file = metadata.file ? keep_name(self, metadata.file) : NULL;
    if (!metadata.size)
        return FAIL(error, SACCADE_ERROR_FRAME, "%s", metadata.failure);
    const AVPacket *picture = self->picture;
    if ((size_t)picture->size != metadata.size || picture->pts != self->input->packet->pts)
        return FAIL(error, SACCADE_ERROR_FRAME, "the recording is damaged at this frame");
    if (metadata.encoding != ENCODING_NONE)
        return source_frame_set_encoded(frame, metadata.encoding, picture->data, metadata.size,
                                        error);
    const frame_pixels recorded = metadata_pixels(&metadata, picture->data);
    return pixels_copy(&frame->pixels, &recorded, &frame->memory, recorded.image.stride, error);
}

static saccade_status replay_read(source *input, source_frame *frame, saccade_error *error) {
    replay *self = (replay *)input;
    const saccade_status outcome = fetch(self);
    self->fetched = outcome == SACCADE_END && self->input->stream.regular;
    if (outcome != SACCADE_OK)
        return FAIL(error, outcome, "%s", self->failure.message);
    const saccade_status status = fill_frame(self, frame, error);
    /* A file is read a frame ahead, so that its last whole frame can tell that it breaks off. */
    if (self->input->stream.regular)
        fetch(self);
    return status;
}

static bool replay_has_more(source *input) {
    replay *self = (replay *)input;
    if (self->input->stream.regular)
        return fetch(self) != SACCADE_END;
    return !demuxer_is_url(self->input) && demuxer_has_bytes(self->input);
}

static saccade_status replay_rewind(source *input, saccade_error *error) {
    replay *self = (replay *)input;
    self->next_number = 0;
    self->fetched = false;
    return demuxer_open(self->input, error);
}

static void replay_close(source *input) {
    replay *self = (replay *)input;
    ffmpeg.av_packet_free(&self->picture);
    demuxer_free(self->input);
    bytes_free(&self->text);
    tdestroy(self->file_names, free);
    free(self);
}

static double parse_rate(const char *fraction) {
    if (!fraction || !strchr(fraction, '/'))
        return 0;
    const double frames = (double)strtol(fraction, NULL, 10);
    const double seconds = (double)strtol(strchr(fraction, '/') + 1, NULL, 10);
    return frames > 0 && seconds > 0 ? frames / seconds : 0;
}

saccade_status replay_open(demuxer *input, source **opened, saccade_error *error) {
    static const source_kind KIND = {.read = replay_read,
                                     .has_more = replay_has_more,
                                     .rewind = replay_rewind,
                                     .close = replay_close};
    replay *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "a recording");
    const char *stills = demuxer_tag(input, RECORDING_STILLS_TAG);
    const char *turns = demuxer_tag(input, RECORDING_TURNS_TAG);
    self->base.kind = &KIND;
    self->base.facts =
        (source_facts){.kind = "recording",
                       .timestamped = true,
                       .stills = stills && strcmp(stills, "1") == 0,
                       .quarter_turns = turns ? (int)(strtoul(turns, NULL, 10) % 4) : 0,
                       .rewindable = input->stream.regular,
                       .fps = parse_rate(demuxer_tag(input, RECORDING_FPS_TAG))};
    self->base.stream = demuxer_is_url(input) ? NULL : &input->stream;
    self->input = input;
    *opened = &self->base;
    const char *version = demuxer_tag(input, RECORDING_VERSION_TAG);
    if (strtol(version, NULL, 10) != RECORDING_VERSION)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s is a recording of version %s, and this Saccade reads version %d",
                    input->name, version, RECORDING_VERSION);
    self->picture = ffmpeg.av_packet_alloc();
    return self->picture ? SACCADE_OK : FAIL_MEMORY(error, "a recording");
}
