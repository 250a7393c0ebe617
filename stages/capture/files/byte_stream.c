#include "stages/capture/files/byte_stream.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_AHEAD_BYTES = 65536,
    PIPE_BYTES = 1 << 20
};

static saccade_status read_failure(const byte_stream *stream, saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_INPUT, "cannot read %s: %s", stream->name, strerror(errno));
}

saccade_status stream_open(byte_stream *stream, const char *path, int stop_descriptor,
                           saccade_error *error) {
    const bool standard = strcmp(path, "-") == 0;
    *stream = (byte_stream){.name = standard ? "standard input" : path,
                            .stop_descriptor = stop_descriptor};
    /* Without O_NONBLOCK, opening a named pipe waits for its writer and cannot be stopped. */
    stream->descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat facts;
    if (stream->descriptor < 0 || fstat(stream->descriptor, &facts) != 0)
        return FAIL(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", stream->name,
                    strerror(errno));
    if (isatty(stream->descriptor))
        return FAIL(error, SACCADE_ERROR_INPUT, "%s is a terminal: pipe frames into it",
                    stream->name);
    stream->regular = S_ISREG(facts.st_mode);
    if (stream->regular) {
        stream->origin = lseek(stream->descriptor, 0, SEEK_CUR);
        stream->length = facts.st_size - stream->origin;
    } else if (S_ISFIFO(facts.st_mode)) {
        /* The usual 64 kB would wake both ends dozens of times a frame. It may be refused. */
        fcntl(stream->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    }
    return bytes_reserve(&stream->buffer, READ_AHEAD_BYTES) ? SACCADE_OK
                                                            : FAIL_MEMORY(error, stream->name);
}

void stream_pull_from(byte_stream *stream, byte_puller pull, void *owner) {
    stream->pull = pull;
    stream->owner = owner;
    stream->buffer.size = stream->used = 0;
}

/* Waits for at least one byte. */
static saccade_status read_some(byte_stream *stream, uint8_t *target, size_t room, size_t *got,
                                saccade_error *error) {
    if (stream->pull)
        return stream->pull(stream->owner, target, room, got, error);
    for (;;) {
        struct pollfd waits[] = {{.fd = stream->descriptor, .events = POLLIN},
                                 {.fd = stream->stop_descriptor, .events = POLLIN}};
        const int64_t began_ns = clock_now_ns();
        const int ready = poll(waits, 2, -1);
        stream->waited_ns += clock_now_ns() - began_ns;
        if (ready < 0) {
            if (errno == EINTR)
                continue;
            return read_failure(stream, error);
        }
        stream->stopped = waits[1].revents != 0;
        const ssize_t size = stream->stopped ? 0 : read(stream->descriptor, target, room);
        if (size >= 0) {
            *got += (size_t)size;
            return size ? SACCADE_OK : SACCADE_END;
        }
        if (errno != EINTR && errno != EAGAIN)
            return read_failure(stream, error);
    }
}

static saccade_status read_ahead(byte_stream *stream, saccade_error *error) {
    byte_buffer *buffer = &stream->buffer;
    if (stream->used) {
        memmove(buffer->data, stream_data(stream), stream_available(stream));
        buffer->size -= stream->used;
        stream->used = 0;
    }
    /* It grows with the bytes that come, not with what a header claims. */
    if (!bytes_reserve(buffer, buffer->size + READ_AHEAD_BYTES))
        return FAIL_MEMORY(error, stream->name);
    return read_some(stream, buffer->data + buffer->size, READ_AHEAD_BYTES, &buffer->size, error);
}

saccade_status stream_need(byte_stream *stream, size_t size, saccade_error *error) {
    while (stream_available(stream) < size)
        TRY(read_ahead(stream, error));
    return SACCADE_OK;
}

saccade_status stream_read(byte_stream *stream, uint8_t *target, size_t size, size_t *got,
                           saccade_error *error) {
    *got = stream_available(stream) < size ? stream_available(stream) : size;
    memcpy(target, stream_data(stream), *got);
    stream_consume(stream, *got);
    while (*got < size)
        TRY(read_some(stream, target + *got, size - *got, got, error));
    return SACCADE_OK;
}

bool stream_top_up(byte_stream *stream) {
    return poll(&(struct pollfd){.fd = stream->descriptor, .events = POLLIN}, 1, 0) > 0 &&
           read_ahead(stream, NULL) == SACCADE_OK;
}

int64_t stream_position(const byte_stream *stream) {
    return lseek(stream->descriptor, 0, SEEK_CUR) - stream->origin -
           (int64_t)stream_available(stream);
}

saccade_status stream_seek(byte_stream *stream, int64_t position, saccade_error *error) {
    if (lseek(stream->descriptor, stream->origin + position, SEEK_SET) < 0)
        return read_failure(stream, error);
    stream->buffer.size = stream->used = 0;
    return SACCADE_OK;
}

byte_stream stream_take(byte_stream *stream) {
    const byte_stream taken = *stream;
    stream->descriptor = -1;
    stream->buffer = (byte_buffer){0};
    stream->used = 0;
    return taken;
}

void stream_close(byte_stream *stream) {
    byte_stream taken = stream_take(stream);
    if (taken.descriptor >= 0)
        close(taken.descriptor);
    bytes_free(&taken.buffer);
}
