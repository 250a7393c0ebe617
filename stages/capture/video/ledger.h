/* What was sent to a codec and what came back, to tell which pictures cannot be trusted. Each
 * packet goes with its number in place of its timestamp, which leads back to its record. */
#ifndef SACCADE_CAPTURE_LEDGER_H
#define SACCADE_CAPTURE_LEDGER_H

#include "platform/os/ffmpeg.h"

#include <stdatomic.h>
#include <stdbool.h>

enum {
    /* Far more packets than any codec holds back. */
    LEDGER_RECORDS = 256
};

/* What a live stream knows of a packet. It comes out again with that packet's picture. */
typedef struct {
    int64_t arrived_ns;
    uint64_t lost_so_far, skipped_so_far;
} packet_history;

typedef struct {
    int64_t pts;
    int64_t last_key; /* the number of the key frame's packet at or before this one */
    bool key, follows_key, corrupt, answered;
    atomic_int buffers; /* that the codec asked for while it decoded this packet */
    packet_history history;
} packet_record;

typedef struct {
    AVRational tick;
    bool starts_anywhere; /* its codec gives a picture only once that is whole, as H.264's does */
    packet_record records[LEDGER_RECORDS];
    int64_t sent;
    bool sent_key, gave_picture;
    uint64_t undecodable; /* packets that came before the first key frame */
    bool damaged;         /* what pictures are predicted from, until the next key frame */
    int64_t last_key;
    _Atomic int64_t made_up_at; /* the last packet to lack a reference, or 0 */
    int64_t written_off_at;
    int64_t answered;       /* packets that gave a picture or an error, or were written off */
    int64_t repeated_until; /* those before this number went to an earlier codec too */
    int64_t last_pts, last_dts;
    int pts_faults, dts_faults;
    /* Of what was last received. */
    int64_t stamp_ns; /* or NO_STAMP */
    packet_history history;
    uint64_t withheld; /* frames before it that the codec kept back for lack of a reference */
} packet_ledger;

void ledger_begin(packet_ledger *ledger, const AVStream *stream);

/* Replaces the packet's `pts`. */
void ledger_add(packet_ledger *ledger, AVPacket *packet, packet_history history);
void ledger_count_buffer(packet_ledger *ledger, int64_t number);

/* These judge a picture, the codec's error for a packet, and the end. SACCADE_ERROR_FRAME for a
 * frame that is damaged or predicted from one that is; SACCADE_AGAIN if there is nothing to tell.
 */
saccade_status ledger_judge(packet_ledger *ledger, const AVFrame *picture, saccade_error *error);
saccade_status ledger_judge_error(packet_ledger *ledger, int64_t number, int code,
                                  saccade_error *error);
saccade_status ledger_judge_end(packet_ledger *ledger, saccade_error *error);

/* Packets that the codec still owes an answer. */
int64_t ledger_pending(const packet_ledger *ledger);

/* The packet from which another codec must start to give them. What it repeats is passed over. */
int64_t ledger_go_back(packet_ledger *ledger);

#endif
