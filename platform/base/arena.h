/* Lays arrays out in one allocation. Run a layout once with no memory to learn its size. */
#ifndef SACCADE_PLATFORM_ARENA_H
#define SACCADE_PLATFORM_ARENA_H

#include "platform/image/image.h"

enum {
    ARENA_ALIGNMENT = 256
};

typedef struct {
    uint8_t *base; /* NULL while measuring */
    size_t used;
} arena;

static inline void *arena_take(arena *memory, size_t size) {
    void *taken = memory->base ? memory->base + memory->used : NULL;
    memory->used += round_up_size(size, ARENA_ALIGNMENT);
    return taken;
}

static inline plane arena_take_plane(arena *memory, int width, int height) {
    const size_t stride = round_up_size((size_t)width, 32);
    const plane taken = {(uint8_t *)arena_take(memory, stride * (size_t)height), width, height,
                         stride};
    return taken;
}

#endif
