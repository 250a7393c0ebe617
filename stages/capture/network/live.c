#include "stages/capture/network/live.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/network/receiver.h"
#include "stages/capture/source_kind.h"
#include "stages/capture/timing/media_clock.h"
#include "stages/capture/video/decoder.h"

#include <poll.h>
#include <stdlib.h>

enum {
    MEASURED_FRAMES = 5
};

static const int64_t FIRST_PAUSE_NS = 250 * NS_PER_MS, LONGEST_PAUSE_NS = 5 * NS_PER_S;
static const int64_t LONGEST_CATCH_UP_NS = 2 * NS_PER_S;

/* A decoder that takes this share of a period on one thread gets more. */
static const double BUSY_SHARE = 0.7;
static const double LOAD_SMOOTHING = 0.125;

typedef struct {
    source base;
    demuxer *input;
    packet_receiver receiver;
    bool is_video; /* else JPEGs, which are handed on as they are */
    video_decoder decoder;
    AVPacket *packet;
    packet_history taken, reported; /* of `packet`, and of the last frame */
    bool awaits_threads;            /* `packet` is held while the decoder drains */
    double load_ns;                 /* CPU time for a packet, smoothed */
    int64_t packet_cpu_ns;          /* for the last */
    int64_t most_lag_ns;
    saccade_error ending;
    int64_t last_stamp_ns, last_arrived_ns, media_ns;
    int64_t connected_ns, broken_since_ns, pause_ns;
} live_url;

static bool needs_threads(live_url *self) {
    const double period_ns = (double)receiver_look(&self->receiver).period_ns;
    return !self->decoder.threaded && !self->decoder.in_hardware && period_ns > 0 &&
           self->load_ns > BUSY_SHARE * period_ns;
}

/* Each thread holds a frame back, so a stream gets them only once one is too few. */
static void feed_decoder(live_url *self, int64_t most_lag_ns) {
    self->load_ns += LOAD_SMOOTHING * ((double)self->packet_cpu_ns - self->load_ns);
    self->packet_cpu_ns = 0;
    self->ending.status =
        receiver_take(&self->receiver, most_lag_ns, self->packet, &self->taken, &self->ending);
    const bool ended = self->ending.status != SACCADE_OK;
    self->awaits_threads = !ended && self->packet->flags & AV_PKT_FLAG_KEY && needs_threads(self);
    decoder_send(&self->decoder, ended || self->awaits_threads ? NULL : self->packet, self->taken);
}

static saccade_status receive_picture(live_url *self, saccade_error *error) {
    const int64_t before_ns = clock_thread_cpu_ns();
    const saccade_status status = decoder_receive(&self->decoder, error);
    self->packet_cpu_ns += clock_thread_cpu_ns() - before_ns;
    if (status != SACCADE_END || !self->awaits_threads)
        return status;
    self->awaits_threads = false;
    TRY(decoder_use_threads(&self->decoder, error));
    event_batch_printf(
        &self->base.events, "notice",
        "one thread is too slow to decode %s, so it gets %d, which each hold a frame back",
        self->input->name, decoder_threads(&self->decoder));
    decoder_send(&self->decoder, self->packet, self->taken);
    return decoder_receive(&self->decoder, error);
}

/* Leaves the receiver with one packet that has just come. What piled up is not part of the run. */
static saccade_status catch_up(live_url *self, saccade_error *error) {
    const int64_t limit_ns = clock_now_ns() + LONGEST_CATCH_UP_NS;
    for (;;) {
        const saccade_status status = self->is_video ? receive_picture(self, error) : SACCADE_AGAIN;
        if (status == SACCADE_OK || status == SACCADE_ERROR_FRAME)
            continue;
        if (status != SACCADE_AGAIN && status != SACCADE_END)
            return status;
        if (status == SACCADE_END || !receiver_await_stale(&self->receiver, limit_ns))
            break;
        if (self->is_video)
            feed_decoder(self, 0);
        else
            receiver_take(&self->receiver, 0, self->packet, &self->taken, NULL);
    }
    self->reported = receiver_look(&self->receiver).totals;
    self->reported.arrived_ns = clock_now_ns();
    return SACCADE_OK;
}

static void live_begin(source *input, int64_t most_lag_ns) {
    live_url *self = (live_url *)input;
    self->most_lag_ns = most_lag_ns;
    self->media_ns = SACCADE_NOT_MEASURED;
    saccade_error failure;
    if (!self->broken_since_ns && catch_up(self, &failure) != SACCADE_OK)
        self->ending = failure;
    if (receiver_look(&self->receiver).ended && !self->input->stream.stopped)
        event_batch_printf(
            &input->events, "unaccounted",
            "%s ended while it was being opened, so none of its frames could be timed",
            self->input->name);
}

