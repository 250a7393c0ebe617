/* Turns frames into the bytes of a recording, which source_open replays. */
#ifndef SACCADE_CAPTURE_MUXER_H
#define SACCADE_CAPTURE_MUXER_H

#include "stages/capture/source.h"

typedef struct muxer muxer;

/* SACCADE_ERROR_OUTPUT, with what to install, if FFmpeg cannot be had. */
saccade_status muxer_open(const source_facts *facts, muxer **opened, saccade_error *error);

/* Appends to `bytes` all that is needed to replay this frame. `number` counts the source's frames,
 * so a jump is a gap. Failed frames wait for the first picture, which the header describes. */
saccade_status muxer_add(muxer *writer, const source_frame *frame, uint64_t number, int64_t time_ns,
                         byte_buffer *bytes, saccade_error *error);

/* Appends what is still waiting, and an index that only other programs use. */
saccade_status muxer_finish(muxer *writer, byte_buffer *bytes, saccade_error *error);
void muxer_close(muxer *writer);

#endif
