/* Whether MPEG-TS packets are missing. FFmpeg sees it too, but its parsers drop the flag. */
#ifndef SACCADE_CAPTURE_CONTINUITY_H
#define SACCADE_CAPTURE_CONTINUITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TRANSPORT_PACKET_BYTES = 188,
    TRANSPORT_STREAMS = 8192
};

/* All zeros to start with. */
typedef struct {
    int64_t position; /* of the first byte that is not yet checked */
    uint8_t header[4];
    uint8_t counters[TRANSPORT_STREAMS]; /* each stream's last, plus one; 0 before its first */
    bool started, broken;
} continuity;

/* Takes bytes as they are read, in any order, and checks those that follow what it has had. */
void continuity_add(continuity *check, int64_t position, const uint8_t *data, size_t size);

#endif