static saccade_status start_connection(live_url *self, saccade_error *error) {
    demuxer *input = self->input;
    self->is_video = input->format != NULL;
    if (self->is_video) {
        demuxer_keep_only_video(input);
        TRY(decoder_start(&self->decoder, demuxer_video(input), self->decoder.threaded, error));
    }
    self->ending.status = SACCADE_OK;
    self->last_stamp_ns = NO_STAMP;
    self->connected_ns = clock_now_ns();
    const double fps = demuxer_rate(input);
    return receiver_start(&self->receiver, fps > 0 ? fps : self->base.facts.fps, error);
}

static saccade_status pause_before_retry(live_url *self, saccade_error *error) {
    struct pollfd stop = {.fd = self->base.options.stop_descriptor, .events = POLLIN};
    if (poll(&stop, 1, (int)(self->pause_ns / NS_PER_MS)) > 0)
        return FAIL(error, SACCADE_END, "stopped while waiting for %s", self->input->name);
    self->pause_ns = FFMIN(2 * self->pause_ns, LONGEST_PAUSE_NS);
    return SACCADE_OK;
}

static saccade_status reconnect(live_url *self, saccade_error *error) {
    receiver_stop(&self->receiver);
    /* A server that hangs up at once, time after time, is not pressed. */
    if (!self->pause_ns || self->broken_since_ns - self->connected_ns > LONGEST_PAUSE_NS)
        self->pause_ns = FIRST_PAUSE_NS;
    saccade_status status;
    do {
        decoder_stop(&self->decoder);
        TRY(pause_before_retry(self, error));
        status = demuxer_open(self->input, error);
        if (status == SACCADE_OK)
            status = start_connection(self, error);
    } while (status == SACCADE_ERROR_INPUT);
    TRY(status);
    TRY(catch_up(self, error));
    event_batch_printf(&self->base.events, "outage", "%s is back after %.1f s", self->input->name,
                       (double)(clock_now_ns() - self->broken_since_ns) / NS_PER_S);
    self->broken_since_ns = 0;
    return SACCADE_OK;
}

/* The stream's own clock, wherever it agrees with ours. */
static int64_t next_media_ns(live_url *self, int64_t stamp_ns, int64_t arrived_ns) {
    const int64_t elapsed_ns = arrived_ns - self->last_arrived_ns;
    self->last_arrived_ns = arrived_ns;
    const int64_t step_ns = stamp_ns == NO_STAMP || self->last_stamp_ns == NO_STAMP
                                ? 0
                                : stamp_ns - self->last_stamp_ns;
    const bool usable = step_ns > 0 && step_ns < elapsed_ns + NS_PER_S;
    self->last_stamp_ns = stamp_ns;
    self->media_ns = self->media_ns == SACCADE_NOT_MEASURED
                         ? 0
                         : self->media_ns + (usable ? step_ns : elapsed_ns);
    return self->media_ns;
}

/* Pictures may leave a decoder in another order than their packets came. */
static void place_in_time(live_url *self, packet_history history, int64_t stamp_ns,
                          source_frame *frame) {
    const packet_history before = self->reported;
    self->reported =
        (packet_history){.arrived_ns = FFMAX(history.arrived_ns, before.arrived_ns),
                         .lost_so_far = FFMAX(history.lost_so_far, before.lost_so_far),
                         .skipped_so_far = FFMAX(history.skipped_so_far, before.skipped_so_far)};
    frame->time_ns = frame->arrived_ns = self->reported.arrived_ns;
    frame->lost_before = self->reported.lost_so_far - before.lost_so_far;
    frame->skipped_before = self->reported.skipped_so_far - before.skipped_so_far;
    frame->media_ns = next_media_ns(self, stamp_ns, frame->arrived_ns);
}

/* With --reconnect one frame fails, which lets the caller log the outage before it is over. */
static saccade_status end_connection(live_url *self, source_frame *frame, saccade_error *error) {
    const saccade_status status = self->ending.status;
    const bool mendable =
        status == SACCADE_ERROR_INPUT || (status == SACCADE_END && !self->input->stream.stopped);
    if (status == SACCADE_END)
        error_write(&self->ending, status, "%s hung up", self->input->name);
    if (!mendable || !self->base.options.reconnect)
        return FAIL(error, status, "%s", self->ending.message);
    self->broken_since_ns = clock_now_ns();
    place_in_time(self, (packet_history){.arrived_ns = self->broken_since_ns}, NO_STAMP, frame);
    event_batch_printf(&self->base.events, "outage", "%.300s; connecting again",
                       self->ending.message);
    return FAIL(error, SACCADE_ERROR_FRAME, "%s", self->ending.message);
}

