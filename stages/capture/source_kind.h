/* What each kind of source implements. Only stages/capture includes this. */
#ifndef SACCADE_CAPTURE_SOURCE_KIND_H
#define SACCADE_CAPTURE_SOURCE_KIND_H

#include "platform/image.h"
#include "stages/capture/source.h"

/* Each does the work of the source_ function of its name. All but `read` and `close` may be NULL.
 *
 * `read` gets a frame with no encoding, file, image, borrowed buffer, times or losses. It either
 * fills `encoded` and sets `encoding` (source_frame_set_encoded), for the shared decoders, or puts
 * pixels in `pixels` or `borrowed` and describes them (source_frame_set_pixels). */
typedef struct {
    saccade_status (*read)(source *input, source_frame *frame, saccade_error *error);
    /* Finishes a frame that has no encoding. It may be called twice, or never. */
    saccade_status (*decode)(source *input, source_frame *frame, saccade_error *error);
    /* Called only while `frame->borrowed` is set, which is cleared afterwards. */
    void (*release)(source *input, source_frame *frame);
    const shared_buffer *(*buffers)(const source *input, size_t *count);
    bool (*take_event)(source *input, run_event *event);
    bool (*has_more)(source *input);
    bool (*reads_file)(const source *input, const char *path);
    saccade_status (*rewind)(source *input, saccade_error *error);
    /* Frees the whole object. */
    void (*close)(source *input);
} source_kind;

/* The first member of each kind's own struct. It starts as zeros; the kind sets the first two. */
struct source {
    const source_kind *kind;
    source_facts facts;
    /* The rest belongs to source.c. */
    char *name;
    source_options options; /* without its strings */
    bool is_camera;
    bool gave_frame;
    struct jpeg_reader *reader; /* kept from frame to frame */
};

/* Copies a compressed picture, so that a driver's buffer can go back at once. */
saccade_status source_frame_set_encoded(source_frame *frame, frame_encoding encoding,
                                        const void *data, size_t size, saccade_error *error);

/* Sets `image`, `fourcc` and `size` for a frame whose chroma planes, if any, follow its luma.
 * `image.range` is left AUTO, and `image.raw` holds only the layout's bits. */
void source_frame_set_pixels(source_frame *frame, const pixel_layout *layout, const uint8_t *data,
                             int width, int height, size_t stride);

/* The exact layout of `frame->image`. */
const pixel_layout *source_frame_layout(const source_frame *frame);

/* Opens a V4L2 node. After a failure, `opened` is NULL and nothing is left to close. */
saccade_status camera_open(const char *path, const source_options *options, source **opened,
                           saccade_error *error);

#endif
