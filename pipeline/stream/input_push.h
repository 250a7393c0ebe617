/* The caller as a source: its frames enter the backlog as any source's do. */
#ifndef SACCADE_STREAM_INPUT_PUSH_H
#define SACCADE_STREAM_INPUT_PUSH_H

#include "pipeline/stream/input.h"

/* SACCADE_ERROR_USAGE for a frame that cannot be. With `reads`, it must have its pixels. */
saccade_status input_check_pushed(const frame_input *input, const saccade_input *given, bool reads,
                                  saccade_error *error);

/* Takes a frame that was checked. SACCADE_AGAIN if there is no room, and SACCADE_END if the source
 * has ended. With `may_lend`, the caller waits for the result, so the prepared buffer can be read
 * in place. */
saccade_status input_push(frame_input *input, const saccade_input *given, bool may_lend,
                          saccade_error *error);

/* A frame like `given`, in a slot, to warm up on. Recycle it afterwards. */
saccade_status input_make_like(frame_input *input, const saccade_input *given, saccade_frame **made,
                               saccade_error *error);

/* Makes the pixels of a delivered frame outlast the caller's memory that they lie in. */
saccade_status input_keep_pixels(frame_input *input, saccade_frame *frame, saccade_error *error);

#endif
