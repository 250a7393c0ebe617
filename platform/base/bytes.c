#include "platform/base/bytes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool bytes_reserve(byte_buffer *buffer, size_t capacity) {
    if (buffer->data && capacity <= buffer->capacity)
        return true;
    const size_t roomy = buffer->capacity + buffer->capacity / 2 + 64;
    if (capacity < roomy)
        capacity = roomy;
    uint8_t *data = capacity < SIZE_MAX / 2 ? realloc(buffer->data, capacity + 1) : NULL;
    if (!data) {
        buffer->failed = true;
        return false;
    }
    data[buffer->size] = 0;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void bytes_append(byte_buffer *buffer, const void *data, size_t size) {
    if (!bytes_reserve(buffer, buffer->size + size))
        return;
    if (size)
        memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    buffer->data[buffer->size] = 0;
}

void bytes_append_text(byte_buffer *buffer, const char *text) {
    bytes_append(buffer, text, strlen(text));
}

void bytes_printf(byte_buffer *buffer, const char *format, ...) {
    size_t room = 64;
    while (bytes_reserve(buffer, buffer->size + room)) {
        room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        const int length =
            vsnprintf((char *)buffer->data + buffer->size, room + 1, format, arguments);
        va_end(arguments);
        if (length < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)length <= room) {
            buffer->size += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

void bytes_clear(byte_buffer *buffer) {
    buffer->size = 0;
    buffer->failed = false;
    if (buffer->data)
        buffer->data[0] = 0;
}

void bytes_free(byte_buffer *buffer) {
    free(buffer->data);
    *buffer = (byte_buffer){0};
}
