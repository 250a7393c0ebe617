/* --annotate and --redact: a source's frames, with what was found drawn on them or hidden. With
 * redaction, annotated frames are hidden too. */
#include "pipeline/sinks/pictures.h"

#include "platform/base/error.h"
#include "stages/output/draw/annotate.h"
#include "stages/output/redact/redactor.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    picture_writer *writer;
    redactor pictures;
    byte_buffer scratch;
    bool hides, draws;
} picture_sink;

static saccade_status check_redaction(const sink *self, saccade_error *error) {
    const source_facts *facts = self->sources[self->first_source].facts;
    const bool has_many_frames = facts && !facts->live && facts->rewindable &&
                                 facts->frame_count != 1 && self->settings->frames != 1;
    if (has_many_frames && picture_target_of(self->target) == TARGET_PICTURE)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "--redact %s would keep only the last frame: name a folder, a .mp4 or a .mkv",
                    self->target);
    return SACCADE_OK;
}

static bool is_regular_file(const char *path) {
    struct stat facts;
    return strcmp(path, "-") != 0 && stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

static saccade_status open_pictures(sink *self, bool draws, saccade_error *error) {
    picture_sink *state = self->state = calloc(1, sizeof *state);
    if (!state)
        return FAIL_MEMORY(error, self->target);
    const sink_source *owner = &self->sources[self->first_source];
    const source_facts *facts = owner->facts;
    const bool is_video = facts && strcmp(facts->kind, "video") == 0;
    const bool has_original = is_video && is_regular_file(owner->location);
    if (!draws && is_video && !has_original && picture_target_of(self->target) == TARGET_VIDEO)
        event_queue_tell(owner->events, "sound is kept only from a file, not from a pipe or a URL");
    const char *left_out = NULL;
    const video_options options = {.original = has_original ? owner->location : NULL,
                                   .sound_left_out = &left_out,
                                   .live = !owner->waits,
                                   .fps =
                                       facts && facts->fps > 0 ? facts->fps : self->settings->fps};
    const saccade_status status =
        picture_writer_open(self->target, &options, &state->writer, error);
    char message[EVENT_MESSAGE_BYTES];
    snprintf(message, sizeof message,
             "FFmpeg can neither copy nor convert a sound track (%s), so %.200s lacks it",
             left_out ? left_out : "", self->target);
    if (left_out)
        event_queue_tell(owner->events, message);
    state->hides = settings_hide_faces(self->settings);
    state->draws = draws;
    redactor_init(&state->pictures, state->writer, settings_redact_style(self->settings), draws);
    return status;
}

static saccade_status open_annotation(sink *self, saccade_error *error) {
    return open_pictures(self, true, error);
}

static saccade_status open_redaction(sink *self, saccade_error *error) {
    return open_pictures(self, false, error);
}

/* A damaged frame keeps its place in a redacted file, so that the count stays the source's. */
static bool wants_frame(sink *self, const saccade_frame *frame) {
    picture_sink *state = self->state;
    const picture_target target = picture_writer_target(state->writer);
    const bool keeps_place = !state->draws && self->sources[self->first_source].waits &&
                             !frame->result.file && !frame_has_result(&frame->result) &&
                             (target == TARGET_VIDEO || target == TARGET_STREAM);
    if (frame->masks.size)
        redactor_take_early_masks(&state->pictures, frame->result.frame, &frame->masks);
    return frame_has_pixels(frame) || keeps_place;
}

static saccade_status take_frame(sink *self, const saccade_frame *frame, saccade_error *error) {
    picture_sink *state = self->state;
    picture *copy = redactor_next_picture(&state->pictures);
    if (frame_has_pixels(frame))
        TRY(!state->draws && picture_writer_target(state->writer) == TARGET_VIDEO
                ? frame_to_video_picture(frame, copy, &state->scratch, error)
                : frame_to_rgb_picture(frame, copy, &state->scratch, error));
    if (state->hides)
        return redactor_add(&state->pictures, &frame->result, &frame->masks, error);
    annotate_draw(copy->pixels.data, &frame->result);
    const picture_label label = {.frame = frame->result.frame, .time_ns = frame->result.media_ns};
    return picture_writer_add(state->writer, copy, label, error);
}

static saccade_status close_pictures(sink *self, saccade_error *error) {
    picture_sink *state = self->state;
    if (!state)
        return SACCADE_OK;
    const saccade_status drained = redactor_drain(&state->pictures, error);
    const saccade_status closed =
        picture_writer_close(state->writer, drained == SACCADE_OK ? error : NULL);
    redactor_free(&state->pictures);
    bytes_free(&state->scratch);
    sink_free_state(self, NULL);
    return drained == SACCADE_OK ? closed : drained;
}

#define PICTURE_SINK(name)                                                                         \
    .setting = #name, .offset = offsetof(saccade_settings, name), .writes = WRITES_PICTURES,       \
    .queue_frames = 4, .loss_event = "picture_lost", .wants = wants_frame, .take = take_frame,     \
    .close = close_pictures

const sink_kind ANNOTATE_SINK = {PICTURE_SINK(annotate), .open = open_annotation};
const sink_kind REDACT_SINK = {PICTURE_SINK(redact), .keeps_names = true, .check = check_redaction,
                               .open = open_redaction};
