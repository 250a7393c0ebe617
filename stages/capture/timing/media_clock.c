#include "stages/capture/timing/media_clock.h"

#include "platform/os/clock.h"

static const int64_t LEAST_DOUBTED_NS = 500 * NS_PER_MS;

enum {
    DOUBTED_PERIODS = 4,
    /* The first and the last step have one neighbour to be judged by. */
    STRAY_END_STEPS = 100
};

bool media_clock_doubts(const media_clock *clock, int64_t stamp_ns) {
    if (!clock->anchored || stamp_ns == NO_STAMP)
        return false;
    const int64_t step_ns = stamp_ns - clock->stamp_ns;
    return step_ns < 0 ||
           (step_ns > LEAST_DOUBTED_NS && step_ns > DOUBTED_PERIODS * clock->period_ns);
}

/* The frames on both sides agree with each other, and not with this one. */
static bool is_stray(const media_clock *clock, int64_t stamp_ns, int64_t next_stamp_ns) {
    return next_stamp_ns != NO_STAMP && next_stamp_ns > clock->stamp_ns &&
           (stamp_ns < clock->stamp_ns || stamp_ns > next_stamp_ns);
}

static bool is_stray_end(const media_clock *clock, int64_t stamp_ns, int64_t next_stamp_ns) {
    const bool is_last = next_stamp_ns == NO_STAMP;
    if (is_last == (clock->frames == 1))
        return false;
    const int64_t beside_ns = is_last ? clock->step_ns : next_stamp_ns - stamp_ns;
    return (stamp_ns - clock->stamp_ns) / STRAY_END_STEPS > beside_ns;
}

int64_t media_clock_add(media_clock *clock, int64_t stamp_ns, int64_t next_stamp_ns) {
    const bool doubted = media_clock_doubts(clock, stamp_ns);
    if (doubted && is_stray(clock, stamp_ns, next_stamp_ns))
        stamp_ns = NO_STAMP;
    const int64_t step_ns =
        clock->anchored && stamp_ns != NO_STAMP ? stamp_ns - clock->stamp_ns : 0;
    const bool usable = step_ns > 0 && step_ns < clock->longest_step_ns &&
                        !(doubted && is_stray_end(clock, stamp_ns, next_stamp_ns));
    const int64_t time_ns =
        usable ? clock->stamped_time_ns + step_ns : clock->time_ns + clock->period_ns;
    clock->step_ns = clock->frames++ && time_ns > clock->time_ns ? time_ns - clock->time_ns : 0;
    clock->time_ns += clock->step_ns;
    if (stamp_ns != NO_STAMP) {
        clock->anchored = true;
        clock->stamp_ns = stamp_ns;
        clock->stamped_time_ns = usable ? time_ns : clock->time_ns;
    }
    return clock->time_ns;
}
