#include "stages/capture/video/video.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/files/replay_kinds.h"
#include "stages/capture/recording/replay.h"
#include "stages/capture/timing/media_clock.h"
#include "stages/capture/video/decoder.h"
#include "stages/capture/video/truncation.h"

#include <stdlib.h>

enum {
    USUAL_FPS = 30,
    MEASURED_FRAMES = 10,
    MOST_PIXELS_FOR_ONE_THREAD = 1920 * 1088
};

/* A longer step is a splice or damage, and would stall a paced replay. Broadcast formats are
 * spliced as a matter of course. */
static const int64_t LONGEST_STEP_NS = 3600 * NS_PER_S, LONGEST_BROADCAST_STEP_NS = 10 * NS_PER_S;

typedef struct {
    source base;
    demuxer *input;
    video_decoder decoder;
    truncation_check file;
    media_clock clock;
    bool fetched; /* the next frame's outcome is known, and is in the two below */
    saccade_status outcome;
    saccade_error failure;
    bool gave_frame, counted_missing; /* since it last began */
} video;

static double rate_of(const video *self) {
    return self->base.facts.fps > 0 ? self->base.facts.fps : USUAL_FPS;
}

/* Threads hold frames back, which a pipe's reader would wait for. */
static bool wants_threads(const demuxer *input) {
    const AVCodecParameters *facts = demuxer_video(input)->codecpar;
    return demuxer_can_rewind(input) &&
           (int64_t)facts->width * facts->height > MOST_PIXELS_FOR_ONE_THREAD;
}

static saccade_status start_decoding(video *self, bool threaded, saccade_error *error) {
    demuxer *input = self->input;
    TRY(decoder_restart(&self->decoder, demuxer_video(input), threaded, error));
    self->file = truncation_begin(input);
    if (!self->file.back_to_back)
        demuxer_keep_only_video(input);
    const bool broadcast = input->format->iformat->flags & AVFMT_TS_DISCONT;
    self->clock =
        (media_clock){.period_ns = llround(NS_PER_S / rate_of(self)),
                      .longest_step_ns = broadcast ? LONGEST_BROADCAST_STEP_NS : LONGEST_STEP_NS};
    self->fetched = self->gave_frame = self->counted_missing = false;
    return SACCADE_OK;
}

static saccade_status decode_next(video *self, saccade_error *error) {
    saccade_status status;
    while ((status = decoder_receive(&self->decoder, error)) == SACCADE_AGAIN) {
        status = demuxer_read(self->input, error);
        if (status != SACCADE_OK && (status != SACCADE_END || self->input->stream.stopped))
            return status;
        AVPacket *packet = status == SACCADE_OK ? self->input->packet : NULL;
        if (packet)
            truncation_add(&self->file, packet);
        if (self->decoder.in_hardware && truncation_explains_gap(&self->file))
            TRY(decoder_leave_hardware(&self->decoder,
                                       "it is damaged, which the hardware would hide", error));
        if (!packet || demuxer_has_video_packet(self->input))
            decoder_send(&self->decoder, packet, (packet_history){0});
    }
    return status;
}

static saccade_status fetch(video *self) {
    if (!self->fetched)
        self->outcome = decode_next(self, &self->failure);
    self->fetched = true;
    return self->outcome;
}

static bool is_frame(saccade_status status) {
    return status == SACCADE_OK || status == SACCADE_ERROR_FRAME;
}

/* It may fetch the next frame, so the decoder's picture must have been used. */
static void place_in_time(video *self, source_frame *frame) {
    media_clock *clock = &self->clock;
    const int64_t stamp_ns = self->decoder.ledger.stamp_ns, period_ns = clock->period_ns;
    frame->lost_before = self->decoder.ledger.withheld;
    /* A pipe may be joined between key frames, but a file that starts there has lost some. */
    if (!self->gave_frame && demuxer_can_rewind(self->input))
        frame->lost_before = self->decoder.ledger.undecodable;
    self->gave_frame = true;
    if (!self->base.facts.timestamped)
        return;
    const bool looks_ahead = media_clock_doubts(clock, stamp_ns) && !self->base.options.live_pipe;
    const int64_t next_ns =
        looks_ahead && is_frame(fetch(self)) ? self->decoder.ledger.stamp_ns : NO_STAMP;
    if (!clock->frames)
        clock->time_ns = (int64_t)frame->lost_before * period_ns;
    frame->time_ns = media_clock_add(clock, stamp_ns, next_ns);
    if (clock->step_ns > period_ns * 3 / 2 && truncation_explains_gap(&self->file))
        frame->lost_before = (uint64_t)((clock->step_ns - period_ns / 2) / period_ns);
}

