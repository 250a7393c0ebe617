/* --output: a line of JSON for each frame. */
#include "pipeline/sinks/sink.h"

#include "platform/base/error.h"
#include "stages/output/redact/account.h"

#include <stdlib.h>
#include <string.h>

static const char GAP[] = "log_gap";

typedef struct {
    byte_buffer masks, earlier_masks;
    event_batch last_events[]; /* of each source's last line */
} frame_log;

static saccade_status open_log(sink *self, saccade_error *error) {
    self->state = calloc(1, sizeof(frame_log) + self->source_count * sizeof(event_batch));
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
    frame_log *state = self->state;
    const saccade_result *result = &frame->result;
    event_batch *last = &state->last_events[result->source_index], carried;
    carried.count = 0;
    if (self->follows_loss)
        carry_over(last, &carried);
    last->count = 0;
    event_batch_add_all(last, &carried);
    event_batch_add_all(last, &frame->events);
    frame_record record = frame_as_record(frame, self->is_shared, self->begins_source);
    record.events = last->events;
    record.event_count = last->count;
    record.source_count = (size_t)__builtin_popcountll(self->served);
    if (settings_hide_faces(self->sources[result->source_index].settings) &&
        frame_has_result(result)) {
        masks_to_json(&frame->masks, result, false, &state->masks);
        record.masks = (const char *)state->masks.data;
        if (masks_to_json(&frame->masks, result, true, &state->earlier_masks))
            record.earlier_masks = (const char *)state->earlier_masks.data;
        if (state->masks.failed || state->earlier_masks.failed)
            return FAIL_MEMORY(error, self->target);
    }
    frame_log_append(&self->text, &record);
    return SACCADE_OK;
}

static saccade_status close_log(sink *self, saccade_error *error) {
    frame_log *state = self->state;
    if (state) {
        bytes_free(&state->masks);
        bytes_free(&state->earlier_masks);
    }
    return sink_free_state(self, error);
}

const sink_kind LOG_SINK = {.setting = "output",
                            .offset = offsetof(saccade_settings, output),
                            .can_share = true,
                            .feed = SINK_TEXT,
                            .loss_event = GAP,
                            .open = open_log,
                            .take = take_frame,
                            .close = close_log};
