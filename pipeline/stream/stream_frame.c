/* The frame that a stream has on its way: onto the device, through the list of stages, and to its
 * verdict. On the detector's thread. */
#include "pipeline/stream/stream.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <stdio.h>

/* How long a user's stage may keep a frame: of a source that cannot wait, and once it is stopped.
 */
static const int64_t STUCK_NS = 5 * NS_PER_S, STUCK_AT_STOP_NS = 2 * NS_PER_S;

static void mark_failed(frame_stream *stream, saccade_frame *frame, saccade_cause cause,
                        const char *why) {
    saccade_result *result = &frame->result;
    frame_clear_result(frame);
    result->status = SACCADE_FAILED;
    result->cause = cause;
    if (cause == SACCADE_CAUSE_USER_STAGE)
        result->waited_for = user_stages_current(&stream->stages.user);
    snprintf(frame->detail, sizeof frame->detail, "%.*s", (int)sizeof frame->detail - 1, why);
    result->detail = frame->detail;
    stream_identify(stream, frame);
}

/* A frame past a limit fails alone, as does one that a user's stage fails. Anything else ends the
 * stream. */
static void fail_frame(frame_stream *stream, saccade_frame *frame, const saccade_error *failure) {
    stage_list *stages = &stream->stages;
    mark_failed(stream, frame,
                stages->user_failed                      ? SACCADE_CAUSE_USER_STAGE
                : failure->status == SACCADE_ERROR_FRAME ? SACCADE_CAUSE_BAD_FRAME
                : failure->status == SACCADE_ERROR_GPU   ? SACCADE_CAUSE_GPU
                                                         : SACCADE_CAUSE_CPU,
                failure->message);
    if (stages->user_failed)
        user_stages_give_notes(&stages->user, frame);
    /* A stage that fails every frame would otherwise show only as a count. */
    if (stages->user_failed && !stream->told_stage_failure)
        event_queue_tell(&stream->events, failure->message);
    stream->told_stage_failure |= stages->user_failed;
    stages->user_failed = false;
    if (failure->status == SACCADE_ERROR_FRAME)
        return;
    stream->failure = *failure;
    input_stop(&stream->input);
    /* A lone source's failure reaches the user as the run's. */
    event_queue_log(&stream->events,
                    (run_event){.kind = "unaccounted", .message = failure->message});
    if (stream->context->sinks.source_count > 1)
        event_queue_tell(&stream->events, failure->message);
}

static saccade_frame *hand_over(frame_stream *stream) {
    saccade_frame *frame = stream->running;
    stream->running = NULL;
    stream->input.uncollected++;
    user_stages_spin(&stream->stages.user, false);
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
    stream->degrade.user_ns = (int64_t)schedule->lanes[stream->lane].user_ns;
    const int index = degrade_choose(&stream->degrade, times->taken_ns - frame->timing.release_ns);
    saccade_error failure;
    if (device_submit(&context->device, stream->lane, frame, index, &failure) != SACCADE_OK) {
        fail_frame(stream, frame, &failure);
        return hand_over(stream);
    }
    user_stages_spin(&stream->stages.user, context->spins_for_stages);
    return NULL;
}

static device_usage usage_in(const frame_stream *stream, int64_t from_ns, int64_t to_ns) {
    return device_usage_between(&stream->context->device, stream->lane, from_ns, to_ns);
}

/* While the user's thread has the frame, others lose it nothing. Once that is done, they may. */
static void account_for_pick_ups(frame_stream *stream) {
    const stream_context *context = stream->context;
    detector_times *times = &stream->times;
    int64_t away_ns = context->detector.away_ns - stream->away_at_ns - times->after.caller_ns;
    for (saccade_stage_place place = 0; place < COUNT_OF(stream->stages.pick_ups); place++) {
        const time_span wait = stream->stages.pick_ups[place];
        if (!wait.to_ns)
            continue;
        const device_usage usage = context->device.scheduler.overlapping
                                       ? (device_usage){0}
                                       : usage_in(stream, wait.from_ns, wait.to_ns);
        const int64_t rest_ns = wait.to_ns - wait.from_ns - usage.others_ns - usage.preempted_ns,
                      caller_ns = away_ns < rest_ns ? away_ns : rest_ns;
        away_ns -= caller_ns;
        times->after.others_ns += usage.others_ns;
        times->after.caller_ns += caller_ns;
        times->paused_ns += usage.others_ns + usage.preempted_ns + caller_ns;
    }
}

/* Returns the lane that kept the frame waiting most. */
static int account_for_others(frame_stream *stream, const frame_timing *timing) {
    detector_times *times = &stream->times;
    const int64_t ready_ns = timing->release_ns + timing->source_ns + timing->decode_ns;
    const device_usage before = usage_in(stream, ready_ns, times->taken_ns),
                       after = usage_in(stream, times->taken_ns, times->detected_ns);
    times->before.others_ns = before.others_ns;
    times->before.preempted_ns = later_ns(times->before.preempted_ns, before.preempted_ns);
    times->after.others_ns = after.others_ns;
    if (!stream->context->device.scheduler.overlapping)
        times->paused_ns = after.others_ns + after.preempted_ns + times->after.caller_ns;
    account_for_pick_ups(stream);
    return usage_in(stream, ready_ns, times->done_ns).busiest_other;
}

