/* One frame's way from the source to the backlog: read ahead, wait for its release, decode. */
#ifndef SACCADE_STREAM_INPUT_CAPTURE_H
#define SACCADE_STREAM_INPUT_CAPTURE_H

#include "pipeline/stream/input.h"

/* Starts the capture thread, which waits for the clock. */
saccade_status input_start_thread(frame_input *input, saccade_error *error);

/* With no capture thread: takes one frame from the source to the backlog, or ends the input. */
void input_capture(frame_input *input);

#endif
