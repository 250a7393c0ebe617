/* --output: a line of JSON for each frame. */
#include "pipeline/sinks/sink.h"

#include "platform/error.h"

#include <stdlib.h>
#include <string.h>

static const char GAP[] = "log_gap";

/* Each source's state is the events of its last line. */
static saccade_status open_log(sink *self, saccade_error *error) {
    self->state = calloc(self->source_count, sizeof(event_batch));
    return self->state ? SACCADE_OK : FAIL_MEMORY(error, self->target);
}

/* A line that was lost took its count of lost lines with it, and perhaps why no limit may pass. */
static void carry_over(const event_batch *lost, event_batch *events) {
    for (const run_event *event = lost->events; event < lost->events + lost->count; event++)
        if (strcmp(event->kind, GAP) == 0 || strcmp(event->kind, "unaccounted") == 0 ||
            strcmp(event->kind, "clock_untrusted") == 0)
            event_batch_add(events, *event);
}

static saccade_status take_frame(sink *self, const saccade_frame *frame, saccade_error *error) {
    event_batch *last = (event_batch *)self->state + frame->result.source_index, carried;
    (void)error;
    carried.count = 0;
    if (self->follows_loss)
        carry_over(last, &carried);
    last->count = 0;
    event_batch_add_all(last, &carried);
    event_batch_add_all(last, &frame->events);
    frame_record record = frame_as_record(frame, self->is_shared, self->begins_source);
    record.events = last->events;
    record.event_count = last->count;
    frame_log_append(&self->text, &record);
    return SACCADE_OK;
}

const sink_kind LOG_SINK = {.setting = "output",
                            .offset = offsetof(saccade_settings, output),
                            .can_share = true,
                            .feed = SINK_TEXT,
                            .loss_event = GAP,
                            .open = open_log,
                            .take = take_frame,
                            .close = sink_free_state};
