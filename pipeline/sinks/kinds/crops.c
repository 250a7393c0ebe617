/* --crops: each visit's best face. A better one replaces the file, so the crop is there from the
 * arrival on, and no frame is kept. */
#include "pipeline/sinks/sink.h"

#include "platform/base/error.h"
#include "stages/output/crop/crop_folder.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    /* Sources under the whole run's cap share the first one's place. Others have their own. */
    crop_folder folders[SACCADE_MAX_SOURCES], *of_source[SACCADE_MAX_SOURCES];
    byte_buffer rgb, scratch;
    face_crop crop;
} crops;

static saccade_status check_folder(const sink *self, saccade_error *error) {
    return strcmp(self->target, "-") == 0
               ? FAIL(error, SACCADE_ERROR_USAGE, "--crops takes a folder, not standard output")
               : SACCADE_OK;
}

static saccade_status open_crops(sink *self, saccade_error *error) {
    crops *state = self->state = calloc(1, sizeof *state);
    if (!state)
        return FAIL_MEMORY(error, self->target);
    crop_folder *shared = NULL;
    for (size_t index = 0; index < self->source_count; index++) {
        if (!sink_serves(self, index))
            continue;
        const int cap = self->sources[index].settings->max_crops;
        crop_folder *folder = &state->folders[index];
        if (cap == self->for_all->max_crops)
            folder = shared = shared ? shared : folder;
        folder->path = self->target;
        folder->most_crops = (size_t)cap;
        folder->sources[folder->source_count++] = self->sources[index].name;
        state->of_source[index] = folder;
    }
    for (size_t index = 0; index < self->source_count; index++)
        if (state->folders[index].path)
            TRY(crop_folder_open(&state->folders[index], error));
    return SACCADE_OK;
}

static bool has_crops(sink *self, const saccade_frame *frame) {
    (void)self;
    return frame->crops.size && frame_has_pixels(frame);
}

static saccade_status take_frame(sink *self, const saccade_frame *frame, saccade_error *error) {
    crops *state = self->state;
    const saccade_visit *visits = (const saccade_visit *)(const void *)frame->crops.data;
    TRY(frame_to_rgb(frame, &state->rgb, &state->scratch, error));
    for (size_t index = 0; index < frame->crops.size / sizeof *visits; index++) {
        align_face(state->rgb.data, frame->result.width, frame->result.height,
                   &visits[index].best_face, &state->crop);
        TRY(crop_folder_save(state->of_source[frame->result.source_index], visits[index].crop_name,
                             &state->crop, error));
    }
    return SACCADE_OK;
}

static saccade_status close_crops(sink *self, saccade_error *error) {
    crops *state = self->state;
    if (state) {
        for (size_t index = 0; index < self->source_count; index++)
            crop_folder_close(&state->folders[index]);
        bytes_free(&state->rgb);
        bytes_free(&state->scratch);
    }
    return sink_free_state(self, error);
}

const sink_kind CROPS_SINK = {.setting = "crops",
                              .offset = offsetof(saccade_settings, crops),
                              .can_share = true,
                              .writes = WRITES_CROPS,
                              .queue_frames = 3,
                              .loss_event = "crop_lost",
                              .check = check_folder,
                              .open = open_crops,
                              .wants = has_crops,
                              .take = take_frame,
                              .close = close_crops};
