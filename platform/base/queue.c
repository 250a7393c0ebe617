#include "platform/base/queue.h"

#include "platform/base/error.h"

saccade_status queue_open(bounded_queue *queue, size_t limit_bytes, saccade_error *error) {
    queue->limit_bytes = limit_bytes;
    monitor_init(&queue->guard);
    /* With room for the addition that fills it. */
    if (!bytes_reserve(&queue->waiting, 2 * limit_bytes) ||
        !bytes_reserve(&queue->taken, 2 * limit_bytes))
        return FAIL_MEMORY(error, "a queue");
    return event_fd_open(&queue->filled, error);
}

void queue_close(bounded_queue *queue) {
    if (!queue->limit_bytes)
        return;
    event_fd_close(&queue->filled);
    monitor_destroy(&queue->guard);
    bytes_free(&queue->waiting);
    bytes_free(&queue->taken);
    queue->limit_bytes = 0;
}

bool queue_has_room(bounded_queue *queue) {
    monitor_enter(&queue->guard);
    const bool has_room = queue->waiting.size < queue->limit_bytes;
    monitor_leave(&queue->guard);
    return has_room;
}

void queue_wait_until_under(bounded_queue *queue, size_t size) {
    monitor_enter(&queue->guard);
    while (queue->waiting.size >= size)
        monitor_wait(&queue->guard);
    monitor_leave(&queue->guard);
}

bool queue_add(bounded_queue *queue, const void *data, size_t size) {
    monitor_enter(&queue->guard);
    bytes_append(&queue->waiting, data, size);
    const bool added = !queue->waiting.failed;
    monitor_leave(&queue->guard);
    event_fd_signal(&queue->filled);
    return added;
}

const byte_buffer *queue_take_all(bounded_queue *queue) {
    bytes_clear(&queue->taken);
    monitor_enter(&queue->guard);
    const byte_buffer emptied = queue->taken;
    queue->taken = queue->waiting;
    queue->waiting = emptied;
    monitor_leave_and_wake(&queue->guard);
    return &queue->taken;
}
