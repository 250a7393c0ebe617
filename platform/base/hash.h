/* FNV-1a. Two runs find each other's locks by it, so it must be the same in every build. */
#ifndef SACCADE_PLATFORM_HASH_H
#define SACCADE_PLATFORM_HASH_H

#include <stdint.h>

static inline uint64_t text_hash(const char *text) {
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * UINT64_C(1099511628211);
    return hash;
}

#endif