static const char *slowest_stage(const saccade_result *result) {
    const saccade_note *slowest = result->notes;
    for (const saccade_note *note = slowest; note < result->notes + result->note_count; note++)
        slowest = note->time_ns > slowest->time_ns ? note : slowest;
    return slowest->stage;
}

/* Frames wait behind this one for the stages' sake if it outlasts a period, and they are most of it
 * or what tipped it over. */
static void learn_from_user_stages(frame_stream *stream, const saccade_result *result) {
    const timetable *table = &stream->input.times;
    detector_times *times = &stream->times;
    const int64_t period_ns = table->period_ns ? table->period_ns : table->deadline_ns,
                  busy_ns = clock_now_ns() - times->taken_ns;
    times->user_ns = user_stages_time_ns(&stream->stages.user);
    scheduler_note_user_time(&stream->context->device.scheduler, stream->lane, times->user_ns);
    const int64_t rest_ns = busy_ns - times->user_ns;
    const bool overran = busy_ns > period_ns && (rest_ns <= period_ns || times->user_ns > rest_ns);
    if (overran)
        overrun_extend(&stream->overrun, times->taken_ns, times->taken_ns + busy_ns,
                       slowest_stage(result));
    stream->overrun.goes_on = overran;
}

static void give_verdict(frame_stream *stream, saccade_frame *frame) {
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
        result->waited_for = context->sinks.sources[busiest_other].name;
    if (result->cause == SACCADE_CAUSE_USER_STAGE)
        result->waited_for =
            times->behind_user_ns > times->user_ns ? stream->overrun.stage : slowest_stage(result);
    if (timing->dequeued_ns != SACCADE_NOT_MEASURED)
        result->dequeue_latency_ns = times->done_ns - timing->dequeued_ns;
    const int64_t planning_ns = later_ns(result->stage_ns[SACCADE_STAGE_PLAN], 0);
    degrade_learn(&stream->degrade, result->level,
                  times->done_ns - times->taken_ns - planning_ns - times->user_ns,
                  result->recomputed_tiles >= 1);
}

bool stream_waits_for_stages(const frame_stream *stream) {
    const frame_input *input = &stream->input;
    return !input->stopping && !input->is_pushed && input->frames.source_can_wait &&
           (input->times.pace == PACE_NONE || !input->frames.newest_wins);
}

int64_t stream_stuck_at_ns(const frame_stream *stream) {
    const int64_t began_ns = stream->stages.user.began_ns;
    if (stream->input.stopping)
        return began_ns + STUCK_AT_STOP_NS;
    /* Even a source that waits does not hold up the start of others. */
    if (stream_waits_for_stages(stream) &&
        (stream->running || stream->context->sinks.source_count == 1))
        return FOR_EVER;
    return began_ns + later_ns(STUCK_NS, stream->input.times.deadline_ns);
}

bool stream_give_up_if_stuck(frame_stream *stream) {
    const user_stages *user = &stream->stages.user;
    const int64_t now_ns = clock_now_ns();
    if (now_ns < stream_stuck_at_ns(stream) || !stage_list_abandon(&stream->stages))
        return false;
    char why[FRAME_DETAIL_BYTES];
    snprintf(why, sizeof why, "stage %s: it has not returned after %.0f s",
             user_stages_current(user), (double)(now_ns - user->began_ns) / NS_PER_S);
    event_queue_add(&stream->events, "notice", 0, why);
    overrun_extend(&stream->overrun, user->began_ns, now_ns, user_stages_current(user));
    if (stream->running)
        mark_failed(stream, stream->running, SACCADE_CAUSE_USER_STAGE, why);
    return true;
}

static saccade_status collect_from_device(frame_stream *stream, bool to_the_end,
                                          saccade_error *error) {
    stream_context *context = stream->context;
    detector_times *times = &stream->times;
    TRY(device_collect(&context->device, stream->lane, to_the_end, error));
    times->detected_ns = clock_now_ns();
    times->after.caller_ns = context->detector.away_ns - stream->away_at_ns;
    times->behind_user_ns =
        overrun_overlap_ns(&stream->overrun, stream->running->timing.release_ns, times->taken_ns);
    stream_identify(stream, stream->running);
    return SACCADE_OK;
}

saccade_frame *stream_collect(frame_stream *stream, bool to_the_end) {
    saccade_frame *frame = stream->running;
    stage_list *stages = &stream->stages;
    saccade_error failure;
    saccade_status status =
        stages->awaits_user ? SACCADE_OK : collect_from_device(stream, to_the_end, &failure);
    if (status == SACCADE_OK)
        status = stage_list_run(stages, frame, &failure);
    if (status == SACCADE_AGAIN)
        return stages->awaits_user && stream_give_up_if_stuck(stream) ? hand_over(stream) : NULL;
    if (stages->user.count && (status == SACCADE_OK || stages->user_failed))
        learn_from_user_stages(stream, &frame->result);
    if (status == SACCADE_OK)
        give_verdict(stream, frame);
    else
        fail_frame(stream, frame, &failure);
    return hand_over(stream);
}
