#include "stages/capture/network/receiver.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/timing/media_clock.h"

enum {
    /* Past this, packets are left to wait in the network, which their arrival clock sees. */
    MOST_WAITING_BYTES = 64 << 20,
    PATIENT_PERIODS = 3
};

static received_packet *waiting_at(packet_receiver *receiver, size_t index) {
    return &receiver->waiting[(receiver->first + index) % RECEIVER_PACKETS];
}

static int64_t media_time_ns(const demuxer *input) {
    if (!demuxer_has_timestamps(input))
        return SACCADE_NOT_MEASURED;
    const AVPacket *packet = input->packet;
    const int64_t stamp_ns = demuxer_stamp_ns(
        packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts, demuxer_video(input)->time_base);
    return stamp_ns == NO_STAMP ? SACCADE_NOT_MEASURED : stamp_ns;
}

static saccade_status read_video_packet(connection *link, frame_sighting *seen,
                                        saccade_error *error) {
    demuxer *input = &link->input;
    const int64_t began_ns = clock_now_ns();
    do
        TRY(demuxer_read(input, error));
    while (input->format && !demuxer_has_video_packet(input));
    const int64_t now_ns = link->rtsp ? rtsp_arrived_ns(link->rtsp) : clock_now_ns();
    *seen =
        (frame_sighting){.now_ns = now_ns,
                         .waited_ns = FFMAX(now_ns - began_ns, 0),
                         .more_waiting = !input->format && splitter_skip_padding(&link->pictures),
                         .media_ns = media_time_ns(input)};
    return SACCADE_OK;
}

static void enqueue(packet_receiver *receiver, frame_sighting seen, frame_sighting before) {
    frame_sighting began =
        connection_waited_for_next(receiver->link) && before.now_ns ? before : seen;
    began.media_ns = seen.media_ns;
    const frame_arrival arrival = arrival_add(&receiver->clock, began, &receiver->events);
    const bool fresh =
        !seen.more_waiting && seen.waited_ns > arrival_period_ns(&receiver->clock) / 2;
    receiver->lost += arrival.lost;
    received_packet *place = waiting_at(receiver, receiver->count++);
    place->history = (packet_history){.arrived_ns = arrival.time_ns, .lost_so_far = receiver->lost};
    place->fresh_ns = fresh ? seen.now_ns : 0;
    ffmpeg.av_packet_move_ref(place->packet, receiver->link->input.packet);
    receiver->bytes += (size_t)place->packet->size;
}

static bool is_full(const packet_receiver *receiver) {
    return receiver->count == RECEIVER_PACKETS || receiver->bytes > MOST_WAITING_BYTES;
}

static void *receive(void *argument) {
    packet_receiver *receiver = argument;
    frame_sighting seen = {0};
    for (bool ended = false; !ended;) {
        const frame_sighting before = seen;
        saccade_error ending = {0};
        ending.status = read_video_packet(receiver->link, &seen, &ending);
        monitor_enter(&receiver->guard);
        while (is_full(receiver) && !receiver->closing)
            monitor_wait(&receiver->guard);
        ended = receiver->ended = ending.status != SACCADE_OK || receiver->closing;
        if (ended)
            receiver->ending = ending;
        else
            enqueue(receiver, seen, before);
        monitor_leave_and_wake(&receiver->guard);
    }
    return NULL;
}

saccade_status receiver_open(packet_receiver *receiver, connection *link, saccade_error *error) {
    receiver->link = link;
    monitor_init(&receiver->guard);
    for (size_t index = 0; index < RECEIVER_PACKETS; index++)
        if (!(receiver->waiting[index].packet = ffmpeg.av_packet_alloc()))
            return FAIL_MEMORY(error, link->input.name);
    return SACCADE_OK;
}

saccade_status receiver_start(packet_receiver *receiver, double fps, saccade_error *error) {
    receiver->clock = (arrival_clock){.stated_period_ns = fps > 0 ? llround(NS_PER_S / fps) : 0,
                                      .counts_gaps = true};
    receiver->closing = receiver->ended = false;
    return thread_start(&receiver->reader, "saccade-receive", receive, receiver, error);
}

void receiver_stop(packet_receiver *receiver) {
    receiver->link->abandoned = true;
    thread_close(&receiver->reader, &receiver->guard, &receiver->closing);
    receiver->link->abandoned = false;
}

