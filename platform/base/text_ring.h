/* Keeps the latest texts under serial numbers, so that a reader who comes too late finds none,
 * where a pointer would dangle. Any thread may use it. */
#ifndef SACCADE_PLATFORM_TEXT_RING_H
#define SACCADE_PLATFORM_TEXT_RING_H

#include "platform/base/bytes.h"
#include "platform/os/thread.h"

enum {
    TEXT_RING_SLOTS = 1024
};

typedef struct saccade_text_ring {
    monitor guard;
    uint64_t last_serial;
    byte_buffer slots[TEXT_RING_SLOTS];
} text_ring;

/* NULL if memory ran out. */
text_ring *text_ring_create(void);
void text_ring_free(text_ring *ring);

/* A text that equals the one before shares its serial. */
uint64_t text_ring_add(text_ring *ring, const char *text);

/* Appends the text to `copy`, if it is still kept. */
void text_ring_read(text_ring *ring, uint64_t serial, byte_buffer *copy);

#endif
