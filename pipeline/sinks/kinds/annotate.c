/* --annotate: frames with their faces drawn. */
#include "pipeline/sinks/pictures.h"

#include "platform/error.h"
#include "stages/output/annotate_draw.h"

#include <stdlib.h>

typedef struct {
    picture_writer *writer;
    picture drawn;
    byte_buffer scratch;
} annotations;

static saccade_status open_annotations(sink *self, saccade_error *error) {
    annotations *state = self->state = calloc(1, sizeof *state);
    return state ? sink_open_pictures(self, false, &state->writer, error)
                 : FAIL_MEMORY(error, self->target);
}

static saccade_status take_frame(sink *self, const saccade_frame *frame, saccade_error *error) {
    annotations *state = self->state;
    const saccade_result *result = &frame->result;
    TRY(frame_to_rgb_picture(frame, &state->drawn, &state->scratch, error));
    annotate_draw(state->drawn.pixels.data, result);
    return picture_writer_add(state->writer, &state->drawn,
                              (picture_label){.frame = result->frame, .time_ns = result->media_ns},
                              error);
}

static saccade_status close_annotations(sink *self, saccade_error *error) {
    annotations *state = self->state;
    if (!state)
        return SACCADE_OK;
    const saccade_status status = picture_writer_close(state->writer, error);
    bytes_free(&state->drawn.pixels);
    bytes_free(&state->scratch);
    sink_free_state(self, NULL);
    return status;
}

const sink_kind ANNOTATE_SINK = {.setting = "annotate",
                                 .offset = offsetof(saccade_settings, annotate),
                                 .numbered_ending = ".jpg",
                                 .queue_frames = 4,
                                 .loss_event = "picture_lost",
                                 .open = open_annotations,
                                 .take = take_frame,
                                 .close = close_annotations};
