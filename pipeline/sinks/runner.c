#include "pipeline/sinks/runner.h"

#include "pipeline/sinks/rotation.h"
#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/os/realtime.h"

#include <stdlib.h>
#include <string.h>

enum {
    LINE_BYTES = 64 << 10, /* hundreds of faces, so that one more seldom allocates */
    MOST_COPIED_BYTES = 256 << 20,
    LOG_PARTS = 10
};

saccade_status sink_free_state(sink *self, saccade_error *error) {
    (void)error;
    free(self->state);
    self->state = NULL;
    return SACCADE_OK;
}

/* Keeps the first failure. From then on, all that is queued is thrown away. */
static void note_outcome(sink_runner *runner, saccade_status status, const saccade_error *error) {
    if (status == SACCADE_OK)
        return;
    monitor_enter(&runner->guard);
    if (!runner->failed)
        runner->failure = *error;
    runner->failed = true;
    monitor_leave(&runner->guard);
}

static void call_if_given(sink_runner *runner, saccade_status (*call)(sink *, saccade_error *)) {
    saccade_error error;
    if (call)
        note_outcome(runner, call(&runner->self, &error), &error);
}

static void queue_text(sink_runner *runner, byte_buffer *text) {
    saccade_error error;
    if (text->failed || (text->size && !queue_add(&runner->queue, text->data, text->size)))
        note_outcome(runner, FAIL_MEMORY(&error, runner->self.target), &error);
    bytes_clear(text);
}

static saccade_status open_file(sink_runner *runner, saccade_error *error) {
    return output_open(&runner->file, runner->self.target,
                       runner->kind->appends ? OUTPUT_ADDS_LINES : OUTPUT_REPLACES, error);
}

static saccade_status reopen_file(sink_runner *runner, saccade_error *error) {
    TRY(output_close(&runner->file, error));
    TRY(open_file(runner, error));
    return output_begin(&runner->file, error);
}

/* 0 if its log is never moved aside. */
static int64_t part_bytes(const sink_runner *runner) {
    return runner->file.is_regular
               ? runner->self.settings->keep_logs_mb * INT64_C(1000000) / LOG_PARTS
               : 0;
}

static saccade_status move_aside(const sink_runner *runner, saccade_error *error) {
    return rotation_move_aside(runner->self.target, part_bytes(runner) * (LOG_PARTS - 1), error);
}

static saccade_status write_text(sink_runner *runner, const byte_buffer *text,
                                 saccade_error *error) {
    output_file *file = &runner->file;
    if (!file->has_begun && !runner->kind->appends && part_bytes(runner) && output_size(file) &&
        !output_was_moved(file)) {
        TRY(move_aside(runner, error));
        TRY(reopen_file(runner, error));
    }
    TRY(output_write(file, text->data, text->size, error));
    return text->size && runner->kind->appends ? output_sync(file, error) : SACCADE_OK;
}

static void write_queued_text(sink_runner *runner, const byte_buffer *text) {
    saccade_error error;
    if (runner->has_had_frame && !runner->failed && (text->size || !runner->file.has_begun))
        note_outcome(runner, write_text(runner, text, &error), &error);
}

/* A source's last text is never lost. */
static void end_text(sink_runner *runner) {
    for (size_t index = 0; index < runner->self.source_count; index++) {
        queue_text(runner, &runner->shares[index].kept);
        runner->shares[index].is_in_file = false;
    }
    call_if_given(runner, runner->kind->close);
    queue_text(runner, &runner->self.text);
}

/* Each file is whole by itself, and no frame falls between the two. The old one is moved last, so
 * that a run that ends meanwhile still leaves a file of the log's name. */
static void begin_new_file(sink_runner *runner, bool moves_aside) {
    monitor_enter(&runner->text_guard);
    if (runner->closing) {
        monitor_leave(&runner->text_guard);
        return;
    }
    end_text(runner);
    const byte_buffer *rest = queue_take_all(&runner->queue);
    call_if_given(runner, runner->kind->open);
    queue_text(runner, &runner->self.text);
    monitor_leave(&runner->text_guard);
    write_queued_text(runner, rest);
    saccade_error error;
    if (!runner->failed && moves_aside && !output_was_moved(&runner->file))
        note_outcome(runner, move_aside(runner, &error), &error);
    if (!runner->failed)
        note_outcome(runner, reopen_file(runner, &error), &error);
}

static void rotate_if_due(sink_runner *runner, bool flushes) {
    const int64_t most_bytes = part_bytes(runner);
    const bool is_full = most_bytes && runner->file.has_begun && !runner->failed &&
                         output_size(&runner->file) >= most_bytes;
    if (is_full || (flushes && output_was_moved(&runner->file)))
        begin_new_file(runner, is_full);
}

