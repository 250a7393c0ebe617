/* The one bounded queue: bytes, or pointers as bytes, from any thread to one that takes them in
 * batches. Two buffers swap, so a taker that keeps up touches few of their pages. */
#ifndef SACCADE_PLATFORM_QUEUE_H
#define SACCADE_PLATFORM_QUEUE_H

#include "platform/base/bytes.h"
#include "platform/os/event_fd.h"
#include "platform/os/thread.h"

/* All zeros is a closed one. */
typedef struct {
    event_fd filled; /* signalled by each addition */
    monitor guard;
    size_t limit_bytes;
    byte_buffer waiting, taken;
} bounded_queue;

/* It is full once `limit_bytes` wait. Close it even if this fails. */
saccade_status queue_open(bounded_queue *queue, size_t limit_bytes, saccade_error *error);
void queue_close(bounded_queue *queue);

bool queue_has_room(bounded_queue *queue);

/* Returns once fewer than `size` bytes wait. */
void queue_wait_until_under(bounded_queue *queue, size_t size);

/* Never waits, and takes all of it even when full. False if memory ran out. */
bool queue_add(bounded_queue *queue, const void *data, size_t size);

/* All that waits, which may be nothing. It lasts until the next call. */
const byte_buffer *queue_take_all(bounded_queue *queue);

#endif
