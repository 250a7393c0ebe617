#include "stages/capture/timing/cadence.h"

#include <math.h>

/* How far three quarters of the window must be from the period for it to change. */
#define RATE_CHANGE_RATIO 1.12
/* How far from one period a usual spacing may be. */
#define USUAL_SPREAD 0.25
/* No driver loses more at once, and a garbled number must not flood the log. */
#define MOST_LOST 100000

/* Frames since the last, by sequence number. Some drivers never count, and some start again. */
static int64_t sequence_step(const cadence *pace, uint32_t sequence, int64_t elapsed_ns) {
    const uint32_t step = sequence - pace->last_sequence;
    if (step == 0 || step > MOST_LOST)
        return 1;
    /* No camera runs at many times its rate. */
    if (elapsed_ns > 0 && pace->period_ns && step / 8 > elapsed_ns / pace->period_ns + 1)
        return 1;
    return step;
}

static bool follow_rate(cadence *pace, int64_t spacing_ns) {
    pace->spacings_ns[pace->spacing_count++ % CADENCE_WINDOW] = spacing_ns;
    if (pace->spacing_count < CADENCE_WINDOW)
        return false;
    int64_t sorted[CADENCE_WINDOW];
    for (int count = 0; count < CADENCE_WINDOW; count++) {
        int at = count;
        for (; at > 0 && sorted[at - 1] > pace->spacings_ns[count]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = pace->spacings_ns[count];
    }
    const int64_t short_ns = sorted[CADENCE_WINDOW / 4];
    const int64_t long_ns = sorted[CADENCE_WINDOW - 1 - CADENCE_WINDOW / 4];
    const double period_ns = (double)pace->period_ns;
    if ((double)short_ns <= period_ns * RATE_CHANGE_RATIO &&
        (double)long_ns >= period_ns / RATE_CHANGE_RATIO)
        return false;
    pace->period_ns = sorted[CADENCE_WINDOW / 2];
    return true;
}

/* The frames that the gaps before this spacing stood for, once it is a usual one. */
static int64_t settle_gaps(cadence *pace, int64_t elapsed_ns, int64_t frames) {
    const double extra = (double)elapsed_ns / (double)pace->period_ns - (double)frames;
    if (fabs(extra) > USUAL_SPREAD) {
        /* A late frame that the next makes up for is jitter, and cancels out here. */
        pace->periods_behind += extra;
        pace->suspected += extra > 0 ? llround(extra) : 0;
        return 0;
    }
    const double lost = fmin(round(pace->periods_behind), (double)pace->suspected);
    pace->periods_behind = 0;
    pace->suspected = 0;
    return lost > 0 && lost <= MOST_LOST ? (int64_t)lost : 0;
}

cadence_verdict cadence_add(cadence *pace, uint32_t sequence, int64_t stamp_ns) {
    cadence_verdict verdict = {0};
    const int64_t elapsed_ns = stamp_ns && pace->last_stamp_ns ? stamp_ns - pace->last_stamp_ns : 0;
    const int64_t step = pace->started ? sequence_step(pace, sequence, elapsed_ns) : 1;
    verdict.lost = (uint64_t)(step - 1);
    pace->started = true;
    pace->last_sequence = sequence;
    pace->frames_since_stamp += step;
    if (elapsed_ns >= pace->frames_since_stamp) {
        if (pace->period_ns)
            verdict.lost += (uint64_t)settle_gaps(pace, elapsed_ns, pace->frames_since_stamp);
        verdict.rate_changed = follow_rate(pace, elapsed_ns / pace->frames_since_stamp);
    }
    if (verdict.rate_changed) {
        pace->periods_behind = 0;
        pace->suspected = 0;
    }
    /* One timestamp that runs backwards is passed over, or the next would look like a gap. */
    if (stamp_ns && (elapsed_ns > 0 || !pace->last_stamp_ns || pace->frames_since_stamp > 2)) {
        pace->last_stamp_ns = stamp_ns;
        pace->frames_since_stamp = 0;
    }
    return verdict;
}

void cadence_interrupt(cadence *pace) {
    *pace = (cadence){.period_ns = pace->period_ns};
}
