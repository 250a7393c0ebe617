/* --dump: a stage's plane for each frame. The targets are in the order of the stages. */
#include "pipeline/sinks/sink.h"

#include "platform/base/error.h"
#include "stages/output/encode/dump.h"

#include <stdlib.h>

static saccade_status open_folder(sink *self, saccade_error *error) {
    self->state = calloc(1, sizeof(byte_buffer));
    return self->state ? SACCADE_OK : FAIL_MEMORY(error, self->target);
}

static saccade_status take_frame(sink *self, const saccade_frame *frame, saccade_error *error) {
    return dump_write(self->target, frame->result.frame, frame->dumps[self->target_index],
                      self->state, error);
}

static saccade_status close_folder(sink *self, saccade_error *error) {
    if (self->state)
        bytes_free(self->state);
    return sink_free_state(self, error);
}

const sink_kind DUMP_SINK = {.setting = "dump",
                             .offset = offsetof(saccade_settings, dumps),
                             .more_targets = DUMP_COUNT - 1,
                             .writes = WRITES_PLANES,
                             .queue_frames = 4,
                             .loss_event = "picture_lost",
                             .open = open_folder,
                             .take = take_frame,
                             .close = close_folder};
