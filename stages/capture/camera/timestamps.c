#include "stages/capture/camera/timestamps.h"

#include "platform/os/clock.h"

/* Allows for rounding, and for slew since the offset was read. */
#define TOLERANCE_NS NS_PER_MS
#define REFRESH_NS (NS_PER_S / 2)

static bool read_offset(const timestamps *stamps, stamp_clock clock, int64_t *offset_ns) {
    const camera_system *system = stamps->system;
    if (clock == STAMPS_TSC_BY_SYSFS)
        return stamps->tegra &&
               tegra_offset_from_sysfs(system->root, system->read_clocks(), offset_ns);
    if (clock == STAMPS_TSC_BY_COUNTER)
        return stamps->tegra && tegra_offset_from_counter(system->read_clocks(), offset_ns);
    *offset_ns = 0;
    return true;
}

static bool is_inside(int64_t time_ns, stamp_window window) {
    return time_ns >= window.earliest_ns && time_ns <= window.dequeued_ns + TOLERANCE_NS;
}

void timestamps_observe(timestamps *stamps, int64_t stamp_ns, stamp_window window) {
    stamps->frames_seen++;
    for (stamp_clock clock = 0; clock < STAMPS_UNUSED; clock++) {
        int64_t offset_ns;
        if (stamp_ns && read_offset(stamps, clock, &offset_ns) &&
            is_inside(stamp_ns - offset_ns, window))
            stamps->votes[clock]++;
    }
}

static void update_offset(timestamps *stamps) {
    read_offset(stamps, stamps->clock, &stamps->offset_ns);
    stamps->offset_read_ns = stamps->system->now_ns();
}

void timestamps_settle(timestamps *stamps) {
    /* One may be off: some drivers begin with an old frame. */
    stamps->clock = 0;
    while (stamps->clock < STAMPS_UNUSED && stamps->votes[stamps->clock] < stamps->frames_seen - 1)
        stamps->clock++;
    update_offset(stamps);
}

void timestamps_refresh(timestamps *stamps) {
    if (stamps->system->now_ns() - stamps->offset_read_ns >= REFRESH_NS)
        update_offset(stamps);
}

bool timestamps_convert(timestamps *stamps, int64_t stamp_ns, stamp_window window,
                        int64_t *time_ns) {
    /* A suspend moves the offset at a stroke. */
    if (!is_inside(stamp_ns - stamps->offset_ns, window))
        update_offset(stamps);
    *time_ns = stamp_ns - stamps->offset_ns;
    if (!is_inside(*time_ns, window))
        return false;
    if (*time_ns > window.dequeued_ns)
        *time_ns = window.dequeued_ns;
    return true;
}

const char *stamp_clock_name(stamp_clock clock) {
    if (clock == STAMPS_UNUSED)
        return "dequeue";
    return clock == STAMPS_MONOTONIC ? "driver (monotonic)" : "driver (Tegra TSC, corrected)";
}
