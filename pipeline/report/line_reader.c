#include "pipeline/report/line_reader.h"

#include "platform/error.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 1 << 16,
    MAX_LINE_BYTES = 1 << 26 /* SACCADE_MAX_FACES take about a third of it */
};

saccade_status line_reader_open(line_reader *reader, const char *path, saccade_error *error) {
    if (strcmp(path, "-") == 0) {
        *reader = (line_reader){.name = "standard input", .descriptor = STDIN_FILENO};
        return SACCADE_OK;
    }
    *reader = (line_reader){.name = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    if (reader->descriptor < 0)
        return FAIL(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", path, strerror(errno));
    reader->owns_descriptor = true;
    return SACCADE_OK;
}

void line_reader_close(line_reader *reader) {
    if (reader->owns_descriptor)
        close(reader->descriptor);
    reader->owns_descriptor = false;
    bytes_free(&reader->buffer);
}

/* Drops the lines that were given, and appends one read's bytes. */
static saccade_status read_more(line_reader *reader, saccade_error *error) {
    byte_buffer *buffer = &reader->buffer;
    buffer->size -= reader->next;
    if (reader->next)
        memmove(buffer->data, buffer->data + reader->next, buffer->size);
    reader->next = 0;
    if (buffer->size > MAX_LINE_BYTES)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s is not a frame log: line %" PRIu64 " is longer than 64 MiB", reader->name,
                    reader->line_number + 1);
    if (!bytes_reserve(buffer, buffer->size + CHUNK_BYTES))
        return FAIL_MEMORY(error, reader->name);
    const ssize_t got = read(reader->descriptor, buffer->data + buffer->size, CHUNK_BYTES);
    if (got < 0 && errno != EINTR)
        return FAIL(error, SACCADE_ERROR_INPUT, "cannot read %s: %s", reader->name,
                    strerror(errno));
    reader->at_end = got == 0;
    buffer->size += got > 0 ? (size_t)got : 0;
    buffer->data[buffer->size] = 0;
    return SACCADE_OK;
}

/* Reads until the next line is whole in the buffer, or the input ends. */
static saccade_status find_line(line_reader *reader, text_line *line, saccade_error *error) {
    for (size_t searched = 0;;) {
        const size_t unread = reader->buffer.size - reader->next;
        const char *start = unread ? (const char *)reader->buffer.data + reader->next : "";
        const char *end = memchr(start + searched, '\n', unread - searched);
        *line = (text_line){
            .text = start, .size = end ? (size_t)(end - start) : unread, .has_newline = end};
        if (end || reader->at_end)
            return unread ? SACCADE_OK : SACCADE_END;
        searched = unread;
        TRY(read_more(reader, error));
    }
}

saccade_status line_reader_next(line_reader *reader, text_line *line, saccade_error *error) {
    do {
        TRY(find_line(reader, line, error));
        reader->next += line->size + line->has_newline;
        reader->line_number++;
    } while (strspn(line->text, " \t\r") >= line->size);
    return SACCADE_OK;
}

saccade_status line_reader_preview(line_reader *reader, size_t size, line_reader *preview,
                                   saccade_error *error) {
    text_line first;
    const saccade_status status = find_line(reader, &first, error);
    if (status != SACCADE_OK && status != SACCADE_END)
        return status;
    while (!reader->at_end && reader->buffer.size < size)
        TRY(read_more(reader, error));
    *preview = (line_reader){.name = reader->name, .buffer = reader->buffer, .at_end = true};
    return SACCADE_OK;
}
