/* Opens an input's source, and reads it through its loops. */
#ifndef SACCADE_STREAM_INPUT_SOURCE_H
#define SACCADE_STREAM_INPUT_SOURCE_H

#include "pipeline/stream/input.h"

/* Makes the pool, and opens the source, unless `location` is NULL. `memory` is NULL on the CPU. */
saccade_status input_open(frame_input *input, const char *location, const memory_kind *memory,
                          saccade_error *error);

/* Reads the first frame ahead of the clock. `first` is NULL unless it decodes. */
saccade_status input_prime(frame_input *input, saccade_frame **first, saccade_error *error);

/* Also passes the source's events on. */
saccade_status input_read(frame_input *input, saccade_frame *frame, saccade_error *error);

#endif
