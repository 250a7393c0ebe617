/* Buffers that the host and the GPU share. Only memory_cuda.c knows the managed-memory rules. */
#ifndef SACCADE_PLATFORM_MEMORY_H
#define SACCADE_PLATFORM_MEMORY_H

#include <saccade/types.h>
#include <stdbool.h>

typedef struct shared_buffer shared_buffer;

/* How one kind of memory is obtained. */
typedef struct {
    saccade_status (*allocate)(shared_buffer *buffer, size_t size, saccade_error *error);
    void (*release)(shared_buffer *buffer);
    /* Lets the GPU read the caller's own pages, such as a driver's, until the buffer is freed. */
    saccade_status (*adopt)(shared_buffer *buffer, void *host, size_t size, saccade_error *error);
    /* True if the GPU sees in the first `size` bytes what the CPU sees. */
    bool (*agrees)(const shared_buffer *buffer, size_t size);
} memory_kind;

/* All zeros is an empty buffer of ordinary host memory. */
struct shared_buffer {
    const memory_kind *kind;
    uint8_t *host;
    uint8_t *gpu; /* the address that kernels use */
    size_t capacity;
    bool adopted;
};

/* Makes `host` hold at least `size` bytes, from a page boundary.
 * Growing loses the contents; it never shrinks. */
saccade_status shared_buffer_reserve(shared_buffer *buffer, size_t size, saccade_error *error);

/* Makes an empty buffer a view of pages that stay the caller's. Not every board allows it. */
saccade_status shared_buffer_adopt(shared_buffer *buffer, void *host, size_t size,
                                   saccade_error *error);

/* Checks that the GPU sees what a device wrote there. True if there is no GPU. */
bool shared_buffer_agrees(const shared_buffer *buffer, size_t size);

/* Leaves an empty buffer of the same kind. */
void shared_buffer_free(shared_buffer *buffer);

#endif
