/* A descriptor that becomes readable when a run is to stop. It may be -1, for never. */
#ifndef SACCADE_PLATFORM_STOP_H
#define SACCADE_PLATFORM_STOP_H

#include "platform/os/clock.h"

#include <poll.h>
#include <stdbool.h>

/* False if the stop came first. */
static inline bool pause_unless_stopped(int stop_descriptor, int64_t pause_ns) {
    struct pollfd stop = {.fd = stop_descriptor, .events = POLLIN};
    return poll(&stop, 1, (int)(pause_ns / NS_PER_MS)) <= 0;
}

static inline bool stop_is_requested(int stop_descriptor) {
    return !pause_unless_stopped(stop_descriptor, 0);
}

#endif
