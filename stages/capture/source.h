/* A source of frames. Reading is apart from decoding, so that a paced replay can fetch a frame's
 * bytes ahead of its release, count only the decode against its deadline, or skip the decode. */
#ifndef SACCADE_CAPTURE_SOURCE_H
#define SACCADE_CAPTURE_SOURCE_H

#include "platform/base/event.h"
#include "platform/os/stop.h"
#include "stages/capture/frame.h"

#include <saccade/types.h>
#include <stdbool.h>

typedef struct source source;

typedef enum {
    CAPTURE_IO_AUTO = 0,
    CAPTURE_IO_USERPTR,
    CAPTURE_IO_MMAP,
    CAPTURE_IO_COPY
} capture_io;
typedef enum {
    CAPTURE_CLOCK_AUTO = 0,
    CAPTURE_CLOCK_DRIVER,
    CAPTURE_CLOCK_DEQUEUE
} capture_clock;

/* What the user said of the source. Zeros mean that they said nothing. */
typedef struct {
    int width, height;
    size_t stride;
    const char *format;
    saccade_range range;
    double fps;
    int stop_descriptor; /* becomes readable to end a blocked read with SACCADE_END; or -1 */
    int raw_shift;       /* -1 if they said nothing, like the next */
    int black_level;
    double gamma;
    bool needs_host_pixels; /* as soon as a frame is read, so none may lie in CUDA memory alone */
    bool decodes_on_gpu;    /* video goes to the hardware decoder, where it can */
    bool needs_gpu_decoder; /* so a machine that has none is an error */
    bool measures_decoding; /* for the load of a run of several sources */
    const char *ca; /* who may sign a camera's certificate: a file, "any", or NULL for the system */
    /* For cameras. */
    const memory_kind *memory; /* for the driver's buffers; NULL is host memory */
    int held_frames;           /* the most that the caller holds at once */
    capture_io io;
    capture_clock clock;
    const char *controls; /* "name=value,name=value" */
    int64_t timeout_ns;   /* of silence before giving up; for URLs too */
    bool manual_exposure; /* leave a raw sensor's exposure and gain alone */
    bool reconnect;       /* never give a camera up; the strings here must then outlive it */
    bool live_pipe;       /* whoever writes to the pipe sets the pace, and does not wait */
} source_options;

typedef struct {
    const char *kind; /* "image", "folder", "mjpeg", "y4m", "raw", "video", "recording", "camera" */
    bool stills;      /* its frames are unrelated pictures, each with a file name */
    bool rewindable;  /* false for a pipe */
    double fps;       /* 0 if it has no rate */
    uint64_t frame_count; /* 0 if unknown */
    size_t skipped_files; /* files in a folder that are not pictures */
    bool timestamped;     /* its frames carry their own times, whatever its rate */
    bool live;            /* it sets its own pace and cannot wait, as a camera does */
    /* For cameras; the strings are NULL for other sources. */
    const char *mode;    /* what the driver granted, such as "1280x720 MJPG at 30 fps" */
    const char *io;      /* "userptr", "mmap" or "copy" */
    int copies;          /* of each frame, on its way to the shared buffer */
    const char *clock;   /* the name of the clock that latency runs from */
    bool clock_trusted;  /* false if it fell back to dequeue time unasked */
    bool start_of_frame; /* timestamps come before readout, so the default deadline is doubled */
    bool piped;          /* its bytes come through a pipe, whose writer may stall or hang up */
    /* A video frame's cost on one core and in the hardware decoder; 0 if none, -1 if unknown. */
    int64_t decode_cpu_ns, decode_engine_ns;
    int most_held_frames; /* that a video's decoder has held back so far */
    int quarter_turns;    /* clockwise, that its frames still need to be upright */
    bool networked;       /* a live URL, whose end is a hang-up */
} source_facts;

/* `name` is a path, or "-" for standard input. Content decides what it is. */
saccade_status source_open(const char *name, const source_options *options, source **opened,
                           saccade_error *error);

/* The name for logs and messages, with no password or token. */
void source_public_name(const char *name, char *text, size_t size);

const source_facts *source_describe(const source *input);

/* Call it as the run's clock starts. A live URL leaves out what piled up while it was being opened,
 * and from then on skips to a key frame once it is `most_lag_ns` behind; with 0, never. A live pipe
 * takes its next frame as just come. */
void source_begin(source *input, int64_t most_lag_ns);

/* Fetches the next frame's bytes, and may block. It releases the frame's earlier pixels; release
 * the last ones before the source is closed. SACCADE_END after the last frame.
 * SACCADE_ERROR_FRAME uses up one frame, with `file` set; any other error ends the source. */
saccade_status source_read(source *input, source_frame *frame, saccade_error *error);

/* Turns the bytes into `pixels`, and gives the same again if called twice. SACCADE_ERROR_FRAME for
 * a corrupt frame. Call it from the thread that reads. */
saccade_status source_decode(source *input, source_frame *frame, saccade_error *error);

/* The buffers that frames may borrow, so that work on them can be planned ahead. */
const shared_buffer *source_buffers(const source *input, size_t *count);

/* How many of them frames have now. */
int source_lent_buffers(const source *input);

/* Hands over one waiting event, whose message lasts until the next read. Call it from the thread
 * that reads. */
bool source_take_event(source *input, run_event *event);

/* True if another frame's first bytes can be had now. Never blocks. */
bool source_has_more(source *input);

/* True if `path` is a file that this source reads, which no output may overwrite. */
bool source_reads_file(const source *input, const char *path);

saccade_status source_rewind(source *input, saccade_error *error);
void source_close(source *input);

/* Replaces `rgb` with a decoded frame in colour, three bytes a pixel and unpadded, for people to
 * look at. It needs no source, so it can run on a sink's thread. A JPEG comes at its full size,
 * whatever `reduce` says. The pixels must not be in CUDA memory. */
saccade_status source_frame_to_rgb(const source_frame *frame, byte_buffer *rgb,
                                   saccade_error *error);

#endif
