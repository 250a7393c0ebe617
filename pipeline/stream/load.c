#include "pipeline/stream/load.h"

#include "platform/cpu.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_NAMED = 6 /* sources in notices of their own */
};

static double cores_for(const frame_stream *stream, int64_t each_frame_ns) {
    const int64_t period_ns = stream->input.times.period_ns;
    return period_ns ? (double)each_frame_ns / (double)period_ns : 0;
}

static double decode_cores(const frame_stream *stream) {
    return cores_for(stream, stream->decode_ns);
}

run_load load_assess(stream_context *context, const frame_stream *streams) {
    scheduler *schedule = &context->device.scheduler;
    run_load load = {0};
    scheduler_admit(schedule);
    for (int lane = 0; lane < schedule->lane_count; lane++) {
        if (!schedule->lanes[lane].terms.paced || !schedule->lanes[lane].cost_ns)
            continue;
        load.measured |= UINT64_C(1) << lane;
        load.device += load.shares[lane] = scheduler_load(schedule, lane);
        load.decode_cores += decode_cores(&streams[lane]);
        load.user_cores += cores_for(&streams[lane], streams[lane].user_cpu_ns);
        if (scheduler_holds(schedule, lane) && decode_cores(&streams[lane]) < 1)
            load.held |= UINT64_C(1) << lane;
    }
    /* The CPU back end needs cores too. Once they are short, no source is safe. */
    const backend_facts *facts = &context->device.shared->facts;
    const double detecting_cores = facts->workers ? fmin(load.device, 1) * facts->threads : 0;
    const double other_cores = load.decode_cores + load.user_cores;
    if (other_cores > 0.01 && other_cores + detecting_cores > cpu_usable_cores())
        load.held = 0;
    return load;
}

static const char *why_not_held(const scheduler *schedule, const frame_stream *stream) {
    const lane_claim *claim = &schedule->lanes[stream->lane];
    if (claim->cost_ns + claim->lead_ns + claim->user_ns > (double)claim->terms.deadline_ns)
        return "that is more than its deadline";
    if (decode_cores(stream) >= 1 ||
        scheduler_load(schedule, stream->lane) + cores_for(stream, (int64_t)claim->user_ns) > 1)
        return "that is more than its period, so it sheds frames";
    if (!claim->admitted)
        return "it does not fit beside the others, so it gets the time that they leave";
    return scheduler_holds(schedule, stream->lane)
               ? "the host has too few cores for the work of all"
               : "another source's frame may keep the device for too long";
}

static void tell_of_source(const scheduler *schedule, const frame_stream *stream,
                           event_queue *notices) {
    const lane_claim *claim = &schedule->lanes[stream->lane];
    char share[64] = "", message[EVENT_MESSAGE_BYTES];
    if (claim->terms.user_jobs)
        snprintf(share, sizeof share, " (%.0f us of it in your stages)", claim->user_ns / 1e3);
    snprintf(message, sizeof message,
             "%s may miss its deadline of %.0f us: a frame takes %.0f us%s, and %s",
             stream->settings.name, (double)claim->terms.deadline_ns / 1e3,
             (claim->cost_ns + claim->lead_ns + claim->user_ns) / 1e3, share,
             why_not_held(schedule, stream));
    event_queue_tell(notices, message);
}

void load_tell(const run_load *load, const stream_context *context, const frame_stream *streams,
               event_queue *notices) {
    const scheduler *schedule = &context->device.scheduler;
    const int measured = __builtin_popcountll(load->measured),
              at_risk = __builtin_popcountll(load->measured & ~load->held);
    char verdict[64] = "every deadline can be held", rest[96] = "", message[EVENT_MESSAGE_BYTES];
    if (at_risk)
        snprintf(verdict, sizeof verdict, "%d of their deadlines cannot be held", at_risk);
    if (measured < schedule->lane_count)
        snprintf(rest, sizeof rest, "; not counted, as unpaced or with no frame yet: %d",
                 schedule->lane_count - measured);
    if (measured)
        snprintf(message, sizeof message,
                 "%d source%s a load of %.0f%% on the %s, and %.0f%% of a core to decode: %s%s",
                 measured, measured > 1 ? "s add up to" : " is", 100 * load->device,
                 schedule->overlapping ? "GPU" : "CPU back end", 100 * load->decode_cores, verdict,
                 rest);
    else
        snprintf(
            message, sizeof message,
            "the load of the %d sources is not known, as they are unpaced or have no frame yet",
            schedule->lane_count);
    event_queue_tell(notices, message);
    for (int lane = 0, named = 0; lane < schedule->lane_count && named < MOST_NAMED; lane++)
        if ((load->measured & ~load->held) >> lane & 1) {
            tell_of_source(schedule, &streams[lane], notices);
            named++;
        }
}
