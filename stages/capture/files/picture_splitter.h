/* Finds pictures one after another in a stream of bytes, whatever lies between them. */
#ifndef SACCADE_CAPTURE_PICTURE_SPLITTER_H
#define SACCADE_CAPTURE_PICTURE_SPLITTER_H

#include "stages/capture/files/byte_stream.h"
#include "stages/capture/picture/picture.h"

/* Set the first two, and leave the rest as zeros. */
typedef struct {
    byte_stream *stream;
    frame_encoding encoding;
    bool found_picture;
    int announced; /* multipart headers since the last picture */
} picture_splitter;

/* Leaves the next picture, whole or cut short, in the stream's first `size` bytes.
 * SACCADE_ERROR_FRAME stands for one that is too large, or that only its header told of. */
saccade_status splitter_find(picture_splitter *splitter, size_t *size, saccade_error *error);

/* The same, but SACCADE_END after `padding_limit` bytes with no picture. */
saccade_status splitter_walk(picture_splitter *splitter, size_t padding_limit, picture_walk *walk,
                             saccade_error *error);

/* Consumes what lies before the next picture. False if none starts in the bytes at hand. */
bool splitter_skip_padding(picture_splitter *splitter);

/* True for what a web camera sends before its first picture. */
bool starts_as_multipart(const uint8_t *data, size_t size);

#endif
