/* The packets of a file, a pipe or a URL: in a container that FFmpeg knows, or pictures one after
 * another over HTTP. */
#ifndef SACCADE_CAPTURE_DEMUXER_H
#define SACCADE_CAPTURE_DEMUXER_H

#include "platform/ffmpeg.h"
#include "stages/capture/container/continuity.h"
#include "stages/capture/picture_splitter.h"
#include "stages/capture/source_kind.h"

#include <stdatomic.h>

/* FFmpeg gives this rate to a file that has only a time base of milliseconds. A bare stream is
 * given it too, in place of the 25 that FFmpeg would make up. */
enum {
    NO_RATE = 1000
};

typedef struct {
    byte_stream stream;      /* has no descriptor if its name is a URL */
    AVIOContext *io;         /* NULL where FFmpeg makes its own, as for RTSP */
    AVFormatContext *format; /* NULL for pictures over HTTP */
    picture_splitter pictures;
    bool endless_pictures;
    bool bare; /* a codec's stream with no container, and so with no timestamps */
    AVPacket *packet;
    int video_index;
    uint8_t head[96]; /* its first bytes, as far as they had come; then zeros */
    continuity transport;
    char name[256]; /* for messages: a URL loses its password */
    int64_t timeout_ns, silent_ns, last_look_ns;
    bool timed_out;
    bool ended, broke_off; /* the second: inside a packet */
    atomic_bool abandoned; /* any thread may set it, to end a URL's read with SACCADE_END */
    saccade_error stream_error;
} demuxer;

static inline bool demuxer_is_url(const demuxer *input) {
    return input->stream.descriptor < 0;
}

/* Takes `stream` over. One with no descriptor stands for the URL that is its name. */
saccade_status demuxer_open(byte_stream *stream, const source_options *options, demuxer **opened,
                            saccade_error *error);

/* Opens the container anew, since a seek need not land on the first frame. `format` changes. */
saccade_status demuxer_reopen(demuxer *input, saccade_error *error);
void demuxer_close(demuxer *input);

/* Replaces `packet`. SACCADE_END also where a file breaks off. */
saccade_status demuxer_read(demuxer *input, saccade_error *error);

/* Sets `video_index`, after reading ahead to learn what a header does not say. */
saccade_status demuxer_find_video(demuxer *input, saccade_error *error);
void demuxer_keep_only_video(demuxer *input);
bool demuxer_has_video_packet(const demuxer *input);

/* A URL with no end in sight. */
bool demuxer_is_live(const demuxer *input);
bool demuxer_can_rewind(const demuxer *input);

/* True if a file or a pipe has bytes that FFmpeg has not used. Never blocks. */
bool demuxer_has_bytes(demuxer *input);

/* Its length in bytes; negative until it is known. */
int64_t demuxer_length(const demuxer *input);

/* The rate that the video states or that its timestamps show; else 0. */
double demuxer_rate(const demuxer *input);
bool demuxer_has_timestamps(const demuxer *input);

/* NULL if the container has no such tag. */
const char *demuxer_tag(const demuxer *input, const char *key);

/* Opens a recording, or a video that can wait. These take `input` over, also if they fail. */
bool demuxer_holds_recording(const demuxer *input);
saccade_status replay_open(demuxer *input, source **opened, saccade_error *error);
saccade_status video_open(demuxer *input, const source_options *options, source **opened,
                          saccade_error *error);

/* For demuxer.c and demuxer_url.c. */
saccade_status demuxer_connect(demuxer *input, saccade_error *error);
saccade_status demuxer_read_picture(demuxer *input, saccade_error *error);
int demuxer_gives_up(void *owner);

/* NO_STAMP for none, and for one of many years, which sums could overflow with. */
int64_t demuxer_stamp_ns(int64_t stamp, AVRational tick);

#endif