void receiver_close(packet_receiver *receiver) {
    receiver_stop(receiver);
    for (size_t index = 0; index < RECEIVER_PACKETS; index++)
        ffmpeg.av_packet_free(&receiver->waiting[index].packet);
    monitor_destroy(&receiver->guard);
}

static void drop_oldest(packet_receiver *receiver) {
    AVPacket *oldest = waiting_at(receiver, 0)->packet;
    receiver->bytes -= (size_t)oldest->size;
    receiver->first = (receiver->first + 1) % RECEIVER_PACKETS;
    receiver->count--;
    ffmpeg.av_packet_unref(oldest);
}

/* Drops all before the newest key frame among the first `count` packets. A cut picture shows only
 * when the next begins, so it always seems late; it stays, to fail for what it is. */
static void skip_to_key(packet_receiver *receiver, size_t count) {
    size_t key = count - 1;
    while (key && !(waiting_at(receiver, key)->packet->flags & AV_PKT_FLAG_KEY))
        key--;
    for (size_t index = 0; !receiver->link->input.format && index < key; index++)
        if (waiting_at(receiver, index)->packet->flags & AV_PKT_FLAG_CORRUPT)
            key = index;
    receiver->skipped += key;
    while (key--)
        drop_oldest(receiver);
}

saccade_status receiver_take(packet_receiver *receiver, int64_t most_lag_ns, AVPacket *packet,
                             packet_history *history, saccade_error *error) {
    monitor_enter(&receiver->guard);
    while (!receiver->count && !receiver->ended)
        monitor_wait(&receiver->guard);
    if (!receiver->count) {
        monitor_leave(&receiver->guard);
        return FAIL(error, receiver->ending.status, "%s", receiver->ending.message);
    }
    const int64_t lag_ns = clock_now_ns() - waiting_at(receiver, 0)->history.arrived_ns;
    if (most_lag_ns && lag_ns > most_lag_ns)
        skip_to_key(receiver, receiver->count);
    received_packet *oldest = waiting_at(receiver, 0);
    *history = oldest->history;
    history->skipped_so_far = receiver->skipped;
    receiver->bytes -= (size_t)oldest->packet->size;
    ffmpeg.av_packet_unref(packet);
    ffmpeg.av_packet_move_ref(packet, oldest->packet);
    drop_oldest(receiver);
    monitor_leave_and_wake(&receiver->guard);
    return SACCADE_OK;
}

static bool has_just_come(packet_receiver *receiver) {
    return receiver->count && clock_now_ns() - waiting_at(receiver, 0)->fresh_ns <
                                  arrival_period_ns(&receiver->clock) / 4;
}

bool receiver_await_stale(packet_receiver *receiver, int64_t limit_ns) {
    monitor_enter(&receiver->guard);
    /* A longer silence is a stall, which belongs to the run. */
    const int64_t patience_ns = PATIENT_PERIODS * arrival_period_ns(&receiver->clock);
    const int64_t until_ns = patience_ns ? FFMIN(limit_ns, clock_now_ns() + patience_ns) : limit_ns;
    while (receiver->count < 2 && !receiver->ended && !has_just_come(receiver) &&
           clock_now_ns() < until_ns)
        monitor_wait_until(&receiver->guard, until_ns);
    const bool stale = receiver->count > 1 && clock_now_ns() < limit_ns;
    if (stale)
        skip_to_key(receiver, receiver->count - 1);
    monitor_leave_and_wake(&receiver->guard);
    return stale;
}

receiver_state receiver_look(packet_receiver *receiver) {
    monitor_enter(&receiver->guard);
    const receiver_state state = {
        .totals = {.lost_so_far = receiver->lost, .skipped_so_far = receiver->skipped},
        .period_ns = arrival_period_ns(&receiver->clock),
        .has_packet = receiver->count,
        .ended = receiver->ended};
    monitor_leave(&receiver->guard);
    return state;
}

void receiver_move_events(packet_receiver *receiver, event_batch *events) {
    monitor_enter(&receiver->guard);
    for (run_event event; event_batch_take(&receiver->events, &event);)
        event_batch_printf(events, event.kind, "%s", event.message);
    monitor_leave(&receiver->guard);
}
