/* Runs one sink: its bounded queue, its thread, and the count of what it loses. */
#ifndef SACCADE_SINKS_RUNNER_H
#define SACCADE_SINKS_RUNNER_H

#include "pipeline/sinks/sink.h"
#include "platform/base/output_file.h"
#include "platform/base/queue.h"

typedef struct {
    atomic_int queued_frames;
    bool takes_next; /* as sink_runner_prepare decided */
    bool lost_last, is_in_file;
    byte_buffer kept; /* its latest text, if that found the queue full */
} runner_share;

/* Fill in the first three, and leave the rest zeros. */
typedef struct {
    const sink_kind *kind;
    sink self;
    const atomic_bool *interrupted; /* as file_give_up_when takes it */

    bounded_queue queue;
    monitor guard;      /* of `failure`, and for those who wait for room among frames */
    monitor text_guard; /* of a text sink's calls */
    runner_share shares[SACCADE_MAX_SOURCES];
    frame_pool copies; /* for SINK_CAPTURED */
    atomic_size_t copied_bytes;
    bool is_open;
    output_file file; /* for SINK_TEXT */
    atomic_bool has_had_frame, flush_wanted, closing, failed;
    saccade_error failure; /* written once, before `failed` */
    thread worker;
} sink_runner;

/* `text_queue_bytes` is how much text may wait. Close the runner even if this fails. */
saccade_status sink_runner_open(sink_runner *runner, size_t text_queue_bytes, saccade_error *error);

/* Before the frame is delivered: decides whether the sink gets it, and adds to its events what the
 * sink has lost. It waits for room if the frame's source does. */
void sink_runner_prepare(sink_runner *runner, saccade_frame *frame);
void sink_runner_deliver(sink_runner *runner, const saccade_frame *frame);

void sink_runner_deliver_last_visits(sink_runner *runner, const saccade_visit *visits,
                                     size_t count);

/* For SINK_CAPTURED, on the thread that read the frame. */
void sink_runner_copy(sink_runner *runner, const saccade_frame *frame);

/* Returns once the source's next frame will find room. */
void sink_runner_wait_for_room(sink_runner *runner, size_t source_index);

/* Safe in a signal handler. */
void sink_runner_flush(sink_runner *runner);

/* Gives the sink all that is queued, closes it, and returns its first error. */
saccade_status sink_runner_close(sink_runner *runner, saccade_error *error);

/* Apart from the close, since a signal may ask for a flush until then. */
void sink_runner_free(sink_runner *runner);

#endif
