/* The packets of a container that FFmpeg knows: from a file, a pipe, or another transport. */
#ifndef SACCADE_CAPTURE_DEMUXER_H
#define SACCADE_CAPTURE_DEMUXER_H

#include "platform/os/ffmpeg.h"
#include "stages/capture/files/byte_stream.h"
#include "stages/capture/video/continuity.h"

typedef struct demuxer demuxer;

typedef struct {
    saccade_status (*open)(demuxer *input, saccade_error *error);
    saccade_status (*read)(demuxer *input, saccade_error *error);
    void (*close)(demuxer *input); /* `format` is closed already */
} demuxer_transport;

/* The first member of a transport's own struct. */
struct demuxer {
    const demuxer_transport *transport;
    byte_stream stream;      /* has no descriptor if its name is a URL */
    AVIOContext *io;         /* NULL for RTSP */
    AVFormatContext *format; /* NULL for pictures over HTTP */
    bool bare;               /* a codec's stream with no container, and so with no timestamps */
    AVPacket *packet;
    int video_index;
    uint8_t head[96]; /* its first bytes, as far as they had come; then zeros */
    continuity framing;
    char name[256];        /* for messages: a URL loses its password */
    bool ended, broke_off; /* the second: inside a packet */
    saccade_error failure; /* of the transport, which FFmpeg's own code would hide */
};

static inline bool demuxer_is_url(const demuxer *input) {
    return input->stream.descriptor < 0;
}

static inline AVStream *demuxer_video(const demuxer *input) {
    return input->format->streams[input->video_index];
}

extern const demuxer_transport FILE_TRANSPORT;

/* Takes `stream` over, and makes `size` bytes that start with a demuxer, which is not yet open. */
saccade_status demuxer_create(byte_stream *stream, const demuxer_transport *transport, size_t size,
                              demuxer **created, saccade_error *error);
void demuxer_free(demuxer *input);

/* Also starts again, since a seek need not land on the first frame. `format` changes. */
saccade_status demuxer_open(demuxer *input, saccade_error *error);

/* Replaces `packet`. SACCADE_END also where a file breaks off. */
saccade_status demuxer_read(demuxer *input, saccade_error *error);

void demuxer_keep_only_video(demuxer *input);
bool demuxer_has_video_packet(const demuxer *input);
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
bool demuxer_holds_recording(const demuxer *input);

/* NO_STAMP for none, and for one of many years, which sums could overflow with. */
int64_t demuxer_stamp_ns(int64_t stamp, AVRational tick);

/* For transports. The first opens `format`, which they have allocated, and returns FFmpeg's code.
 * It frees the settings. The second reads ahead to learn what a header does not say. */
int demuxer_read_header(demuxer *input, const char *url, AVDictionary *settings);
saccade_status demuxer_find_video(demuxer *input, saccade_error *error);
saccade_status demuxer_read_packet(demuxer *input, saccade_error *error);

/* An I/O context's reader, which takes `stream` past `framing`. `owner` is the demuxer. */
int demuxer_read_bytes(void *owner, uint8_t *target, int room);

/* The status for what av_read_frame returned. */
saccade_status demuxer_check_read(demuxer *input, int code, saccade_error *error);

#endif
