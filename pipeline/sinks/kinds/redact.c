/* --redact: frames with their faces hidden. */
#include "pipeline/sinks/pictures.h"

#include "platform/error.h"
#include "stages/output/redactor.h"

#include <stdlib.h>

typedef struct {
    redactor pictures;
    byte_buffer scratch;
} redaction;

static saccade_status open_redaction(sink *self, saccade_error *error) {
    const source_facts *facts = self->sources[self->first_source].facts;
    const bool has_many_frames = facts && !facts->live && facts->rewindable &&
                                 facts->frame_count != 1 && self->settings->frames != 1;
    if (has_many_frames && picture_target_of(self->target) == TARGET_PICTURE)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "--redact %s would keep only the last frame: name a folder, a .mp4 or a .mkv",
                    self->target);
    redaction *state = self->state = calloc(1, sizeof *state);
    if (!state)
        return FAIL_MEMORY(error, self->target);
    state->pictures.style = settings_redact_style(self->settings);
    return sink_open_pictures(self, true, &state->pictures.writer, error);
}

/* A damaged frame keeps its place in a file's video, so that the count stays the source's. */
static bool wants_frame(sink *self, const saccade_frame *frame) {
    const redaction *state = self->state;
    const picture_target target = picture_writer_target(state->pictures.writer);
    const bool keeps_place = self->sources[self->first_source].waits && !frame->result.file &&
                             (target == TARGET_VIDEO || target == TARGET_STREAM);
    return frame_has_pixels(frame) || keeps_place;
}

static saccade_status take_frame(sink *self, const saccade_frame *frame, saccade_error *error) {
    redaction *state = self->state;
    redactor *pictures = &state->pictures;
    const saccade_result found = frame_as_found(frame);
    if (frame_has_pixels(frame)) {
        picture *copy = redactor_next_picture(pictures);
        TRY(picture_writer_target(pictures->writer) == TARGET_VIDEO
                ? frame_to_video_picture(frame, copy, &state->scratch, error)
                : frame_to_rgb_picture(frame, copy, &state->scratch, error));
    }
    const picture_label label = {
        .frame = found.frame, .time_ns = found.media_ns, .file = found.file};
    return redactor_add(pictures, &found, label, error);
}

static saccade_status close_redaction(sink *self, saccade_error *error) {
    redaction *state = self->state;
    if (!state)
        return SACCADE_OK;
    const saccade_status drained = redactor_drain(&state->pictures, error);
    const saccade_status closed =
        picture_writer_close(state->pictures.writer, drained == SACCADE_OK ? error : NULL);
    redactor_free(&state->pictures);
    bytes_free(&state->scratch);
    sink_free_state(self, NULL);
    return drained == SACCADE_OK ? closed : drained;
}

const sink_kind REDACT_SINK = {.setting = "redact",
                               .offset = offsetof(saccade_settings, redact),
                               .numbered_ending = ".jpg",
                               .queue_frames = 4,
                               .loss_event = "picture_lost",
                               .open = open_redaction,
                               .wants = wants_frame,
                               .take = take_frame,
                               .close = close_redaction};
