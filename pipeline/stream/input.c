#include "pipeline/stream/input.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/picture/picture.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

static const int64_t USUAL_DELIVERY_NS = 250 * NS_PER_US;

/* A JPEG that the GPU refuses is decoded on the detector's thread, which every source waits for. So
 * a source that keeps sending such pictures decodes its own for a while. */
enum {
    REFUSALS_BEFORE_PAUSE = 3,
    PAUSE_FRAMES = 100
};

saccade_status input_init(frame_input *input, saccade_error *error) {
    monitor_init(&input->guard);
    monitor_init(&input->outage.guard);
    input->stop_descriptor = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (input->stop_descriptor < 0)
        return FAIL(error, SACCADE_ERROR_SYSTEM, "cannot make a timer: %s", strerror(errno));
    TRY(event_fd_open(&input->outage.wakeup, error));
    return event_fd_open(&input->room, error);
}

int input_usual_frames(const frame_input *input) {
    const int held = input->settings->hold == UNSET ? 0 : input->settings->hold;
    return input->frames.slot_count + sinks_frames_held(input->sinks, input->source_index) + held;
}

void input_allow_for_collector(frame_input *input) {
    input->frames.slot_count += input->frames.slot_count > 1;
}

void input_start_clock(frame_input *input, int64_t start_ns) {
    monitor_enter(&input->guard);
    input->times.start_ns = start_ns;
    input->clock_started = true;
    monitor_leave_and_wake(&input->guard);
}

saccade_status input_follow_cuda(frame_input *input, saccade_frame *frame, saccade_error *error) {
    frame_pixels *pixels = &frame->picture.pixels;
    if (pixels->ready_event && pixels->ready_event == frame->external.ready)
        return SACCADE_OK;
    TRY(external_follow(&frame->external, &input->external_order, pixels, error));
    return input_sinks_read_pixels(input)
               ? external_begin_copy(&frame->external, &input->external_order, pixels, error)
               : SACCADE_OK;
}

/* A caller that keeps up has one result at a time. */
bool input_caller_is_behind(const frame_input *input) {
    return input->uncollected > 1 || input->results_are_full || !input->pool.free_count;
}

/* Every result takes the detector's thread away for a moment. */
static saccade_cause why_busy(const frame_input *input) {
    const int64_t since_ns = input->detector->away_since_ns;
    const bool is_away = since_ns && clock_now_ns() - since_ns > USUAL_DELIVERY_NS;
    return is_away || input_caller_is_behind(input) ? SACCADE_CAUSE_SINK : SACCADE_CAUSE_QUEUEING;
}

saccade_frame *input_take_slot(frame_input *input) {
    monitor_enter(&input->guard);
    saccade_frame *frame = backlog_has_room(&input->frames) ? frame_pool_take(&input->pool) : NULL;
    input->frames.slots_taken += frame != NULL;
    if (frame) {
        frame->result.source_index = input->source_index;
        frame->picture.gpu_takes_jpeg = input->gpu_takes_jpeg && !input->jpeg_pause;
        input->jpeg_pause -= input->jpeg_pause > 0;
    }
    monitor_leave(&input->guard);
    return frame;
}

void input_recycle(frame_input *input, saccade_frame *frame) {
    const bool was_refused = frame->gpu_refused_jpeg;
    const bool was_taken = frame->picture.pixels.where == PIXELS_ENCODED && frame->result.decode;
    frame_release(frame);
    monitor_enter(&input->guard);
    if (was_refused || was_taken)
        input->jpeg_refusals =
            was_taken ? 0 : min_int(input->jpeg_refusals + 1, REFUSALS_BEFORE_PAUSE);
    if (was_refused && input->jpeg_refusals == REFUSALS_BEFORE_PAUSE)
        input->jpeg_pause = PAUSE_FRAMES;
    const bool was_full = input->frames.slots_taken-- == input->frames.slot_count;
    monitor_leave(&input->guard);
    if (was_full)
        event_fd_signal(&input->room);
}

void input_add_frame(frame_input *input, saccade_frame *frame) {
    monitor_enter(&input->guard);
    saccade_frame *dropped = backlog_add_frame(&input->frames, frame, !input->pool.free_count,
                                               why_busy(input), clock_now_ns());
    monitor_leave(&input->guard);
    event_fd_signal(&input->detector->wakeup);
    if (dropped)
        input_recycle(input, dropped);
}

void input_add_missed(frame_input *input, const missed_frames *missed) {
    monitor_enter(&input->guard);
    backlog_add_missed(&input->frames, missed, why_busy(input));
    monitor_leave(&input->guard);
    event_fd_signal(&input->detector->wakeup);
}

static void set_failure(missed_frames *missed, const char *why) {
    missed->status = SACCADE_FAILED;
    snprintf(missed->detail, sizeof missed->detail, "%.*s", (int)sizeof missed->detail - 1, why);
}

void input_add_failed(frame_input *input, saccade_frame *frame, saccade_cause cause,
                      const char *why) {
    missed_frames failed = missed_frame(frame, cause, frame->timing.release_ns);
    set_failure(&failed, why);
    input_recycle(input, frame);
    input_add_missed(input, &failed);
}

