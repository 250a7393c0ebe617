/* --annotate: frames with their faces drawn. */
#include "pipeline/sinks/sink.h"

#include "platform/error.h"
#include "stages/output/annotate.h"

#include <stdlib.h>

typedef struct {
    annotator *writer;
    byte_buffer rgb, scratch;
} annotations;

static saccade_status open_annotations(sink *self, saccade_error *error) {
    annotations *state = self->state = calloc(1, sizeof *state);
    return state ? annotator_open(self->target, &state->writer, error)
                 : FAIL_MEMORY(error, self->target);
}

static saccade_status take_frame(sink *self, const saccade_frame *frame, saccade_error *error) {
    annotations *state = self->state;
    TRY(frame_to_rgb(frame, &state->rgb, &state->scratch, error));
    return annotator_write(state->writer, state->rgb.data, &frame->result, error);
}

static saccade_status close_annotations(sink *self, saccade_error *error) {
    annotations *state = self->state;
    if (state) {
        annotator_close(state->writer);
        bytes_free(&state->rgb);
        bytes_free(&state->scratch);
    }
    return sink_free_state(self, error);
}

const sink_kind ANNOTATE_SINK = {.setting = "annotate",
                                 .offset = offsetof(saccade_settings, annotate),
                                 .numbered_ending = ".jpg",
                                 .queue_frames = 4,
                                 .loss_event = "picture_lost",
                                 .open = open_annotations,
                                 .take = take_frame,
                                 .close = close_annotations};
