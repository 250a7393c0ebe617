/* A byte buffer that only grows, so that reusing it allocates nothing. */
#ifndef SACCADE_PLATFORM_BYTES_H
#define SACCADE_PLATFORM_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros is an empty buffer. */
typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed; /* an allocation failed since the last clear: check once, after many appends */
} byte_buffer;

/* Keeps the contents, and leaves room for a terminator past `capacity` bytes. */
bool bytes_reserve(byte_buffer *buffer, size_t capacity);

/* The appends keep a terminator after the contents, so text can be used as a C string. */
void bytes_append(byte_buffer *buffer, const void *data, size_t size);
void bytes_append_text(byte_buffer *buffer, const char *text);
void bytes_printf(byte_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void bytes_clear(byte_buffer *buffer);
void bytes_free(byte_buffer *buffer);

#endif
