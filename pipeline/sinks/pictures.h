/* What the sinks that write a source's frames as pictures or video share. */
#ifndef SACCADE_SINKS_PICTURES_H
#define SACCADE_SINKS_PICTURES_H

#include "pipeline/sinks/sink.h"
#include "stages/output/picture_writer.h"

/* Opens the sink's target for its one source. Close what it gives even if it fails. */
saccade_status sink_open_pictures(const sink *self, bool needs_sound, picture_writer **opened,
                                  saccade_error *error);

saccade_status frame_to_rgb_picture(const saccade_frame *frame, picture *copy, byte_buffer *scratch,
                                    saccade_error *error);

/* Keeps the planes of a frame that has them, and so its exact colours. Else it gives RGB. */
saccade_status frame_to_video_picture(const saccade_frame *frame, picture *copy,
                                      byte_buffer *scratch, saccade_error *error);

#endif
