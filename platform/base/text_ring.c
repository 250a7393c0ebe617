#include "platform/base/text_ring.h"

#include <stdlib.h>
#include <string.h>

text_ring *text_ring_create(void) {
    text_ring *ring = calloc(1, sizeof *ring);
    if (ring)
        monitor_init(&ring->guard);
    return ring;
}

void text_ring_free(text_ring *ring) {
    if (!ring)
        return;
    for (int index = 0; index < TEXT_RING_SLOTS; index++)
        bytes_free(&ring->slots[index]);
    monitor_destroy(&ring->guard);
    free(ring);
}

uint64_t text_ring_add(text_ring *ring, const char *text) {
    monitor_enter(&ring->guard);
    const byte_buffer *last = &ring->slots[ring->last_serial % TEXT_RING_SLOTS];
    if (!last->size || strcmp((const char *)last->data, text) != 0) {
        byte_buffer *slot = &ring->slots[++ring->last_serial % TEXT_RING_SLOTS];
        bytes_clear(slot);
        bytes_append_text(slot, text);
    }
    const uint64_t serial = ring->last_serial;
    monitor_leave(&ring->guard);
    return serial;
}

void text_ring_read(text_ring *ring, uint64_t serial, byte_buffer *copy) {
    monitor_enter(&ring->guard);
    const byte_buffer *slot = &ring->slots[serial % TEXT_RING_SLOTS];
    if (ring->last_serial - serial < TEXT_RING_SLOTS && slot->size)
        bytes_append(copy, slot->data, slot->size);
    monitor_leave(&ring->guard);
}