static size_t source_bytes(const saccade_frame *frame) {
    size_t size;
    source_frame_bytes(&frame->picture, &size);
    return size;
}

static void take_queued_frames(sink_runner *runner, const byte_buffer *batch) {
    saccade_frame *const *frames = (saccade_frame *const *)(const void *)batch->data;
    for (size_t index = 0; index < batch->size / sizeof(saccade_frame *); index++) {
        saccade_frame *frame = frames[index];
        runner_share *share = &runner->shares[frame->result.source_index];
        saccade_error error;
        if (!runner->failed)
            note_outcome(runner, runner->kind->take(&runner->self, frame, &error), &error);
        if (runner->kind->feed == SINK_CAPTURED)
            runner->copied_bytes -= source_bytes(frame);
        frame_release(frame);
        monitor_enter(&runner->guard);
        share->queued_frames--;
        monitor_leave_and_wake(&runner->guard);
    }
}

static void *work_until_closed(void *argument) {
    sink_runner *runner = argument;
    const bool writes_text = runner->kind->feed == SINK_TEXT;
    realtime_leave();
    file_give_up_when(runner->interrupted);
    for (bool closing = false; !closing;) {
        event_fd_wait(&runner->queue.filled, FOR_EVER);
        closing = runner->closing;
        const bool flushes = (runner->has_had_frame || !writes_text) &&
                             atomic_exchange(&runner->flush_wanted, false) && !runner->failed;
        (writes_text ? write_queued_text : take_queued_frames)(runner,
                                                               queue_take_all(&runner->queue));
        if (writes_text)
            rotate_if_due(runner, flushes);
        if (flushes)
            call_if_given(runner, runner->kind->flush);
    }
    if (!writes_text)
        call_if_given(runner, runner->kind->close);
    return NULL;
}

saccade_status sink_runner_open(sink_runner *runner, size_t text_queue_bytes,
                                saccade_error *error) {
    const sink_kind *kind = runner->kind;
    sink *self = &runner->self;
    monitor_init(&runner->guard);
    monitor_init(&runner->text_guard);
    const size_t frames = self->source_count * (size_t)kind->queue_frames + 1;
    TRY(queue_open(&runner->queue,
                   kind->feed == SINK_TEXT ? text_queue_bytes : frames * sizeof(saccade_frame *),
                   error));
    if (kind->feed == SINK_CAPTURED)
        TRY(frame_pool_open(&runner->copies, kind->queue_frames, NULL, error));
    if (kind->feed == SINK_TEXT && !bytes_reserve(&self->text, LINE_BYTES))
        return FAIL_MEMORY(error, self->target);
    if (kind->feed == SINK_TEXT)
        TRY(open_file(runner, error));
    runner->is_open = true;
    if (kind->open)
        TRY(kind->open(self, error));
    /* What `open` appended goes with the first frame's text. */
    return thread_start(&runner->worker, "saccade-writer", work_until_closed, runner, error);
}

static bool has_room_for_frame(const sink_runner *runner, size_t source_index, size_t size) {
    const size_t copied = runner->copied_bytes;
    return runner->shares[source_index].queued_frames < runner->kind->queue_frames &&
           (!copied || copied + size <= MOST_COPIED_BYTES);
}

static bool find_room_for_frame(sink_runner *runner, size_t source_index, size_t size) {
    monitor_enter(&runner->guard);
    while (runner->self.sources[source_index].waits &&
           !has_room_for_frame(runner, source_index, size))
        monitor_wait(&runner->guard);
    monitor_leave(&runner->guard);
    return has_room_for_frame(runner, source_index, size);
}

/* Text is waited for early, so that delivery, which all sources share, seldom has to wait. */
void sink_runner_wait_for_room(sink_runner *runner, size_t source_index) {
    if (runner->kind->feed == SINK_TEXT)
        queue_wait_until_under(&runner->queue, runner->queue.limit_bytes / 2);
    else if (runner->kind->feed == SINK_FRAMES)
        find_room_for_frame(runner, source_index, 0);
    if (runner->kind->wait_for_room)
        runner->kind->wait_for_room(&runner->self);
}