static uint64_t count_missing(const video *self) {
    return self->counted_missing || self->input->stream.stopped
               ? 0
               : truncation_count_missing(&self->file, rate_of(self));
}

/* The last of the frames that never came fails, and the others are lost before it. */
static saccade_status end_video(video *self, source_frame *frame, saccade_error *error) {
    const uint64_t missing = count_missing(self);
    self->counted_missing = true;
    if (!missing || !self->gave_frame)
        return SACCADE_END;
    frame->lost_before = missing - 1;
    /* They are all due at once, so that a replay does not wait for frames that are not there. */
    if (self->base.facts.timestamped)
        frame->time_ns = media_clock_add(&self->clock, NO_STAMP, NO_STAMP);
    return FAIL(error, SACCADE_ERROR_FRAME,
                "the video is cut short or damaged, and lacks about %llu of its frames",
                (unsigned long long)missing);
}

static saccade_status video_read(source *input, source_frame *frame, saccade_error *error) {
    video *self = (video *)input;
    saccade_status status = fetch(self);
    if (status == SACCADE_END)
        return end_video(self, frame, error);
    self->fetched = false;
    if (status != SACCADE_OK)
        error_write(error, status, "%s", self->failure.message);
    status = decoder_fill(&self->decoder, status, frame, error);
    if (status == SACCADE_ERROR_FRAME)
        truncation_note_damage(&self->file);
    if (is_frame(status))
        place_in_time(self, frame);
    return status;
}

static bool video_has_more(source *input) {
    video *self = (video *)input;
    if (!self->input->stream.regular)
        return !demuxer_is_url(self->input) && demuxer_has_bytes(self->input);
    /* Only near the end is it worth decoding ahead, in time that the frame in hand would pay for.
     */
    return (!self->fetched && demuxer_length(self->input) - self->input->io->pos > 0) ||
           fetch(self) != SACCADE_END;
}

static saccade_status video_rewind(source *input, saccade_error *error) {
    video *self = (video *)input;
    TRY(demuxer_open(self->input, error));
    return start_decoding(self, wants_threads(self->input), error);
}

static void video_close(source *input) {
    video *self = (video *)input;
    decoder_free(&self->decoder);
    demuxer_free(self->input);
    free(self);
}

saccade_status video_open(demuxer *input, const source_options *options, source **opened,
                          saccade_error *error) {
    static const source_kind KIND = {.read = video_read,
                                     .has_more = video_has_more,
                                     .rewind = video_rewind,
                                     .close = video_close};
    if (demuxer_holds_recording(input))
        return replay_open(input, opened, error);
    video *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "a video");
    const double fps = demuxer_rate(input);
    self->base.kind = &KIND;
    self->base.stream = demuxer_is_url(input) ? NULL : &input->stream;
    self->base.facts =
        (source_facts){.kind = "video",
                       .timestamped = demuxer_has_timestamps(input),
                       .rewindable = demuxer_can_rewind(input),
                       .fps = fps > 0 ? fps : options->fps,
                       .frame_count = (uint64_t)FFMAX(demuxer_video(input)->nb_frames, 0)};
    self->input = input;
    *opened = &self->base;
    TRY(decoder_init(&self->decoder, &self->base, input->name, options, error));
    const bool measures = options->measures_decoding && demuxer_can_rewind(input);
    TRY(start_decoding(self, !measures && wants_threads(input), error));
    if (!measures)
        return SACCADE_OK;
    decoder_measure(&self->decoder, MEASURED_FRAMES, video_read);
    return video_rewind(&self->base, error);
}

saccade_status container_open(byte_stream *stream, const source_options *options, source **opened,
                              saccade_error *error) {
    demuxer *input;
    TRY(demuxer_create(stream, &FILE_TRANSPORT, sizeof *input, &input, error));
    saccade_status status = demuxer_open(input, error);
    if (status == SACCADE_OK)
        status = video_open(input, options, opened, error);
    if (!*opened)
        demuxer_free(input);
    return status;
}
