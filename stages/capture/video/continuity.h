/* Follows the framing of MPEG-TS, Ogg, GIF, ASF, MXF and fragmented MP4, to see if bytes are
 * missing. FFmpeg passes over that in silence. */
#ifndef SACCADE_CAPTURE_CONTINUITY_H
#define SACCADE_CAPTURE_CONTINUITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TRANSPORT_STREAMS = 8192,
    MOST_OGG_PAGE_BYTES = 27 + 255 + 255 * 255
};

/* All zeros to start with. */
typedef struct continuity {
    void (*take_unit)(struct continuity *check); /* NULL until the format is known */
    int64_t position;                            /* of the next byte that `unit` needs */
    uint8_t unit[MOST_OGG_PAGE_BYTES];
    size_t size, wanted;
    bool recognised, broken, complete;
    uint8_t counters[TRANSPORT_STREAMS]; /* each stream's last, plus one; 0 before its first */
    uint64_t pages, pages_of_ended_streams;
    int64_t stated_end; /* of the units so far, in a format whose units state their size; else 0 */
    int64_t asf_data_end;
    uint32_t asf_packet_bytes;
    bool asf_packets_are_marked;
} continuity;

/* Whether a file that starts with these eight bytes may be in one of those formats. */
bool continuity_may_follow(const uint8_t *head);

/* Takes bytes as they are read, in any order, and checks those that follow what it has had. */
void continuity_add(continuity *check, int64_t position, const uint8_t *data, size_t size);

static inline bool continuity_has_hole(const continuity *check) {
    return check->recognised && check->broken && !check->complete;
}

/* After the last byte of a file of this length. */
bool continuity_lacks_end(const continuity *check, int64_t length);

#endif
