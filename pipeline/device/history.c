#include "pipeline/device/history.h"

#include "platform/os/clock.h"

#include <math.h>
#include <saccade/types.h>

void history_add(device_history *history, device_turn turn) {
    history->turns[history->count++ % REMEMBERED_TURNS] = turn;
}

static int64_t overlap_ns(device_turn one, device_turn other) {
    const int64_t from_ns = later_ns(one.from_ns, other.from_ns),
                  to_ns = one.to_ns < other.to_ns ? one.to_ns : other.to_ns;
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

device_usage history_usage(const device_history *history, device_turn unfinished,
                           device_turn asked) {
    int64_t lane_ns[SACCADE_MAX_SOURCES] = {0};
    device_usage usage = {0};
    lane_ns[unfinished.lane] = overlap_ns(unfinished, asked);
    for (size_t back = 1; back <= history->count && back <= REMEMBERED_TURNS; back++) {
        const device_turn turn = history->turns[(history->count - back) % REMEMBERED_TURNS];
        if (turn.to_ns <= asked.from_ns)
            break;
        const int64_t shared_ns = overlap_ns(turn, asked);
        const double share =
            fmin((double)turn.preempted_ns / (double)(turn.to_ns - turn.from_ns), 1);
        const int64_t preempted_ns =
            turn.lane == asked.lane ? 0 : (int64_t)((double)shared_ns * share);
        usage.preempted_ns += preempted_ns;
        lane_ns[turn.lane] += shared_ns - preempted_ns;
    }
    usage.own_ns = lane_ns[asked.lane];
    lane_ns[asked.lane] = 0;
    for (int lane = 0; lane < SACCADE_MAX_SOURCES; lane++) {
        usage.others_ns += lane_ns[lane];
        if (lane_ns[lane] > lane_ns[usage.busiest_other])
            usage.busiest_other = lane;
    }
    return usage;
}