void sink_runner_prepare(sink_runner *runner, saccade_frame *frame) {
    const sink_kind *kind = runner->kind;
    const size_t source_index = frame->result.source_index;
    runner_share *share = &runner->shares[source_index];
    bool loses = false;
    if (kind->feed == SINK_TEXT) {
        if (runner->self.sources[source_index].waits)
            queue_wait_until_under(&runner->queue, runner->queue.limit_bytes);
        monitor_enter(&runner->text_guard);
        loses = share->lost_last = share->kept.size > 0;
        bytes_clear(&share->kept);
        monitor_leave(&runner->text_guard);
    } else if (kind->feed == SINK_FRAMES) {
        const bool wanted =
            kind->wants ? kind->wants(&runner->self, frame) : frame_has_pixels(frame);
        share->takes_next = wanted && find_room_for_frame(runner, source_index, 0);
        loses = wanted && !share->takes_next;
    }
    if (loses && kind->loss_event)
        event_batch_add(&frame->events, (run_event){.kind = kind->loss_event, .count = 1});
}

static void queue_frame(sink_runner *runner, saccade_frame *frame) {
    runner->shares[frame->result.source_index].queued_frames++;
    /* The queue was made with room for all that the sources may have in it. */
    queue_add(&runner->queue, &frame, sizeof(saccade_frame *));
}

static void deliver_text(sink_runner *runner, const saccade_frame *frame) {
    const size_t source_index = frame->result.source_index;
    byte_buffer *text = &runner->self.text;
    saccade_error error;
    runner_share *share = &runner->shares[source_index];
    monitor_enter(&runner->text_guard);
    runner->has_had_frame = true;
    runner->self.begins_source = !share->is_in_file;
    runner->self.follows_loss = share->lost_last;
    note_outcome(runner, runner->kind->take(&runner->self, frame, &error), &error);
    if (runner->self.sources[source_index].waits || queue_has_room(&runner->queue)) {
        queue_text(runner, text);
        share->is_in_file = true;
    } else {
        bytes_append(&share->kept, text->data, text->size);
        bytes_clear(text);
    }
    monitor_leave(&runner->text_guard);
}

void sink_runner_deliver(sink_runner *runner, const saccade_frame *frame) {
    if (runner->kind->feed == SINK_TEXT)
        deliver_text(runner, frame);
    else if (runner->shares[frame->result.source_index].takes_next)
        queue_frame(runner, frame_retain(frame));
}

void sink_runner_deliver_last_visits(sink_runner *runner, const saccade_visit *visits,
                                     size_t count) {
    if (!runner->kind->take_last_visits || !count)
        return;
    monitor_enter(&runner->text_guard);
    runner->kind->take_last_visits(&runner->self, visits, count);
    if (runner->kind->feed == SINK_TEXT) {
        queue_text(runner, &runner->shares[visits->source_index].kept);
        queue_text(runner, &runner->self.text);
    }
    monitor_leave(&runner->text_guard);
}

/* The GPU will have the frame itself, and a driver needs its buffer back. */
void sink_runner_copy(sink_runner *runner, const saccade_frame *frame) {
    const size_t source_index = frame->result.source_index;
    saccade_frame *copy = find_room_for_frame(runner, source_index, source_bytes(frame))
                              ? frame_pool_take(&runner->copies)
                              : NULL;
    runner->self.ends_in_loss =
        !copy || source_frame_copy(&copy->picture, &frame->picture, NULL) != SACCADE_OK;
    if (runner->self.ends_in_loss) {
        frame_release(copy);
        runner->self.last_lost = frame->timing;
        event_queue_add(runner->self.sources[source_index].events, runner->kind->loss_event, 1,
                        NULL);
        return;
    }
    copy->timing = frame->timing;
    copy->result.source_index = source_index;
    runner->copied_bytes += source_bytes(copy);
    queue_frame(runner, copy);
}

void sink_runner_flush(sink_runner *runner) {
    runner->flush_wanted = true;
    event_fd_signal(&runner->queue.filled);
}

saccade_status sink_runner_close(sink_runner *runner, saccade_error *error) {
    const bool writes_text = runner->kind->feed == SINK_TEXT;
    if (runner->is_open && writes_text) {
        monitor_enter(&runner->text_guard);
        end_text(runner);
        runner->closing = true;
        monitor_leave(&runner->text_guard);
    } else if (runner->is_open && !runner->worker.started) {
        call_if_given(runner, runner->kind->close);
    }
    runner->closing = true;
    event_fd_signal(&runner->queue.filled);
    thread_join(&runner->worker);
    runner->is_open = false;
    saccade_error closing;
    note_outcome(runner, output_close(&runner->file, &closing), &closing);
    if (runner->failed && error)
        *error = runner->failure;
    return runner->failed ? runner->failure.status : SACCADE_OK;
}

void sink_runner_free(sink_runner *runner) {
    for (size_t index = 0; index < runner->self.source_count; index++)
        bytes_free(&runner->shares[index].kept);
    bytes_free(&runner->self.text);
    frame_pool_close(&runner->copies);
    queue_close(&runner->queue);
    monitor_destroy(&runner->guard);
    monitor_destroy(&runner->text_guard);
}
