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
    append_visits(self, frame->result.visits, frame->result.visit_count);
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
