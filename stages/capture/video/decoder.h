/* Decodes a video's packets, and tells which of its pictures cannot be trusted. */
#ifndef SACCADE_CAPTURE_DECODER_H
#define SACCADE_CAPTURE_DECODER_H

#include "stages/capture/video/converter.h"
#include "stages/capture/video/demuxer.h"

#include <stdatomic.h>

enum {
    /* Far more packets than any codec holds back. */
    DECODER_RECORDS = 256
};

/* What a live stream knows of a packet. It comes out again with that packet's picture. */
typedef struct {
    int64_t arrived_ns;
    uint64_t lost_so_far, skipped_so_far;
} packet_history;

typedef struct {
    int64_t pts;
    int64_t last_key; /* the number of the key frame's packet at or before this one */
    bool key, follows_key, corrupt;
    atomic_int buffers; /* that the codec asked for while it decoded this packet */
    packet_history history;
} packet_record;

/* All zeros is a closed one. */
typedef struct {
    const char *name; /* for messages */
    AVCodecParameters *parameters;
    AVRational tick;
    AVCodecContext *codec;
    bool threaded;
    AVFrame *picture;
    video_converter converter;
    packet_record records[DECODER_RECORDS];
    int64_t sent;
    int refusal; /* FFmpeg's code for the last packet, until it is reported */
    bool sent_key, gave_picture;
    uint64_t undecodable; /* packets that came before the first key frame */
    bool damaged;         /* what pictures are predicted from, until the next key frame */
    int64_t last_key;
    _Atomic int64_t made_up_at; /* the last packet to lack a reference, or 0 */
    int64_t written_off_at;
    int64_t answered; /* packets that gave a picture or an error, or were written off */
    int64_t last_pts, last_dts;
    int pts_faults, dts_faults;
    /* Of what was last received. */
    int64_t stamp_ns; /* or NO_STAMP */
    packet_history history;
    uint64_t withheld; /* frames before it that the codec kept back for lack of a reference */
} video_decoder;

/* Nothing of `input` but its name is used after this, so another thread may go on to read it. */
saccade_status decoder_open(video_decoder *decoder, const demuxer *input, bool threaded,
                            saccade_error *error);

/* Starts again with several threads, each of which holds a picture back. Send a key frame next.
 * After a failure, `codec` is NULL. */
saccade_status decoder_use_threads(video_decoder *decoder, saccade_error *error);

/* Call it after SACCADE_AGAIN. It spoils the packet's timestamps. NULL ends the stream. */
void decoder_send(video_decoder *decoder, AVPacket *packet, packet_history history);

/* SACCADE_OK with a `picture`, SACCADE_ERROR_FRAME for one that is damaged or predicted from one
 * that is, SACCADE_AGAIN if it needs a packet, or SACCADE_END. */
saccade_status decoder_receive(video_decoder *decoder, saccade_error *error);
void decoder_close(video_decoder *decoder);

#endif
