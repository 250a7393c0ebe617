/* The one frame object, and its pool. A frame only moves forward: its input fills `picture` and
 * `timing`, the engine and the stream fill the rest, and from its delivery on it is only read. */
#ifndef SACCADE_PIPELINE_FRAME_H
#define SACCADE_PIPELINE_FRAME_H

#include "pipeline/events.h"
#include "pipeline/settings/settings.h"
#include "platform/gpu/external_memory.h"
#include "platform/image/image.h"
#include "platform/os/event_fd.h"
#include "stages/capture/source.h"
#include "stages/output/frame_log.h"

#include <stdatomic.h>

enum {
    FRAME_DETAIL_BYTES = 224
};

/* What the input knows of a frame's time. Moments are on the monotonic clock. */
typedef struct {
    uint64_t number;
    int64_t release_ns; /* when its deadline starts */
    int64_t media_ns;   /* its own timestamp, since the source's first frame */
    int64_t dequeued_ns;
    int64_t source_ns, decode_ns; /* its first two stages; the rest until it is taken queues */
    int64_t preempted_ns;         /* within those two */
    saccade_cause source_cause;   /* what `source_ns` was mostly spent on */
    saccade_cause skip_cause;     /* what to blame if it is not even decoded */
} frame_timing;

typedef struct frame_pool frame_pool;

struct saccade_frame {
    saccade_result result; /* first, so that a result leads back to its frame */
    frame_timing timing;
    source_frame picture;     /* the source's pixels or encoded bytes; see frame_has_pixels */
    external_memory external; /* for pixels in CUDA memory */
    bool gpu_refused_jpeg;    /* so the engine decoded it on the host after all */
    plane dumps[DUMP_COUNT];  /* the stages' planes that the settings dump */
    size_t unreported_faces;  /* that follow the result's own: too faint, or outside its limits */
    size_t unreported_heads;
    byte_buffer masks; /* what redaction hides */
    byte_buffer crops; /* a saccade_visit for each face that is its visit's best so far */
    event_batch events;
    board_telemetry telemetry;
    bool has_telemetry;
    const char *run_info; /* its source's, as one line of JSON */

    /* What the fields above point into. */
    byte_buffer faces, heads, visits, crossings, note_text;
    saccade_line_count line_counts[SACCADE_MAX_LINES];
    saccade_note notes[SACCADE_MAX_STAGES];
    shared_buffer dump_memory[DUMP_COUNT];
    char detail[FRAME_DETAIL_BYTES];

    frame_pool *pool;
    atomic_int references;
    saccade_frame *next_free;
};

/* All zeros is a closed one. */
struct frame_pool {
    event_fd *returned; /* signalled when a frame comes back to an empty pool; or NULL */
    int quarter_turns;  /* that make its pictures upright */
    void *owner;        /* of the pool, for whoever hands its frames to a caller */
    saccade_frame *frames;
    int count;
    atomic_int free_count;
    monitor guard;
    saccade_frame *first_free; /* a stack, so that a run that keeps up touches few buffers */
};

/* Frames come out in the order of `frames` at first. Their pixels are allocated when needed. */
saccade_status frame_pool_open(frame_pool *pool, int count, const memory_kind *memory,
                               saccade_error *error);
void frame_pool_close(frame_pool *pool);

/* A frame with one reference, or NULL if every one is in use. */
saccade_frame *frame_pool_take(frame_pool *pool);

/* Makes its result one that has nothing measured. */
void frame_clear_result(saccade_frame *frame);

/* Whoever wants a frame later takes a reference, and gives it up from any thread. */
saccade_frame *frame_retain(const saccade_frame *frame);
void frame_release(saccade_frame *frame);

/* Moves lent pixels on the host into the frame's own memory. Nobody else may be reading them. */
saccade_status frame_own_pixels(saccade_frame *frame, saccade_error *error);

/* If a copy of its pixels in CUDA memory was begun for the sinks, they are that copy afterwards. */
saccade_status frame_end_copy(saccade_frame *frame, saccade_error *error);

/* False for a dropped or failed frame, and for one that lies in CUDA memory. */
bool frame_has_pixels(const saccade_frame *frame);

/* Replaces `rgb` with the picture that the faces' coordinates are in: in colour, upright, three
 * bytes a pixel, unpadded. It decodes, so keep it off the detector's thread. */
saccade_status frame_to_rgb(const saccade_frame *frame, byte_buffer *rgb, byte_buffer *scratch,
                            saccade_error *error);

/* Its result with every face and head that was found, reported or not: those to hide. */
saccade_result frame_as_found(const saccade_frame *frame);

/* The frame as a line of a log. */
frame_record frame_as_record(const saccade_frame *frame, bool names_source, bool with_run_info);

#endif
