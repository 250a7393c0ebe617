/* From a frame in the backlog to a result, on the detector's thread. */
#include "pipeline/stream/stream.h"

#include "platform/clock.h"
#include "platform/error.h"
#include "platform/json.h"

#include <stdio.h>
#include <string.h>

/* A pushed source's clock starts with its first frame, so the dates wait for that. */
static void complete_run_info(frame_stream *stream) {
    const int64_t start_ns = stream->input.times.start_ns;
    json_date(&stream->run_info, "started_utc", clock_utc_ns_at(start_ns));
    json_microseconds(&stream->run_info, "started_monotonic_us", start_ns);
    json_close(&stream->run_info, '}');
}

static void identify(frame_stream *stream, saccade_frame *frame) {
    const frame_timing *timing = &frame->timing;
    saccade_result *result = &frame->result;
    if (!stream->has_delivered)
        complete_run_info(stream);
    stream->has_delivered = true;
    frame->run_info = (const char *)stream->run_info.data;
    result->source = stream->settings.name;
    result->source_index = stream->input.source_index;
    result->frame = timing->number;
    result->file = frame->picture.file;
    result->capture_ns = timing->release_ns - stream->input.times.start_ns;
    result->monotonic_ns = timing->release_ns;
    result->media_ns = timing->media_ns;
    result->deadline_ns = stream->input.times.deadline_ns;
}

static const char *name_of_lane(const frame_stream *stream, int lane) {
    return stream->context->sinks.sources[lane].name;
}

static device_usage usage_between(const frame_stream *stream, int64_t from_ns, int64_t to_ns) {
    return device_usage_between(&stream->context->device, stream->lane, from_ns, to_ns);
}

/* The input knows only that the device did not take the frame. The device knows who had it. */
static void blame_other_source(const frame_stream *stream, const missed_frames *missed,
                               saccade_result *result) {
    const device_usage usage =
        usage_between(stream, missed->release_ns, missed->release_ns + missed->waited_ns);
    if (usage.preempted_ns > later_ns(usage.others_ns, usage.own_ns)) {
        result->cause = SACCADE_CAUSE_HOST_PREEMPTED;
    } else if (usage.others_ns > usage.own_ns) {
        result->cause = SACCADE_CAUSE_OTHER_SOURCE;
        result->waited_for = name_of_lane(stream, usage.busiest_other);
    }
}

static saccade_frame *take_bare_frame(frame_stream *stream) {
    saccade_frame *frame = frame_pool_take(&stream->bare_frames);
    stream->input.results_are_full = !frame;
    if (!frame && !stream->blocked_since_ns)
        stream->blocked_since_ns = clock_now_ns();
    if (frame && stream->blocked_since_ns) {
        stream->blocked_ns += clock_now_ns() - stream->blocked_since_ns;
        stream->blocked_since_ns = 0;
    }
    return frame;
}

saccade_frame *stream_take_missed(frame_stream *stream) {
    saccade_frame *frame = take_bare_frame(stream);
    if (!frame)
        return NULL;
    backlog_entry taken = input_take(&stream->input);
    if (taken.frame) {
        taken.missed = missed_frame(taken.frame, SACCADE_CAUSE_STOPPED, clock_now_ns());
        input_recycle(&stream->input, taken.frame);
    }
    const missed_frames *missed = &taken.missed;
    saccade_result *result = &frame->result;
    frame->timing = (frame_timing){
        .number = missed->first, .release_ns = missed->release_ns, .media_ns = missed->media_ns};
    frame->picture.file = missed->file;
    identify(stream, frame);
    result->status = missed->status;
    result->cause = missed->cause;
    if (missed->status == SACCADE_FAILED)
        result->detail = memcpy(frame->detail, missed->detail, sizeof frame->detail);
    if (missed->cause == SACCADE_CAUSE_QUEUEING)
        blame_other_source(stream, missed, result);
    return frame;
}

/* A frame past a limit fails alone. Anything else ends the stream. */
static void fail_frame(frame_stream *stream, saccade_frame *frame, const saccade_error *failure) {
    saccade_result *result = &frame->result;
    frame_clear_result(frame);
    result->status = SACCADE_FAILED;
    result->cause = failure->status == SACCADE_ERROR_FRAME ? SACCADE_CAUSE_BAD_FRAME
                    : failure->status == SACCADE_ERROR_GPU ? SACCADE_CAUSE_GPU
                                                           : SACCADE_CAUSE_CPU;
    snprintf(frame->detail, sizeof frame->detail, "%.*s", (int)sizeof frame->detail - 1,
             failure->message);
    result->detail = frame->detail;
    identify(stream, frame);
    if (failure->status == SACCADE_ERROR_FRAME)
        return;
    stream->failure = *failure;
    input_stop(&stream->input);
    if (stream->context->sinks.source_count > 1)
        event_queue_add(&stream->events, "unaccounted", 0, failure->message);
}

