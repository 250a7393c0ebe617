#include "pipeline/stream/load.h"

#include "platform/os/clock.h"
#include "platform/os/cpu.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_NAMED = 6 /* sources in notices of their own */
};

static double cores_for(const frame_stream *stream, int64_t each_frame_ns) {
    const int64_t period_ns = stream->input.times.period_ns;
    return period_ns ? (double)each_frame_ns / (double)period_ns : 0;
}

static const source_facts *facts_of(const frame_stream *stream) {
    static const source_facts PUSHED;
    return stream->input.source ? source_describe(stream->input.source) : &PUSHED;
}

static double decode_cores(const frame_stream *stream) {
    return cores_for(stream, stream->decode_ns + facts_of(stream)->decode_cpu_ns);
}

run_load load_assess(stream_context *context, const frame_stream *streams) {
    scheduler *schedule = &context->device.scheduler;
    run_load load = {0};
    uint64_t on_engines = 0;
    scheduler_admit(schedule);
    for (int lane = 0; lane < schedule->lane_count; lane++) {
        if (!schedule->lanes[lane].terms.paced || !schedule->lanes[lane].cost_ns ||
            facts_of(&streams[lane])->decode_cpu_ns < 0)
            continue;
        load.measured |= UINT64_C(1) << lane;
        load.device += load.shares[lane] = scheduler_load(schedule, lane);
        load.decode_cores += decode_cores(&streams[lane]);
        load.user_cores += cores_for(&streams[lane], streams[lane].user_cpu_ns);
        const int64_t engine_ns = later_ns(facts_of(&streams[lane])->decode_engine_ns, 0);
        load.decoder_engines += cores_for(&streams[lane], engine_ns);
        on_engines |= (uint64_t)(engine_ns > 0) << lane;
        if (scheduler_holds(schedule, lane) && decode_cores(&streams[lane]) < 1)
            load.held |= UINT64_C(1) << lane;
    }
    /* The CPU back end needs cores too. Once they are short, no source is safe. */
    const backend_facts *facts = &context->device.shared->facts;
    const double detecting_cores = facts->workers ? fmin(load.device, 1) * facts->threads : 0;
    const double other_cores = load.decode_cores + load.user_cores;
    if (other_cores > 0.01 && other_cores + detecting_cores > cpu_usable_cores())
        load.held = 0;
    /* A chip has from one hardware decoder to seven, and does not say how many. */
    load.unsure = load.decoder_engines > 1 ? load.held & on_engines : 0;
    load.held &= ~load.unsure;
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
               ? "the host has too few cores for all; a camera's sub-stream or a lower rate costs "
                 "less"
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

static void write_verdict(const run_load *load, int uncounted, int at_risk, byte_buffer *text) {
    if (at_risk)
        bytes_printf(text, "%d of their deadlines cannot be held", at_risk);
    else if (load->unsure)
        bytes_printf(text, "whether the hardware decoders keep up is not known; `saccade bench "
                           "--input h264` measures it");
    else
        bytes_append_text(text, uncounted ? "those deadlines can be held, if the others leave room"
                                          : "every deadline can be held");
    if (uncounted)
        bytes_printf(text, "; not counted, as unpaced or not yet measured: %d", uncounted);
}

void load_tell(const run_load *load, const stream_context *context, const frame_stream *streams,
               event_queue *notices) {
    const scheduler *schedule = &context->device.scheduler;
    const uint64_t at_risk = load->measured & ~load->held & ~load->unsure;
    const int measured = __builtin_popcountll(load->measured);
    byte_buffer text = {0};
    if (measured) {
        bytes_printf(&text, "%d source%s a load of %.0f%% on the %s, and %.0f%% of a core",
                     measured, measured > 1 ? "s add up to" : " is", 100 * load->device,
                     schedule->overlapping ? "GPU" : "CPU back end", 100 * load->decode_cores);
        if (load->decoder_engines > 0)
            bytes_printf(&text, " and %.0f%% of one hardware decoder", 100 * load->decoder_engines);
        bytes_append_text(&text, " to decode: ");
        write_verdict(load, schedule->lane_count - measured, __builtin_popcountll(at_risk), &text);
    } else {
        bytes_printf(
            &text,
            "the load of the %d sources is not known, as they are unpaced or not yet measured",
            schedule->lane_count);
    }
    if (!text.failed)
        event_queue_tell(notices, (const char *)text.data);
    bytes_free(&text);
    for (int lane = 0, named = 0; lane < schedule->lane_count && named < MOST_NAMED; lane++)
        if (at_risk >> lane & 1) {
            tell_of_source(schedule, &streams[lane], notices);
            named++;
        }
}
