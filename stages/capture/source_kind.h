/* What each kind of source implements. Only stages/capture includes this. */
#ifndef SACCADE_CAPTURE_SOURCE_KIND_H
#define SACCADE_CAPTURE_SOURCE_KIND_H

#include "platform/base/event.h"
#include "platform/image/image.h"
#include "stages/capture/files/byte_stream.h"
#include "stages/capture/source.h"
#include "stages/capture/timing/arrival.h"

#include <stdatomic.h>

/* Each does the work of the source_ function of its name. All but `read` and `close` may be NULL.
 *
 * `read` gets a cleared frame. It gives it compressed bytes for the shared decoders
 * (source_frame_set_encoded), pixels in its own memory (source_frame_set_pixels, or pixels_copy),
 * or pixels that it lends. */
typedef struct {
    saccade_status (*read)(source *input, source_frame *frame, saccade_error *error);
    /* Finishes a frame that has no encoding. It may be called twice, or never. */
    saccade_status (*decode)(source *input, source_frame *frame, saccade_error *error);
    const shared_buffer *(*buffers)(const source *input, size_t *count);
    void (*begin)(source *input, int64_t most_lag_ns);
    /* For a kind that keeps events of its own, beside those in `events`. */
    bool (*take_event)(source *input, run_event *event);
    bool (*has_more)(source *input);
    bool (*reads_file)(const source *input, const char *path);
    saccade_status (*rewind)(source *input, saccade_error *error);
    /* Frees the whole object. */
    void (*close)(source *input);
} source_kind;

/* The first member of each kind's own struct. It starts as zeros; the kind sets the first group. */
struct source {
    const source_kind *kind;
    source_facts facts;
    event_batch events;
    const byte_stream *stream; /* that it reads, or NULL */
    atomic_int lent_buffers;
    source *delegate; /* that it stood in for, and closes; it answers all but `read` */
    bool is_hopeless; /* its open failed in a way that no later try would mend */
    /* The rest belongs to source.c. */
    char *name;
    source_options options; /* without its strings */
    bool is_camera;
    bool gave_frame, decoded_frame;
    bool stretches_levels;
    arrival_clock pipe_clock;
    struct jpeg_reader *reader; /* kept from frame to frame */
};

/* frame_levels.c. What the user says of the samples wins over what a file says; a camera weighs it
 * itself. A Y16 frame that uses little of its range becomes GREY. */
level_choice source_level_choice(const source_options *options);
void source_override_levels(const source *input, saccade_image *image);
saccade_status source_stretch_levels(source *input, source_frame *frame, saccade_error *error);

/* unused_options.c: a notice of each option that has no effect on this source, and of each that
 * has none on samples like its first frame's. */
void source_notice_unused_options(source *input, const source_options *options);
void source_notice_unused_levels(source *input, const source_frame *first);

/* True for a name that FFmpeg is to open. */
bool source_is_url(const char *name);

/* True for a --format, which may be NULL, that means MJPEG. */
bool source_names_mjpeg(const char *format);

/* Opens a V4L2 node. After a failure, `opened` is NULL and nothing is left to close. */
saccade_status camera_open(const char *path, const source_options *options, source **opened,
                           saccade_error *error);

#endif
