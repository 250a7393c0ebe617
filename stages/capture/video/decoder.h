/* Decodes a video into frames: in hardware while that works, else on the CPU, which then takes over
 * with no frame lost. */
#ifndef SACCADE_CAPTURE_DECODER_H
#define SACCADE_CAPTURE_DECODER_H

#include "stages/capture/source_kind.h"
#include "stages/capture/video/codec.h"
#include "stages/capture/video/converter.h"
#include "stages/capture/video/demuxer.h"
#include "stages/capture/video/ledger.h"

/* A picture in CUDA memory that a frame has. The reading thread frees it: that may destroy a codec,
 * which is too slow for the thread that detects. */
typedef struct {
    AVFrame *picture;
    atomic_bool is_lent;
} picture_loan;

typedef struct {
    source *owner;
    const char *name; /* for messages */
    bool wants_hardware, needs_hardware;
    int cores;
    AVCodecParameters *parameters;
    video_codec *codec; /* NULL while it is stopped */
    bool in_hardware, threaded, told_of_cpu;
    packet_ledger ledger;
    AVPacket *packets[LEDGER_RECORDS]; /* kept while the CPU may have to decode them again */
    int64_t fed;                       /* packets that this codec has had */
    bool ended, drained;
    AVFrame *picture;
    video_converter converter;
    picture_loan loans[MOST_LENT_PICTURES];
    int loan_count;
    int64_t spent_ns; /* since the last frame */
} video_decoder;

/* Free it even if this fails, after every frame has released its pixels. */
saccade_status decoder_init(video_decoder *decoder, source *owner, const char *name,
                            const source_options *options, saccade_error *error);
void decoder_free(video_decoder *decoder);

/* For each connection, or play of a file. Nothing of `stream` is used afterwards, so another thread
 * may go on to read it. */
saccade_status decoder_start(video_decoder *decoder, const AVStream *stream, bool threaded,
                             saccade_error *error);
/* The same for a file that plays again. It keeps hardware that holds nothing, which is slow to
 * start. */
saccade_status decoder_restart(video_decoder *decoder, const AVStream *stream, bool threaded,
                               saccade_error *error);
void decoder_stop(video_decoder *decoder);

/* After SACCADE_END, starts again with several threads, each of which holds a picture back. Send a
 * key frame next. */
saccade_status decoder_use_threads(video_decoder *decoder, saccade_error *error);
int decoder_threads(const video_decoder *decoder);

/* Goes on on the CPU, and says why. */
saccade_status decoder_leave_hardware(video_decoder *decoder, const char *why,
                                      saccade_error *error);

/* Call it after SACCADE_AGAIN. It takes the packet's contents. NULL ends the stream. */
void decoder_send(video_decoder *decoder, AVPacket *packet, packet_history history);

/* SACCADE_OK with a picture, SACCADE_ERROR_FRAME for one that cannot be trusted, SACCADE_AGAIN if
 * it needs a packet, or SACCADE_END. The ledger has its times. */
saccade_status decoder_receive(video_decoder *decoder, saccade_error *error);

/* Gives the frame that picture, if `received` is SACCADE_OK, and the time that it took. */
saccade_status decoder_fill(video_decoder *decoder, saccade_status received, source_frame *frame,
                            saccade_error *error);

/* Uses up a few frames, to put their cost into the owner's facts. */
void decoder_measure(video_decoder *decoder, int frames,
                     saccade_status (*read)(source *, source_frame *, saccade_error *));

#endif
