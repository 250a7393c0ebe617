/* --events: a line of JSON for each arrival, leaving and crossing. */
#include "pipeline/sinks/sink.h"

#include "stages/output/visit_json.h"

static void append_visits(sink *self, const saccade_visit *visits, size_t count) {
    for (size_t index = 0; index < count; index++) {
        json_visit(&self->text, NULL, &visits[index]);
        bytes_append_text(&self->text, "\n");
    }
}

static saccade_status take_frame(sink *self, const saccade_frame *frame, saccade_error *error) {
    (void)error;
    const saccade_result *result = &frame->result;
    append_visits(self, result->visits, result->visit_count);
    for (size_t index = 0; index < result->crossing_count; index++) {
        json_crossing(&self->text, NULL, &result->crossings[index]);
        bytes_append_text(&self->text, "\n");
    }
    return SACCADE_OK;
}

const sink_kind EVENTS_SINK = {.setting = "events",
                               .offset = offsetof(saccade_settings, events),
                               .can_share = true,
                               .appends = true,
                               .feed = SINK_TEXT,
                               .loss_event = "visits_lost",
                               .take = take_frame,
                               .take_last_visits = append_visits};
