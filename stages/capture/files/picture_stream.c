/* MJPEG, and other pictures one after another. A picture is handed over at its last byte. */
#include "platform/base/error.h"
#include "stages/capture/files/picture_splitter.h"
#include "stages/capture/files/replay_kinds.h"

#include <stdlib.h>

enum {
    /* A file with more than this after its first picture has a trailer, not padding. */
    MAX_PADDING_BYTES = 8 << 20,
    MAX_PROBED_PICTURES = 4
};

typedef struct {
    source base;
    byte_stream stream;
    picture_splitter splitter;
} picture_stream;

static saccade_status picture_stream_read(source *input, source_frame *frame,
                                          saccade_error *error) {
    picture_stream *self = (picture_stream *)input;
    size_t size;
    TRY(splitter_find(&self->splitter, &size, error));
    TRY(source_frame_set_encoded(frame, self->splitter.encoding, stream_data(&self->stream), size,
                                 error));
    stream_consume(&self->stream, size);
    return SACCADE_OK;
}

static bool picture_stream_has_more(source *input) {
    picture_stream *self = (picture_stream *)input;
    while (!splitter_skip_padding(&self->splitter))
        if (!stream_top_up(&self->stream))
            return false;
    return true;
}

static saccade_status picture_stream_rewind(source *input, saccade_error *error) {
    picture_stream *self = (picture_stream *)input;
    self->splitter =
        (picture_splitter){.stream = &self->stream, .encoding = self->splitter.encoding};
    return stream_seek(&self->stream, 0, error);
}

static void picture_stream_close(source *input) {
    stream_close(&((picture_stream *)input)->stream);
    free(input);
}

saccade_status picture_stream_open(byte_stream *stream, frame_encoding encoding, source **opened,
                                   saccade_error *error) {
    static const source_kind KIND = {.read = picture_stream_read,
                                     .has_more = picture_stream_has_more,
                                     .rewind = picture_stream_rewind,
                                     .close = picture_stream_close};
    picture_stream *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, stream->name);
    self->base.kind = &KIND;
    self->base.facts = (source_facts){.kind = encoding == ENCODING_JPEG ? "mjpeg" : "pictures",
                                      .rewindable = stream->regular};
    self->stream = stream_take(stream);
    self->base.stream = &self->stream;
    self->splitter = (picture_splitter){.stream = &self->stream, .encoding = encoding};
    *opened = &self->base;
    return SACCADE_OK;
}

/* Phones append previews, depth maps and gain maps to a photograph, as further JPEGs. The name is
 * asked only where the content could be either. */
static bool is_next_frame(const char *name, frame_encoding encoding, const picture_walk *first,
                          const picture_walk *second) {
    if (encoding != ENCODING_JPEG || path_has_extension(name, ".mjpeg .mjpg"))
        return true;
    if (first->has_companions || !second->width)
        return false;
    return (second->width == first->width && second->height == first->height) ||
           !path_has_extension(name, ".jpg .jpeg");
}

saccade_status picture_stream_probe(byte_stream *stream, frame_encoding encoding, bool *is_stream,
                                    saccade_error *error) {
    picture_splitter splitter = {.stream = stream, .encoding = encoding};
    picture_walk first, next;
    *is_stream = false;
    saccade_status status = splitter_walk(&splitter, 0, &first, error);
    next = first;
    /* The second frame of a stream may be too damaged to tell by. */
    for (int tries = 0; status == SACCADE_OK && !*is_stream && tries < MAX_PROBED_PICTURES;
         tries++) {
        stream_consume(stream, next.offset);
        status = splitter_walk(&splitter, MAX_PADDING_BYTES, &next, error);
        *is_stream = status == SACCADE_OK && is_next_frame(stream->name, encoding, &first, &next);
    }
    if (status == SACCADE_ERROR_INPUT || status == SACCADE_ERROR_SYSTEM)
        return status;
    return stream_seek(stream, 0, error);
}
