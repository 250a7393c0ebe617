/* A file or a pipe, read with look-ahead. It never waits for a byte that was not asked for. */
#ifndef SACCADE_CAPTURE_BYTE_STREAM_H
#define SACCADE_CAPTURE_BYTE_STREAM_H

#include "platform/base/bytes.h"

#include <saccade/types.h>

/* Waits for at least one byte, and adds their count to `got`. */
typedef saccade_status (*byte_puller)(void *owner, uint8_t *target, size_t room, size_t *got,
                                      saccade_error *error);

typedef struct {
    const char *name; /* for messages; outlives the stream */
    int descriptor;
    int stop_descriptor;
    bool regular;   /* a file, which can seek and never blocks */
    bool stopped;   /* the last SACCADE_END came from the stop descriptor */
    int64_t origin; /* where a file was when opened: standard input may start anywhere */
    int64_t length; /* of a file, from `origin` */
    byte_buffer buffer;
    size_t used;       /* bytes at the buffer's start that were consumed */
    int64_t waited_ns; /* for bytes to come, in all */
    byte_puller pull;  /* stands in for the descriptor; or NULL */
    void *owner;
} byte_stream;

/* `path` may be "-". */
saccade_status stream_open(byte_stream *stream, const char *path, int stop_descriptor,
                           saccade_error *error);

/* Empties a stream that has no descriptor, and gives it bytes from elsewhere. */
void stream_pull_from(byte_stream *stream, byte_puller pull, void *owner);

/* The bytes read ahead. They move with each call that reads. */
static inline const uint8_t *stream_data(const byte_stream *stream) {
    return stream->buffer.data + stream->used;
}

static inline size_t stream_available(const byte_stream *stream) {
    return stream->buffer.size - stream->used;
}

static inline void stream_consume(byte_stream *stream, size_t size) {
    stream->used += size;
}

/* Reads ahead until `size` bytes are available. SACCADE_END if the input ends or is stopped. */
saccade_status stream_need(byte_stream *stream, size_t size, saccade_error *error);

/* Consumes `size` bytes into `target`. After SACCADE_END, `got` says how many there were. */
saccade_status stream_read(byte_stream *stream, uint8_t *target, size_t size, size_t *got,
                           saccade_error *error);

/* Reads ahead once, if that cannot block. True if it got anything. */
bool stream_top_up(byte_stream *stream);

/* For regular files. Positions count from `origin`. */
int64_t stream_position(const byte_stream *stream);
saccade_status stream_seek(byte_stream *stream, int64_t position, saccade_error *error);

/* Hands the stream over, and leaves a closed one. */
byte_stream stream_take(byte_stream *stream);
void stream_close(byte_stream *stream);

#endif