/* One frame fails for each time-out, and the wait goes on: some cameras send one a minute. */
static saccade_status lack_key_frame(live_url *self, source_frame *frame, saccade_error *error) {
    error_write(error, SACCADE_ERROR_FRAME,
                "%s sends video, but no key frame for %.1f s; shorten its key frame interval",
                self->input->name, (double)self->receiver.link->timeout_ns / NS_PER_S);
    event_batch_printf(&self->base.events, "outage", "%s", error->message);
    place_in_time(self, self->taken, NO_STAMP, frame);
    return SACCADE_ERROR_FRAME;
}

static saccade_status read_video(source *input, source_frame *frame, saccade_error *error) {
    live_url *self = (live_url *)input;
    const packet_ledger *ledger = &self->decoder.ledger;
    const int64_t patience_ns = self->receiver.link->timeout_ns, began_ns = clock_now_ns();
    saccade_status status;
    self->decoder.spent_ns = 0;
    while ((status = receive_picture(self, error)) == SACCADE_AGAIN) {
        if (!ledger->gave_picture && clock_now_ns() - began_ns > patience_ns)
            return lack_key_frame(self, frame, error);
        feed_decoder(self, self->most_lag_ns);
    }
    if (status == SACCADE_OK || status == SACCADE_ERROR_FRAME)
        place_in_time(self,
                      ledger->stamp_ns == NO_STAMP && status != SACCADE_OK ? self->taken
                                                                           : ledger->history,
                      ledger->stamp_ns, frame);
    frame->lost_before += ledger->withheld;
    return decoder_fill(&self->decoder, status, frame, error);
}

static saccade_status read_jpeg(source *input, source_frame *frame, saccade_error *error) {
    live_url *self = (live_url *)input;
    self->ending.status = receiver_take(&self->receiver, self->most_lag_ns, self->packet,
                                        &self->taken, &self->ending);
    if (self->ending.status != SACCADE_OK)
        return SACCADE_END;
    place_in_time(self, self->taken, NO_STAMP, frame);
    TRY(connection_set_picture(self->receiver.link, self->packet, frame, error));
    if (!(self->packet->flags & AV_PKT_FLAG_CORRUPT))
        return SACCADE_OK;
    /* Found now, and so on the CPU, the damage is not taken for lateness. */
    const bool gpu_takes_jpeg = frame->gpu_takes_jpeg;
    frame->gpu_takes_jpeg = false;
    const saccade_status status = source_decode(input, frame, error);
    frame->gpu_takes_jpeg = gpu_takes_jpeg;
    return status;
}

static saccade_status live_read(source *input, source_frame *frame, saccade_error *error) {
    live_url *self = (live_url *)input;
    if (self->broken_since_ns)
        TRY(reconnect(self, error));
    const saccade_status status = (self->is_video ? read_video : read_jpeg)(input, frame, error);
    receiver_move_events(&self->receiver, &input->events);
    return status == SACCADE_END ? end_connection(self, frame, error) : status;
}

/* Decoding a video's frame is done by the time that it could be skipped. */
static bool live_has_more(source *input) {
    live_url *self = (live_url *)input;
    return !self->is_video && receiver_look(&self->receiver).has_packet;
}

static void live_close(source *input) {
    live_url *self = (live_url *)input;
    receiver_close(&self->receiver);
    decoder_free(&self->decoder);
    ffmpeg.av_packet_free(&self->packet);
    demuxer_free(self->input);
    free(self);
}

saccade_status live_open(connection *link, const source_options *options, source **opened,
                         saccade_error *error) {
    static const source_kind KIND = {
        .read = live_read, .begin = live_begin, .has_more = live_has_more, .close = live_close};
    demuxer *input = &link->input;
    live_url *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "a live stream");
    const double fps = demuxer_rate(input);
    self->base.kind = &KIND;
    self->base.facts = (source_facts){.kind = "video",
                                      .timestamped = true,
                                      .fps = fps > 0 ? fps : options->fps,
                                      .live = true,
                                      .clock = "arrival",
                                      .clock_trusted = true,
                                      .networked = true};
    self->input = input;
    self->media_ns = SACCADE_NOT_MEASURED;
    *opened = &self->base;
    TRY(receiver_open(&self->receiver, link, error));
    TRY(decoder_init(&self->decoder, &self->base, input->name, options, error));
    self->packet = ffmpeg.av_packet_alloc();
    if (!self->packet)
        return FAIL_MEMORY(error, "a live stream");
    self->base.facts.start_of_frame = connection_waited_for_next(link);
    if (link->lacks_rtsp_client)
        event_batch_printf(&self->base.events, "notice",
                           "GStreamer's rtspsrc is missing or cannot play %s over TCP, so FFmpeg "
                           "does, and an H.264 or HEVC frame waits for the next to begin",
                           input->name);
    TRY(start_connection(self, error));
    if (!self->is_video)
        self->base.facts.decode_cpu_ns = 0;
    else if (options->measures_decoding)
        decoder_measure(&self->decoder, MEASURED_FRAMES, read_video);
    return SACCADE_OK;
}
