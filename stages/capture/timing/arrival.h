/* When the frames of a live pipe or URL came, and how many never did.
 *
 * Bytes carry no time of arrival. A frame that had to be waited for came just now. One that was
 * there already came a step after the last, so a backlog shows however little of it the kernel
 * holds. It reads no clock. */
#ifndef SACCADE_CAPTURE_ARRIVAL_H
#define SACCADE_CAPTURE_ARRIVAL_H

#include "platform/base/event.h"

#include "stages/capture/timing/cadence.h"
#include <saccade/types.h>

enum {
    ARRIVAL_WINDOW = 9
};

/* Set the first two, and leave the rest as zeros. */
typedef struct {
    int64_t stated_period_ns; /* or 0 */
    bool counts_gaps;         /* a gap in the timestamps means lost frames, not a variable rate */
    bool started;
    int64_t time_ns, media_ns, seen_ns; /* of the last frame */
    bool was_fresh;
    int64_t spacings_ns[ARRIVAL_WINDOW];
    uint64_t spacing_count;
    bool doubted; /* a frame came late, and a burst may yet make up for it */
    bool stalled; /* so late that, with no burst, frames were lost */
    int blind_frames;
    bool announced_slow;
    cadence stamps;
} arrival_clock;

typedef struct {
    int64_t now_ns;    /* when its read ended */
    int64_t waited_ns; /* the part of that read spent waiting for bytes */
    bool more_waiting;
    int64_t media_ns; /* its own timestamp, from any origin; or SACCADE_NOT_MEASURED */
} frame_sighting;

typedef struct {
    int64_t time_ns;
    uint64_t lost; /* before it */
} frame_arrival;

frame_arrival arrival_add(arrival_clock *clock, frame_sighting seen, event_batch *events);

/* The stated period, unless the frames contradict it; 0 while none is known. */
int64_t arrival_period_ns(const arrival_clock *clock);

#endif
