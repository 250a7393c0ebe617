/* Counts the frames that a live source owes while capture is blocked in its read, so that a dead
 * camera shows in the log, the metrics and the visits while it is dead. */
#ifndef SACCADE_STREAM_INPUT_OUTAGE_H
#define SACCADE_STREAM_INPUT_OUTAGE_H

#include "pipeline/stream/input.h"

saccade_status input_watch_for_outages(frame_input *input, saccade_error *error);

/* source_read, during which the timetable is the watcher's. */
saccade_status input_read_watched(frame_input *input, source_frame *picture, saccade_error *error);

/* True for a camera's frame that was counted as lost before it came. */
bool input_has_given_up(const frame_input *input, const source_frame *picture);

/* For each frame of the run: leaves in `lost_before` only what has not been counted. */
void input_follow_outage(frame_input *input, source_frame *picture, bool was_read);

#endif