static saccade_frame *hand_over(frame_stream *stream) {
    saccade_frame *frame = stream->running;
    stream->running = NULL;
    stream->input.uncollected++;
    return frame;
}

saccade_frame *stream_submit(frame_stream *stream) {
    stream_context *context = stream->context;
    scheduler *schedule = &context->device.scheduler;
    saccade_frame *frame = input_take_frame(&stream->input, schedule->lanes[stream->lane].number);
    if (!frame) {
        scheduler_withdraw(schedule, stream->lane);
        return NULL;
    }
    stream->running = frame;
    stream->preempted_at_ns = preemption_read_ns(&context->device.preemption);
    detector_times *times = &stream->times;
    *times = (detector_times){.taken_ns = clock_now_ns(),
                              .before.caller_ns = context->detector.away_ns - stream->away_at_ns +
                                                  stream->blocked_ns};
    stream->away_at_ns = context->detector.away_ns;
    stream->blocked_ns = 0;
    /* On the thread that also read the frame, its timing has that time already. */
    if (stream->input.capture.started || context->has_own_thread)
        times->before.preempted_ns = stream->preempted_at_ns - context->preempted_ns;
    const int index = degrade_choose(&stream->degrade, times->taken_ns - frame->timing.release_ns);
    saccade_error failure;
    if (device_submit(&context->device, stream->lane, frame, index, &failure) == SACCADE_OK)
        return NULL;
    fail_frame(stream, frame, &failure);
    return hand_over(stream);
}

/* Returns the lane that kept the frame waiting most. */
static int account_for_others(frame_stream *stream, const frame_timing *timing) {
    const stream_context *context = stream->context;
    detector_times *times = &stream->times;
    const int64_t ready_ns = timing->release_ns + timing->source_ns + timing->decode_ns;
    times->after.caller_ns = context->detector.away_ns - stream->away_at_ns;
    const device_usage before = usage_between(stream, ready_ns, times->taken_ns),
                       after = usage_between(stream, times->taken_ns, times->done_ns);
    times->before.others_ns = before.others_ns;
    times->before.preempted_ns = later_ns(times->before.preempted_ns, before.preempted_ns);
    times->after.others_ns = after.others_ns;
    if (!context->device.scheduler.overlapping)
        times->paused_ns = after.others_ns + after.preempted_ns + times->after.caller_ns;
    return usage_between(stream, ready_ns, times->done_ns).busiest_other;
}

static void complete(frame_stream *stream, saccade_frame *frame) {
    stream_context *context = stream->context;
    const frame_timing *timing = &frame->timing;
    saccade_result *result = &frame->result;
    detector_times *times = &stream->times;
    times->done_ns = clock_now_ns();
    context->preempted_ns = preemption_read_ns(&context->device.preemption);
    times->after.preempted_ns = context->preempted_ns - stream->preempted_at_ns;
    const int busiest_other = account_for_others(stream, timing);
    miss_cause_assign(&stream->usual, timing, *times, result);
    if (result->cause == SACCADE_CAUSE_OTHER_SOURCE)
        result->waited_for = name_of_lane(stream, busiest_other);
    if (timing->dequeued_ns != SACCADE_NOT_MEASURED)
        result->dequeue_latency_ns = times->done_ns - timing->dequeued_ns;
    const int64_t planning_ns = later_ns(result->stage_ns[SACCADE_STAGE_PLAN], 0);
    degrade_learn(&stream->degrade, result->level, times->done_ns - times->taken_ns - planning_ns,
                  result->recomputed_tiles >= 1);
}

saccade_frame *stream_collect(frame_stream *stream, bool to_the_end) {
    saccade_error failure;
    saccade_status status =
        device_collect(&stream->context->device, stream->lane, to_the_end, &failure);
    if (status == SACCADE_AGAIN)
        return NULL;
    identify(stream, stream->running);
    if (status == SACCADE_OK)
        status = stage_list_run(&stream->people, stream->running, &failure);
    if (status == SACCADE_OK)
        complete(stream, stream->running);
    else
        fail_frame(stream, stream->running, &failure);
    return hand_over(stream);
}

void stream_recycle(frame_stream *stream, saccade_frame *frame) {
    if (frame->pool == &stream->bare_frames) {
        frame_release(frame);
        return;
    }
    stream->input.uncollected--;
    input_recycle(&stream->input, frame);
}
