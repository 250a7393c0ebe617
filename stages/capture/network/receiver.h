/* Takes a live URL's packets as they come, on a thread of its own, so that each has its time of
 * arrival however far decoding lags. */
#ifndef SACCADE_CAPTURE_RECEIVER_H
#define SACCADE_CAPTURE_RECEIVER_H

#include "platform/os/thread.h"
#include "stages/capture/network/connection.h"
#include "stages/capture/timing/arrival.h"
#include "stages/capture/video/ledger.h"

enum {
    RECEIVER_PACKETS = 1024
};

typedef struct {
    AVPacket *packet;
    packet_history history;
    int64_t fresh_ns; /* when it was read, if the reader had to wait for it; else 0 */
} received_packet;

typedef struct {
    connection *link; /* the thread's alone, while it runs */
    thread reader;

    monitor guard; /* of the rest */
    received_packet waiting[RECEIVER_PACKETS];
    size_t first, count, bytes;
    arrival_clock clock;
    event_batch events;
    uint64_t lost, skipped;
    bool closing, ended;
    saccade_error ending;
} packet_receiver;

/* Close it even if this fails. */
saccade_status receiver_open(packet_receiver *receiver, connection *link, saccade_error *error);
void receiver_close(packet_receiver *receiver);

/* Once for each connection. `fps` may be 0. */
saccade_status receiver_start(packet_receiver *receiver, double fps, saccade_error *error);
void receiver_stop(packet_receiver *receiver);

/* Waits for the oldest packet. If that is over `most_lag_ns` old, it skips to the newest key frame
 * first. After the last packet, it returns what ended the connection. */
saccade_status receiver_take(packet_receiver *receiver, int64_t most_lag_ns, AVPacket *packet,
                             packet_history *history, saccade_error *error);

/* True once a packet is waiting that a later one has made stale; it skips as many as it can. False
 * if the only one has just come, if the connection ends or stalls, or at `limit_ns`. */
bool receiver_await_stale(packet_receiver *receiver, int64_t limit_ns);

typedef struct {
    packet_history totals; /* what the next packet will bring, apart from its time */
    int64_t period_ns;
    bool has_packet, ended;
} receiver_state;

receiver_state receiver_look(packet_receiver *receiver);
void receiver_move_events(packet_receiver *receiver, event_batch *events);

#endif
