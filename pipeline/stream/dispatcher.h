/* Moves the frames of all streams through the device, to the sinks and the caller. It runs on the
 * thread that waits for a result, or on one of its own. */
#ifndef SACCADE_STREAM_DISPATCHER_H
#define SACCADE_STREAM_DISPATCHER_H

#include "pipeline/stream/stream.h"

/* All zeros is a closed one. */
typedef struct {
    stream_context *context;
    frame_stream *streams;
    int stream_count, wait;
    bool should_look;   /* at the inputs again */
    bool awaits_caller; /* a frame's CUDA memory is being written, which signals nothing */
    uint64_t ended;     /* a bit for each stream that will give no more results */
    bool delivered;     /* in this turn */
    thread worker;
    atomic_bool has_begun, closing;

    byte_buffer last_visits; /* the leavings at the sources' ends; complete once `is_over` */

    bounded_queue results; /* pointers to frames */
    saccade_error ending;  /* of the run; written before `is_over` */
    atomic_bool is_over;

    /* The collecting thread's. */
    const byte_buffer *batch;
    size_t batch_given;
    saccade_frame *given; /* whose result the caller has */
} dispatcher;

/* The streams are open. `wait` is the setting. */
saccade_status dispatcher_open(dispatcher *self, stream_context *context, frame_stream *streams,
                               int wait, saccade_error *error);

/* The thread waits for the call after this, which is made once the clocks run. */
saccade_status dispatcher_start_thread(dispatcher *self, saccade_error *error);
void dispatcher_begin(dispatcher *self);

/* Takes back the result that was given last. */
void dispatcher_take_back(dispatcher *self);

/* Gives the next result. After the last, it returns what ended the run. Without `waits` it may give
 * SACCADE_AGAIN, which needs the dispatcher's own thread. */
saccade_status dispatcher_give(dispatcher *self, bool waits, const saccade_result **result,
                               saccade_error *error);

/* Ends every input, and delivers to the sinks a result for each frame that was captured. */
void dispatcher_finish(dispatcher *self);
void dispatcher_close(dispatcher *self);

#endif
