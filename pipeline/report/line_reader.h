/* Reads a file or standard input a line at a time, so that its length does not matter. */
#ifndef SACCADE_REPORT_LINE_READER_H
#define SACCADE_REPORT_LINE_READER_H

#include "platform/bytes.h"

#include <saccade/types.h>

typedef struct {
    const char *name; /* for messages */
    int descriptor;
    bool owns_descriptor, at_end;
    uint64_t line_number;
    byte_buffer buffer;
    size_t next; /* where the next line starts in the buffer */
} line_reader;

typedef struct {
    const char *text; /* lasts until the next call; a newline or a terminator follows it */
    size_t size;
    bool has_newline;
} text_line;

/* "-" is standard input. Close the reader even if this fails. */
saccade_status line_reader_open(line_reader *reader, const char *path, saccade_error *error);
void line_reader_close(line_reader *reader);

/* Passes over blank lines. SACCADE_END after the last. */
saccade_status line_reader_next(line_reader *reader, text_line *line, saccade_error *error);

/* Before the first line: gives a reader of the first lines, about `size` bytes of them, which
 * `reader` will still give too. It borrows the buffer, so do not close it. */
saccade_status line_reader_preview(line_reader *reader, size_t size, line_reader *preview,
                                   saccade_error *error);

#endif