/* The first ending stands. */
void input_set_ended(frame_input *input, const saccade_error *ending) {
    monitor_enter(&input->guard);
    if (!input->ended)
        input->ending = *ending;
    input->ended = true;
    monitor_leave(&input->guard);
    event_fd_signal(&input->detector->wakeup);
}

void input_add_unaccounted(frame_input *input, const char *why) {
    timetable *times = &input->times;
    const int64_t now_ns =
        later_ns(later_ns(clock_now_ns(), times->start_ns), times->last_release_ns);
    missed_frames last = {.first = times->next_frame,
                          .count = 1,
                          .release_ns = now_ns,
                          .last_release_ns = now_ns,
                          .media_ns = SACCADE_NOT_MEASURED,
                          .last_media_ns = SACCADE_NOT_MEASURED,
                          .cause = SACCADE_CAUSE_SOURCE_LOST};
    set_failure(&last, why);
    times->next_frame++;
    event_queue_add(input->events, "unaccounted", 0, why);
    input_add_missed(input, &last);
}

void input_fail(frame_input *input, const saccade_error *failure) {
    input_add_unaccounted(input, failure->message);
    input_set_ended(input, failure);
}

static input_state look_at_frame(saccade_frame *frame, frame_timing *oldest) {
    frame_timing *timing = &frame->timing;
    if (frame->picture.pixels.where == PIXELS_CUDA && !external_is_ready(&frame->picture.pixels)) {
        timing->source_ns = clock_now_ns() - timing->release_ns - timing->decode_ns;
        return INPUT_AWAITS_CALLER;
    }
    *oldest = *timing;
    return INPUT_HAS_FRAME;
}

input_state input_look(frame_input *input, frame_timing *oldest) {
    monitor_enter(&input->guard);
    /* No thread of ours ends a pushed source, and a frame may be on its way in. */
    if (input->is_pushed && input->stopping && !input->is_pushing && !input->ended) {
        error_write(&input->ending, SACCADE_END, "the run was stopped");
        input->ended = true;
    }
    const backlog_entry *entry = backlog_oldest(&input->frames);
    const input_state state = !entry         ? (input->ended ? INPUT_ENDED : INPUT_EMPTY)
                              : entry->frame ? look_at_frame(entry->frame, oldest)
                                             : INPUT_HAS_MISSED;
    monitor_leave(&input->guard);
    return state;
}

void input_await_taking(frame_input *input, int64_t until_ns) {
    for (bool waits = true; waits;) {
        monitor_enter(&input->guard);
        waits = input->awaits_taking =
            input->frames.count && !input->stopping && clock_now_ns() < until_ns;
        monitor_leave(&input->guard);
        if (waits)
            event_fd_wait(&input->room, until_ns);
    }
}

backlog_entry input_take(frame_input *input) {
    monitor_enter(&input->guard);
    const bool was_full = !backlog_has_room(&input->frames);
    const backlog_entry taken = backlog_take(&input->frames);
    const bool wakes = was_full || input->awaits_taking;
    monitor_leave(&input->guard);
    if (wakes)
        event_fd_signal(&input->room);
    return taken;
}

saccade_frame *input_take_frame(frame_input *input, uint64_t number) {
    monitor_enter(&input->guard);
    const backlog_entry *entry = backlog_oldest(&input->frames);
    const bool was_full = !backlog_has_room(&input->frames);
    saccade_frame *frame = entry && entry->frame && entry->frame->timing.number == number
                               ? backlog_take(&input->frames).frame
                               : NULL;
    const bool wakes = (was_full && backlog_has_room(&input->frames)) || input->awaits_taking;
    monitor_leave(&input->guard);
    if (wakes)
        event_fd_signal(&input->room);
    return frame;
}

void input_end_reads_at(const frame_input *input, int64_t time_ns) {
    const struct itimerspec expiry = {.it_value = clock_timespec(time_ns)};
    timerfd_settime(input->stop_descriptor, TFD_TIMER_ABSTIME, &expiry, NULL);
}

void input_stop(frame_input *input) {
    const int earlier_errno = errno;
    input->stopping = true;
    input_end_reads_at(input, 1);
    event_fd_signal(&input->room);
    event_fd_signal(&input->detector->wakeup);
    errno = earlier_errno;
}

void input_end(frame_input *input) {
    input_stop(input);
    monitor_enter(&input->guard);
    monitor_leave_and_wake(&input->guard);
    thread_join(&input->capture);
    event_fd_signal(&input->outage.wakeup);
    thread_join(&input->outage.watcher);
    input_set_ended(input, &(saccade_error){SACCADE_END, "the run was stopped"});
}

void input_close(frame_input *input) {
    input_end(input);
    frame_pool_close(&input->pool);
    source_close(input->source);
    shared_buffer_free(&input->prepared);
    external_close_order(input->external_order);
    jpeg_reader_free(input->reader);
    preemption_close(&input->preemption);
    event_fd_close(&input->room);
    event_fd_close(&input->outage.wakeup);
    monitor_destroy(&input->outage.guard);
    if (input->stop_descriptor >= 0)
        close(input->stop_descriptor);
    monitor_destroy(&input->guard);
}
