#include "stages/capture/timing/arrival.h"

#include "platform/os/clock.h"

#include <stdlib.h>

/* A read that is shorter found its bytes there. */
static const int64_t SHORTEST_WAIT_NS = 200 * NS_PER_US;
/* A network's jitter is not ours, and a busy writer's hiccup loses no frame. */
static const int64_t JITTER_NS = 100 * NS_PER_MS, HICCUP_NS = 500 * NS_PER_MS;

enum {
    HICCUP_PERIODS = 4,
    FEWEST_SPACINGS = 3,
    MOST_BLIND_FRAMES = 30
};

static int64_t longer(int64_t first_ns, int64_t second_ns) {
    return first_ns > second_ns ? first_ns : second_ns;
}

static int64_t median_spacing_ns(const arrival_clock *clock) {
    const size_t count =
        clock->spacing_count < ARRIVAL_WINDOW ? clock->spacing_count : ARRIVAL_WINDOW;
    int64_t sorted[ARRIVAL_WINDOW] = {0};
    for (size_t index = 0; index < count; index++) {
        size_t at = index;
        for (; at > 0 && sorted[at - 1] > clock->spacings_ns[index]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = clock->spacings_ns[index];
    }
    return sorted[count ? (count - 1) / 2 : 0];
}

int64_t arrival_period_ns(const arrival_clock *clock) {
    const int64_t stated_ns = clock->stated_period_ns, measured_ns = median_spacing_ns(clock);
    const bool contradicted =
        clock->spacing_count >= FEWEST_SPACINGS && llabs(measured_ns - stated_ns) > stated_ns / 8;
    return !stated_ns || contradicted ? measured_ns : stated_ns;
}

static void add_spacing(arrival_clock *clock, int64_t spacing_ns, event_batch *events) {
    clock->spacings_ns[clock->spacing_count++ % ARRIVAL_WINDOW] = spacing_ns;
    const int64_t stated_ns = clock->stated_period_ns, period_ns = arrival_period_ns(clock);
    if (clock->announced_slow || !stated_ns || clock->spacing_count < ARRIVAL_WINDOW ||
        period_ns < stated_ns * 3 / 2)
        return;
    clock->announced_slow = true;
    event_batch_printf(events, "slow_source", "the source gives %.1f fps instead of %.4g",
                       (double)NS_PER_S / (double)period_ns, (double)NS_PER_S / (double)stated_ns);
}

/* The step in the frames' own timestamps; 0 if there is none, or their clock was set. */
static int64_t stamped_step_ns(const arrival_clock *clock, frame_sighting seen, int64_t period_ns) {
    if (seen.media_ns == SACCADE_NOT_MEASURED || clock->media_ns == SACCADE_NOT_MEASURED)
        return 0;
    const int64_t step_ns = seen.media_ns - clock->media_ns, gap_ns = step_ns - period_ns;
    const int64_t early_ns = clock->time_ns + step_ns - seen.now_ns;
    const bool jumped = period_ns && gap_ns > period_ns / 2 && early_ns > gap_ns / 2;
    return step_ns <= 0 || jumped ? 0 : step_ns;
}

static uint64_t count_gap(arrival_clock *clock, int64_t step_ns, int64_t period_ns) {
    cadence *stamps = &clock->stamps;
    const bool long_gap = period_ns && step_ns > longer(HICCUP_NS, HICCUP_PERIODS * period_ns);
    if (!step_ns || long_gap) {
        cadence_interrupt(stamps);
        return long_gap ? (uint64_t)((step_ns - period_ns / 2) / period_ns) : 0;
    }
    if (!stamps->period_ns)
        stamps->period_ns = period_ns;
    if (!stamps->started)
        cadence_add(stamps, 0, 1);
    return cadence_add(stamps, 0, stamps->last_stamp_ns + step_ns).lost;
}

/* For a frame that comes `lag_ns` after it was expected. */
static frame_arrival judge_lag(arrival_clock *clock, frame_sighting seen, int64_t lag_ns,
                               int64_t period_ns, bool stamped) {
    const int64_t stall_ns = longer(HICCUP_NS, HICCUP_PERIODS * period_ns);
    const int64_t doubt_ns = stamped ? longer(JITTER_NS, 2 * period_ns) : stall_ns;
    const bool caught_up =
        !seen.more_waiting && (seen.waited_ns >= period_ns / (clock->doubted ? 2 : 4) ||
                               (seen.waited_ns >= SHORTEST_WAIT_NS && lag_ns <= period_ns));
    if (lag_ns > 0 && (!caught_up || (lag_ns >= doubt_ns && !clock->doubted))) {
        clock->doubted |= lag_ns >= doubt_ns;
        clock->stalled |= lag_ns >= stall_ns;
        return (frame_arrival){.time_ns = seen.now_ns - lag_ns};
    }
    const uint64_t lost = clock->stalled && lag_ns > 0 ? (uint64_t)(lag_ns / period_ns) : 0;
    clock->doubted = clock->stalled = false;
    return (frame_arrival){.time_ns = seen.now_ns, .lost = lost};
}

frame_arrival arrival_add(arrival_clock *clock, frame_sighting seen, event_batch *events) {
    frame_arrival arrival = {.time_ns = seen.now_ns};
    const bool fresh =
        seen.waited_ns >= longer(SHORTEST_WAIT_NS, (seen.now_ns - clock->seen_ns) / 4) &&
        !seen.more_waiting;
    if (clock->started) {
        const int64_t period_ns = arrival_period_ns(clock);
        const int64_t step_ns = stamped_step_ns(clock, seen, period_ns);
        const int64_t expected_ns = clock->time_ns + (step_ns ? step_ns : period_ns);
        if (period_ns)
            arrival = judge_lag(clock, seen, seen.now_ns - expected_ns, period_ns, step_ns != 0);
        else if (!fresh && ++clock->blind_frames == MOST_BLIND_FRAMES)
            event_batch_printf(events, "unaccounted",
                               "frames are always waiting and the source states no rate, so their "
                               "wait cannot be known; --fps gives the rate");
        if (clock->counts_gaps)
            arrival.lost += count_gap(clock, step_ns, period_ns);
        if (step_ns || (fresh && clock->was_fresh))
            add_spacing(clock, step_ns ? step_ns : seen.now_ns - clock->seen_ns, events);
    }
    clock->was_fresh = fresh || !clock->started;
    clock->started = true;
    clock->time_ns = arrival.time_ns;
    clock->media_ns = seen.media_ns;
    clock->seen_ns = seen.now_ns;
    return arrival;
}
