#include "platform/gpu/memory.h"

#include "platform/base/error.h"
#include "platform/base/inline.h"

#include <stdlib.h>
#include <unistd.h>

static saccade_status host_allocate(shared_buffer *buffer, size_t size, saccade_error *error) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    buffer->host = aligned_alloc(page, round_up_size(size, page));
    if (!buffer->host)
        return FAIL(error, SACCADE_ERROR_SYSTEM, "out of memory for a buffer of %zu bytes", size);
    return SACCADE_OK;
}

static void host_release(shared_buffer *buffer) {
    if (!buffer->adopted)
        free(buffer->host);
}

static const memory_kind *kind_of(const shared_buffer *buffer) {
    static const memory_kind host = {.allocate = host_allocate, .release = host_release};
    return buffer->kind ? buffer->kind : &host;
}

saccade_status shared_buffer_reserve(shared_buffer *buffer, size_t size, saccade_error *error) {
    if (size <= buffer->capacity)
        return SACCADE_OK;
    shared_buffer_free(buffer);
    const saccade_status status = kind_of(buffer)->allocate(buffer, size, error);
    if (status == SACCADE_OK)
        buffer->capacity = size;
    else
        shared_buffer_free(buffer);
    return status;
}

saccade_status shared_buffer_adopt(shared_buffer *buffer, void *host, size_t size,
                                   saccade_error *error) {
    if (kind_of(buffer)->adopt)
        TRY(kind_of(buffer)->adopt(buffer, host, size, error));
    buffer->host = host;
    buffer->capacity = size;
    buffer->adopted = true;
    return SACCADE_OK;
}

bool shared_buffer_agrees(const shared_buffer *buffer, size_t size) {
    return !kind_of(buffer)->agrees || kind_of(buffer)->agrees(buffer, size);
}

void shared_buffer_free(shared_buffer *buffer) {
    kind_of(buffer)->release(buffer);
    *buffer = (shared_buffer){.kind = buffer->kind};
}
