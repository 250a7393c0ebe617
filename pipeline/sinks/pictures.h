/* A frame's pixels as a picture that a sink may change. These decode, so keep them off the
 * detector's thread. */
#ifndef SACCADE_SINKS_PICTURES_H
#define SACCADE_SINKS_PICTURES_H

#include "pipeline/sinks/sink.h"
#include "stages/output/picture.h"

/* Like frame_to_rgb, with the frame's masks applied if its source's settings ask for that. */
saccade_status frame_to_shown_rgb(const saccade_frame *frame, const saccade_settings *settings,
                                  byte_buffer *rgb, byte_buffer *scratch, saccade_error *error);

saccade_status frame_to_rgb_picture(const saccade_frame *frame, picture *copy, byte_buffer *scratch,
                                    saccade_error *error);

/* Keeps the planes of a frame that has them, and so its exact colours. Else it gives RGB. */
saccade_status frame_to_video_picture(const saccade_frame *frame, picture *copy,
                                      byte_buffer *scratch, saccade_error *error);

#endif
