/* A source that stalls or hangs up: ends the wait for it, and accounts for the frames it owed. */
#ifndef SACCADE_STREAM_INPUT_SILENCE_H
#define SACCADE_STREAM_INPUT_SILENCE_H

#include "pipeline/stream/input.h"

/* With --duration, a pipe is not waited for without end: call the first before its open, and with a
 * NULL `location` before its first read. The second turns that end into an error. */
void input_limit_first_wait(frame_input *input, const char *location);
saccade_status input_explain_first_wait(const frame_input *input, saccade_status status,
                                        saccade_error *error);

/* Call it before each read of the run. */
void input_limit_silence(frame_input *input);

/* After a read that took `waited_ns` and ended the source: logs the frames that were still due, and
 * returns how the source ends. */
saccade_status input_account_for_end(frame_input *input, int64_t waited_ns, saccade_error *ending);

#endif
