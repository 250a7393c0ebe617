/* Something that happened beside the frames, such as an outage or a loss in an output. */
#ifndef SACCADE_PLATFORM_EVENT_H
#define SACCADE_PLATFORM_EVENT_H

#include <stdint.h>

enum {
    EVENT_MESSAGE_BYTES = 400
};

typedef struct {
    const char *kind;    /* "outage", "log_gap", "notice", ...; docs/formats.md lists them */
    uint64_t count;      /* how many frames it concerns, or 0 */
    const char *message; /* or NULL; it belongs to whoever gave the event */
} run_event;

#endif
