/* One source's way through the run: its input, its place on the device, the causes of its misses,
 * its tracks and its visits. Apart from the input, only the detector's thread uses it. */
#ifndef SACCADE_STREAM_STREAM_H
#define SACCADE_STREAM_STREAM_H

#include "pipeline/device/device.h"
#include "pipeline/stream/degrade.h"
#include "pipeline/stream/input_capture.h"
#include "pipeline/stream/input_source.h"
#include "pipeline/stream/miss_cause.h"
#include "pipeline/stream/stage_list.h"

/* What the streams of a run share. */
typedef struct {
    shared_device device;
    run_sinks sinks;
    detector_signals detector;
    /* Of the detector's thread. */
    bool has_own_thread;  /* it is not the caller's */
    int64_t preempted_ns; /* its time without a CPU, when it last finished a frame */
} stream_context;

typedef struct {
    stream_context *context;
    int lane;
    saccade_settings settings;
    char *location; /* NULL if its frames are pushed */
    event_queue events;
    frame_input input;
    frame_pool bare_frames; /* for the results that have no pixels */
    engine_use use;
    bool has_tracks;
    saccade_frame *first; /* read ahead of the clock, to warm up on; or NULL */
    int64_t decode_ns;    /* of its first frame, if the run has several sources */
    byte_buffer run_info; /* a JSON object that the owner leaves open, for the dates */

    degrade_policy degrade;
    usual_times usual;
    stream_people people;
    const sink_runner *crops; /* or NULL */
    saccade_frame *running;
    detector_times times;                 /* of that frame */
    int64_t preempted_at_ns, away_at_ns;  /* the context's counts when it was taken */
    int64_t blocked_since_ns, blocked_ns; /* by results that the caller has not collected */
    bool has_delivered;
    saccade_error failure; /* that ended its detection */
} frame_stream;

/* Copies the settings, and makes the stream known to the sinks. After this, close it. */
saccade_status stream_init(frame_stream *stream, stream_context *context,
                           const saccade_settings *settings, saccade_error *error);

/* These two may block, and each stream's may run on a thread of its own. */
saccade_status stream_open_source(frame_stream *stream, saccade_error *error);
saccade_status stream_prime(frame_stream *stream, saccade_error *error);

/* Plans for frames like this one in the first `frame_count` of the pool, and measures each level.
 */
saccade_status stream_warm_up(frame_stream *stream, saccade_frame *first, int frame_count,
                              saccade_error *error);

/* Begins the frame that the scheduler chose. It returns a result only if that fails at once. */
saccade_frame *stream_submit(frame_stream *stream);

/* Goes on with the running frame, and returns it once it is a result. */
saccade_frame *stream_collect(frame_stream *stream, bool to_the_end);

/* The oldest frame as a result with no pixels: dropped with `SACCADE_CAUSE_STOPPED`, unless it has
 * missed already. NULL if the caller has too many results uncollected. */
saccade_frame *stream_take_missed(frame_stream *stream);

/* Once the source is open. */
saccade_status stream_open_visits(frame_stream *stream, saccade_error *error);

/* Gives the result its visits, and the sinks the frame. */
void stream_deliver(frame_stream *stream, saccade_frame *frame);

/* Appends to `leavings` those of the visits that are still open, and tells the sinks. */
void stream_end_visits(frame_stream *stream, byte_buffer *leavings);

/* For a result that the caller is done with. */
void stream_recycle(frame_stream *stream, saccade_frame *frame);

void stream_free(frame_stream *stream);

#endif
