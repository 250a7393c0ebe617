/* How to open each source that is not a camera.
 *
 * Each sets `opened` as soon as there is something to close, also if it then fails. Those that get
 * a stream take it over then, with none of its bytes consumed. */
#ifndef SACCADE_CAPTURE_REPLAY_KINDS_H
#define SACCADE_CAPTURE_REPLAY_KINDS_H

#include "stages/capture/files/byte_stream.h"
#include "stages/capture/source_kind.h"

saccade_status image_open(const char *path, source **opened, saccade_error *error);
saccade_status folder_open(const char *path, source **opened, saccade_error *error);

/* Pictures of one encoding, one after another. */
saccade_status picture_stream_open(byte_stream *stream, frame_encoding encoding, source **opened,
                                   saccade_error *error);

/* Tells a file of many pictures from one picture with a trailer. It leaves the file rewound. */
saccade_status picture_stream_probe(byte_stream *stream, frame_encoding encoding, bool *is_stream,
                                    saccade_error *error);

saccade_status y4m_open(byte_stream *stream, source **opened, saccade_error *error);
saccade_status raw_open(byte_stream *stream, const source_options *options, source **opened,
                        saccade_error *error);

/* A recording or a video, through FFmpeg. */
saccade_status container_open(byte_stream *stream, const source_options *options, source **opened,
                              saccade_error *error);

saccade_status url_open(const char *url, const source_options *options, source **opened,
                        saccade_error *error);

/* True if `path` ends in one of `extensions`, such as ".jpg .jpeg", in any case. */
bool path_has_extension(const char *path, const char *extensions);

#endif
