/* A stream's results, of missed frames too, and their way to the sinks and back. On the detector's
 * thread. */
#include "pipeline/stream/stream.h"

#include "platform/base/json.h"
#include "platform/os/clock.h"

#include <string.h>

/* A pushed source's clock starts with its first frame, so the dates wait for that. */
static void complete_run_info(frame_stream *stream) {
    const int64_t start_ns = stream->input.times.start_ns;
    json_date(&stream->run_info, "started_utc", clock_utc_ns_at(start_ns));
    json_microseconds(&stream->run_info, "started_monotonic_us", start_ns);
    json_close(&stream->run_info, '}');
}

void stream_identify(frame_stream *stream, saccade_frame *frame) {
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
    result->notes = stream->stages.user.blank_notes;
    result->note_count = (size_t)stream->stages.user.count;
}

/* The input knows only that the device did not take the frame. The stream knows who was in the way.
 */
static void blame_for_wait(const frame_stream *stream, const missed_frames *missed,
                           saccade_result *result) {
    const stream_context *context = stream->context;
    const int64_t from_ns = missed->release_ns, to_ns = from_ns + missed->waited_ns;
    const device_usage usage = device_usage_between(&context->device, stream->lane, from_ns, to_ns);
    if (2 * overrun_overlap_ns(&stream->overrun, from_ns, to_ns + 1) > missed->waited_ns) {
        result->cause = SACCADE_CAUSE_USER_STAGE;
    } else if (usage.preempted_ns > later_ns(usage.others_ns, usage.own_ns)) {
        result->cause = SACCADE_CAUSE_HOST_PREEMPTED;
    } else if (usage.others_ns > usage.own_ns) {
        result->cause = SACCADE_CAUSE_OTHER_SOURCE;
        result->waited_for = context->sinks.sources[usage.busiest_other].name;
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

saccade_frame *stream_take_missed(frame_stream *stream, saccade_cause cause) {
    saccade_frame *frame = take_bare_frame(stream);
    if (!frame)
        return NULL;
    backlog_entry taken = input_take(&stream->input);
    if (taken.frame) {
        taken.missed = missed_frame(taken.frame, cause, clock_now_ns());
        input_recycle(&stream->input, taken.frame);
    }
    const missed_frames *missed = &taken.missed;
    saccade_result *result = &frame->result;
    frame->timing = (frame_timing){
        .number = missed->first, .release_ns = missed->release_ns, .media_ns = missed->media_ns};
    frame->picture.file = missed->file;
    stream_identify(stream, frame);
    result->status = missed->status;
    result->cause = missed->cause;
    if (missed->status == SACCADE_FAILED)
        result->detail = memcpy(frame->detail, missed->detail, sizeof frame->detail);
    if (missed->cause == SACCADE_CAUSE_QUEUEING)
        blame_for_wait(stream, missed, result);
    if (result->cause == SACCADE_CAUSE_USER_STAGE)
        result->waited_for = stream->overrun.stage;
    return frame;
}

void stream_deliver(frame_stream *stream, saccade_frame *frame) {
    stream_people *people = &stream->stages.people;
    /* A frame whose copy fails has no pixels for the sinks, and the next launch meets the error. */
    if (frame_has_result(&frame->result))
        frame_end_copy(frame, NULL);
    else
        people_miss(people, frame);
    if (!sinks_deliver(&stream->context->sinks, frame))
        people_lose_crops(people);
}

void stream_end_visits(frame_stream *stream, byte_buffer *leavings) {
    const size_t earlier_size = leavings->size;
    people_end_visits(&stream->stages.people, leavings);
    sinks_deliver_last_visits(&stream->context->sinks, (size_t)stream->lane,
                              (const saccade_visit *)(const void *)(leavings->data + earlier_size),
                              (leavings->size - earlier_size) / sizeof(saccade_visit));
}

void stream_recycle(frame_stream *stream, saccade_frame *frame) {
    if (frame->pool == &stream->bare_frames) {
        frame_release(frame);
        return;
    }
    stream->input.uncollected--;
    input_recycle(&stream->input, frame);
}
