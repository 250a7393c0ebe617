/* Tells frames that were lost from a camera that slowed down.
 *
 * A gap in sequence numbers is a loss at once. A gap in time alone is how a slower rate begins
 * too, so it counts only when the usual spacing returns, which as a rule is one frame later. */
#ifndef SACCADE_CAPTURE_CADENCE_H
#define SACCADE_CAPTURE_CADENCE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    CADENCE_WINDOW = 16
};

/* Start it with `period_ns` alone, which may be 0 if unknown. */
typedef struct {
    int64_t period_ns;
    bool started;
    uint32_t last_sequence;
    int64_t last_stamp_ns; /* 0 if no frame has had one */
    int64_t frames_since_stamp;
    int64_t spacings_ns[CADENCE_WINDOW];
    uint64_t spacing_count;
    /* Since the spacing was last usual. */
    double periods_behind;
    int64_t suspected;
} cadence;

typedef struct {
    uint64_t lost;
    bool rate_changed; /* `period_ns` has the new one */
} cadence_verdict;

/* `stamp_ns` may be on any clock, or 0 for a frame that has no time. */
cadence_verdict cadence_add(cadence *pace, uint32_t sequence, int64_t stamp_ns);

/* Forgets the last frame, for a stream that starts again. */
void cadence_interrupt(cadence *pace);

#endif
