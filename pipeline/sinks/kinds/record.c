/* --record: a source's frames as they came, with their times. */
#include "pipeline/sinks/sink.h"

#include "platform/base/error.h"
#include "platform/base/output_file.h"
#include "platform/os/clock.h"
#include "stages/capture/recording/muxer.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    muxer *format;
    output_file file;
    int64_t synced_ns;
    byte_buffer bytes;
    bool wrote_frame, broken;
} recording;

static saccade_status open_recording(sink *self, saccade_error *error) {
    const sink_source *recorded = &self->sources[self->first_source];
    if (!recorded->location)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "record needs a source; pushed frames are not recorded");
    /* A source that did not open has failed alone, and leaves nothing to record. */
    if (!recorded->facts)
        return SACCADE_OK;
    recording *state = self->state = calloc(1, sizeof *state);
    if (!state)
        return FAIL_MEMORY(error, "the recorder");
    TRY(muxer_open(recorded->facts, &state->format, error));
    return output_open(&state->file, self->target, OUTPUT_REPLACES, error);
}

/* The bytes survive the end of the process at once, and a power cut after about a second. If they
 * do not all fit, the file keeps none; should that fail too, a replay passes over the torn frame.
 */
static saccade_status append(recording *state, saccade_error *error) {
    output_file *file = &state->file;
    const off_t size = file->has_begun ? output_size(file) : 0;
    const saccade_status status = output_write(file, state->bytes.data, state->bytes.size, error);
    if (status != SACCADE_OK && file->is_regular && ftruncate(file->descriptor, size) != 0)
        return status;
    if (status != SACCADE_OK || clock_now_ns() - state->synced_ns < NS_PER_S)
        return status;
    state->synced_ns = clock_now_ns();
    return output_sync(file, error);
}

static saccade_status write_frame(recording *state, const source_frame *picture,
                                  frame_timing timing, saccade_error *error) {
    bytes_clear(&state->bytes);
    state->wrote_frame = state->broken = true;
    TRY(muxer_add(state->format, picture, timing.number, timing.media_ns, &state->bytes, error));
    TRY(append(state, error));
    state->broken = false;
    return SACCADE_OK;
}

static saccade_status take_frame(sink *self, const saccade_frame *frame, saccade_error *error) {
    return write_frame(self->state, &frame->picture, frame->timing, error);
}

static saccade_status write_ending(const sink *self, recording *state, saccade_error *error) {
    /* A gap shows only before a frame, so the last lost one is kept as a failure. */
    static const source_frame LOST = {.failure = "the recorder lost this frame to a slow disk"};
    if (self->ends_in_loss)
        TRY(write_frame(state, &LOST, self->last_lost, error));
    if (!state->wrote_frame)
        return SACCADE_OK;
    bytes_clear(&state->bytes);
    TRY(muxer_finish(state->format, &state->bytes, error));
    state->synced_ns = clock_now_ns() - NS_PER_S;
    return append(state, error);
}

static saccade_status close_recording(sink *self, saccade_error *error) {
    recording *state = self->state;
    if (!state)
        return SACCADE_OK;
    const saccade_status ended = state->broken ? SACCADE_OK : write_ending(self, state, error);
    const saccade_status closed = output_close(&state->file, ended == SACCADE_OK ? error : NULL);
    muxer_close(state->format);
    bytes_free(&state->bytes);
    sink_free_state(self, NULL);
    return ended == SACCADE_OK ? closed : ended;
}

/* The queue is about a second of a camera, which is also the most that a killed run can lose. */
const sink_kind RECORD_SINK = {.setting = "record",
                               .offset = offsetof(saccade_settings, record),
                               .writes = WRITES_RECORDING,
                               .feed = SINK_CAPTURED,
                               .queue_frames = 30,
                               .loss_event = "record_gap",
                               .open = open_recording,
                               .take = take_frame,
                               .close = close_recording};
