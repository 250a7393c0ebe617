/* A sum of bytes that the CPU and the GPU can each take, to see whether they read the same. */
#ifndef SACCADE_PLATFORM_CHECKSUM_H
#define SACCADE_PLATFORM_CHECKSUM_H

#include "platform/base/inline.h"

#include <stdint.h>

/* Of every `step`th byte from `first`. Each counts by its place, so moved bytes show too. */
HOST_DEVICE uint32_t checksum_of(const uint8_t *bytes, size_t size, size_t first, size_t step) {
    uint32_t sum = 0;
    for (size_t index = first; index < size; index += step)
        sum += (bytes[index] + 1U) * ((uint32_t)index * 2654435761U | 1);
    return sum;
}

/* Adds the checksum of all the bytes to `sum`. */
C_LINKAGE void checksum_launch(const uint8_t *bytes, size_t size, uint32_t *sum, gpu_stream stream);

#endif
