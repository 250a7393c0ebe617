/* One source's way through the run: its input, its place on the device, its list of stages and
 * the causes of its misses. Apart from the input, only the detector's thread uses it. */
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
    uint64_t run;          /* the name by which its visits are told from other runs' */
    bool spins_for_stages; /* threads do not sleep around handing a frame to a user's stage */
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
    int64_t user_cpu_ns;  /* that the user's stages computed for, while warming up */
    byte_buffer run_info; /* a JSON object that the owner leaves open, for the dates */

    degrade_policy degrade;
    usual_times usual;
    stage_overrun overrun;
    stage_list stages;
    saccade_frame *running;
    detector_times times;                 /* of that frame */
    int64_t preempted_at_ns, away_at_ns;  /* the context's counts when it was taken */
    int64_t blocked_since_ns, blocked_ns; /* by results that the caller has not collected */
    bool has_delivered, told_stage_failure;
    saccade_error failure; /* that ended its detection */
} frame_stream;

/* Copies the settings, and makes the stream known to the sinks. After this, close it. */
saccade_status stream_init(frame_stream *stream, stream_context *context,
                           const saccade_settings *settings, saccade_error *error);

/* These two may block, and each stream's may run on a thread of its own. */
saccade_status stream_open_source(frame_stream *stream, saccade_error *error);
saccade_status stream_prime(frame_stream *stream, saccade_error *error);

/* After the source, also if that failed. */
saccade_status stream_open_stages(frame_stream *stream, saccade_error *error);

/* Plans for frames like this one in the first `frame_count` of the pool, and measures each level.
 */
saccade_status stream_warm_up(frame_stream *stream, saccade_frame *first, int frame_count,
                              saccade_error *error);

/* The same for the user's stages, which run it on their thread if they have one. The second call
 * waits for them, unless they are stuck. */
saccade_status stream_begin_user_warm_up(frame_stream *stream, const saccade_frame *first,
                                         saccade_error *error);
void stream_end_user_warm_up(frame_stream *stream);

/* Begins the frame that the scheduler chose. It returns a result only if that fails at once. */
saccade_frame *stream_submit(frame_stream *stream);

/* Goes on with the running frame, and returns it once it is a result. `to_the_end` waits for the
 * device, and never for the user's stages. */
saccade_frame *stream_collect(frame_stream *stream, bool to_the_end);

/* True if the source keeps its frames for as long as a user's stage takes. */
bool stream_waits_for_stages(const frame_stream *stream);

/* When the job that the user's stages have begun counts as stuck; or FOR_EVER. From then on the
 * second call gives it up, and fails its frame. */
int64_t stream_stuck_at_ns(const frame_stream *stream);
bool stream_give_up_if_stuck(frame_stream *stream);

/* The oldest frame as a result with no pixels: dropped with `cause`, unless it has missed already.
 * NULL if the caller has too many results uncollected. */
saccade_frame *stream_take_missed(frame_stream *stream, saccade_cause cause);

/* Gives the result its source, its number and its times. */
void stream_identify(frame_stream *stream, saccade_frame *frame);

/* Gives the sinks the frame. */
void stream_deliver(frame_stream *stream, saccade_frame *frame);

/* Appends to `leavings` those of the visits that are still open, and tells the sinks. */
void stream_end_visits(frame_stream *stream, byte_buffer *leavings);

/* For a result that the caller is done with. */
void stream_recycle(frame_stream *stream, saccade_frame *frame);

void stream_free(frame_stream *stream);

#endif
