/* --trace: a timeline that Perfetto opens. */
#include "pipeline/sinks/sink.h"

#include "pipeline/report/trace.h"

static saccade_status open_trace(sink *self, saccade_error *error) {
    (void)error;
    trace_begin(&self->text);
    return SACCADE_OK;
}

static saccade_status take_frame(sink *self, const saccade_frame *frame, saccade_error *error) {
    const frame_record record = frame_as_record(frame, self->is_shared, self->begins_source);
    (void)error;
    trace_append(&self->text, &record);
    return SACCADE_OK;
}

static saccade_status close_trace(sink *self, saccade_error *error) {
    (void)error;
    trace_end(&self->text);
    return SACCADE_OK;
}

const sink_kind TRACE_SINK = {.setting = "trace",
                              .offset = offsetof(saccade_settings, trace),
                              .can_share = true,
                              .feed = SINK_TEXT,
                              .loss_event = "trace_gap",
                              .open = open_trace,
                              .take = take_frame,
                              .close = close_trace};
