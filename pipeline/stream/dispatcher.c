#include "pipeline/stream/dispatcher.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/profile_range.h"

#include <sys/prctl.h>

enum {
    MISSES_IN_A_TURN = 16 /* so that one source's long gap does not hold up the others */
};
static const int64_t SLEEPING_POLL_NS = 100 * NS_PER_US;
/* A user's stage that is done within this would spend most of its time waking the dispatcher. */
static const int64_t QUICK_STAGE_NS = 200 * NS_PER_US;

saccade_status dispatcher_open(dispatcher *self, stream_context *context, frame_stream *streams,
                               int wait, saccade_error *error) {
    self->context = context;
    self->streams = streams;
    self->stream_count = (int)context->sinks.source_count;
    self->wait = wait;
    self->should_look = true;
    self->ending = (saccade_error){SACCADE_END, "the run is over"};
    size_t frames = 0;
    for (frame_stream *stream = streams; stream < streams + self->stream_count; stream++)
        frames += (size_t)(stream->input.pool.count + stream->bare_frames.count);
    if (!bytes_reserve(&self->last_visits, USUAL_VISITS * sizeof(saccade_visit)))
        return FAIL_MEMORY(error, "the visits");
    return queue_open(&self->results, frames * sizeof(saccade_frame *), error);
}

static void come_back(dispatcher *self) {
    stream_context *context = self->context;
    const int64_t since_ns = atomic_exchange(&context->detector.away_since_ns, 0);
    if (!since_ns)
        return;
    const int64_t now_ns = clock_now_ns();
    context->detector.away_ns += now_ns - since_ns;
    device_note_absence(&context->device, since_ns, now_ns);
}

static void deliver(dispatcher *self, saccade_frame *frame) {
    stream_context *context = self->context;
    come_back(self);
    context->detector.away_since_ns = clock_now_ns();
    profile_range_begin("saccade deliver");
    stream_deliver(&self->streams[frame->result.source_index], frame);
    profile_range_end();
    /* The queue has room for every frame of every pool. */
    queue_add(&self->results, &frame, sizeof(saccade_frame *));
    self->delivered = self->should_look = true;
    for (int index = 0; sinks_have_failed(&context->sinks) && index < self->stream_count; index++)
        input_stop(&self->streams[index].input);
}

static void end_stream(dispatcher *self, frame_stream *stream, const saccade_error *ending) {
    self->ended |= UINT64_C(1) << stream->lane;
    stream_end_visits(stream, &self->last_visits);
    scheduler_retire(&self->context->device.scheduler, stream->lane);
    if (ending->status != SACCADE_END && self->ending.status == SACCADE_END)
        error_write(&self->ending, ending->status, "%s%s%s",
                    self->stream_count > 1 ? stream->settings.name : "",
                    self->stream_count > 1 ? ": " : "", ending->message);
    if (__builtin_popcountll(self->ended) < self->stream_count)
        return;
    self->is_over = true;
    event_fd_signal(&self->results.filled);
}

/* The caller of a lone source gets each result before anything more is done. */
static bool is_alone_with_caller(const dispatcher *self) {
    return self->stream_count == 1 && !self->context->has_own_thread;
}

/* Delivers the missed frames that come first, and tells the scheduler of the frame after them. */
static void look_at(dispatcher *self, frame_stream *stream) {
    scheduler *schedule = &self->context->device.scheduler;
    frame_input *input = &stream->input;
    frame_timing oldest;
    input_state state = input_look(input, &oldest);
    if (state == INPUT_EMPTY && !input->is_pushed && !input->capture.started &&
        is_alone_with_caller(self)) {
        input_capture(input);
        state = input_look(input, &oldest);
    }
    const int most_misses = is_alone_with_caller(self) ? 1 : MISSES_IN_A_TURN;
    const bool is_stuck = stream->stages.user.state == STAGES_STUCK,
               sheds = is_stuck && !stream_waits_for_stages(stream);
    if (is_stuck)
        stream->overrun.to_ns = clock_now_ns();
    for (int misses = 0;
         misses < most_misses && (state == INPUT_HAS_MISSED || (state == INPUT_HAS_FRAME && sheds));
         misses++) {
        saccade_frame *missed = stream_take_missed(stream, SACCADE_CAUSE_USER_STAGE);
        if (!missed)
            break;
        deliver(self, missed);
        state = input_look(input, &oldest);
    }
    self->awaits_caller |= state == INPUT_AWAITS_CALLER;
    if (state == INPUT_HAS_FRAME && !is_stuck)
        scheduler_request(schedule, stream->lane, oldest.number, oldest.release_ns,
                          oldest.release_ns + oldest.source_ns + oldest.decode_ns, clock_now_ns());
    else
        scheduler_withdraw(schedule, stream->lane);
    if (state == INPUT_ENDED)
        end_stream(self, stream, &input->ending);
}

static void look_at_inputs(dispatcher *self) {
    event_fd *wakeup = &self->context->detector.wakeup;
    if (self->stream_count > 1 && !self->should_look && !self->awaits_caller && !wakeup->signalled)
        return;
    if (wakeup->signalled && !is_alone_with_caller(self))
        event_fd_clear(wakeup);
    self->should_look = self->awaits_caller = false;
    for (frame_stream *stream = self->streams; stream < self->streams + self->stream_count;
         stream++) {
        if (stream->running || self->ended >> stream->lane & 1)
            continue;
        if (stream->failure.status != SACCADE_OK)
            end_stream(self, stream, &stream->failure);
        else
            look_at(self, stream);
    }
}

/* Before any other work, since these frames need the device no more. */
static void collect_from_user_stages(dispatcher *self) {
    for (frame_stream *stream = self->streams; stream < self->streams + self->stream_count;
         stream++) {
        if (!stream->stages.awaits_user)
            continue;
        come_back(self);
        saccade_frame *done = stream_collect(stream, false);
        if (done)
            deliver(self, done);
    }
}

/* `lane` may be NO_LANE. Nothing else can need the device while a lone source's frame runs. */
static void work_on(dispatcher *self, int lane) {
    const scheduler *schedule = &self->context->device.scheduler;
    saccade_frame *done = NULL;
    if (lane != NO_LANE && !self->streams[lane].running) {
        done = stream_submit(&self->streams[lane]);
        self->should_look |= !self->streams[lane].running;
    }
    for (int index = 0; !done && index < self->stream_count; index++)
        if (self->streams[index].running && !self->streams[index].stages.awaits_user &&
            (schedule->overlapping || index == lane))
            done = stream_collect(&self->streams[index], self->stream_count == 1);
    if (done)
        deliver(self, done);
}

/* Neither a GPU nor a caller's stream signals when it is done, so those are polled, from the
 * time when they may be. */
static void wait_for_news(dispatcher *self) {
    event_fd *wakeup = &self->context->detector.wakeup;
    const int64_t now_ns = clock_now_ns(),
                  due_ns = self->awaits_caller ? now_ns : device_poll_at_ns(&self->context->device);
    const bool polls =
        due_ns != FOR_EVER && (self->wait == WAIT_SPIN || due_ns < now_ns + SLEEPING_POLL_NS);
    int64_t until_ns = polls ? now_ns + SLEEPING_POLL_NS : due_ns;
    bool spins =
        polls && (self->wait == WAIT_SPIN ||
                  (self->wait == WAIT_AUTO && !device_has_work_to_spare(&self->context->device)));
    for (const frame_stream *stream = self->streams; stream < self->streams + self->stream_count;
         stream++) {
        if (!stream->stages.awaits_user)
            continue;
        const int64_t stuck_ns = stream_stuck_at_ns(stream);
        until_ns = stuck_ns < until_ns ? stuck_ns : until_ns;
        spins |=
            self->wait == WAIT_SPIN || (self->context->spins_for_stages &&
                                        now_ns - stream->stages.user.began_ns < QUICK_STAGE_NS);
    }
    if (spins) {
        spin_pause();
        return;
    }
    if (self->wait == WAIT_SPIN) {
        while (!wakeup->signalled)
            spin_pause();
        event_fd_clear(wakeup);
    } else {
        event_fd_wait(wakeup, until_ns);
    }
    self->should_look = true;
}

static void take_turn(dispatcher *self) {
    come_back(self);
    self->delivered = false;
    look_at_inputs(self);
    if (self->is_over || (self->delivered && is_alone_with_caller(self)))
        return;
    /* A stream whose frame is delivered may have an urgent one waiting, so look again first. */
    self->delivered = false;
    collect_from_user_stages(self);
    if (self->delivered)
        return;
    come_back(self);
    const int lane = scheduler_choose(&self->context->device.scheduler, clock_now_ns());
    if (lane != NO_LANE)
        profile_range_begin("saccade detect");
    work_on(self, lane);
    if (lane != NO_LANE)
        profile_range_end();
    else if (!self->should_look)
        wait_for_news(self);
}

static void *dispatch_until_closed(void *argument) {
    dispatcher *self = argument;
    prctl(PR_SET_TIMERSLACK, 1UL);
    preemption_read_ns(&self->context->device.preemption);
    while (!self->has_begun && !self->closing)
        event_fd_wait(&self->context->detector.wakeup, FOR_EVER);
    self->context->preempted_ns = preemption_read_ns(&self->context->device.preemption);
    while (!self->closing && !self->is_over)
        take_turn(self);
    return NULL;
}

saccade_status dispatcher_start_thread(dispatcher *self, saccade_error *error) {
    return thread_start(&self->worker, "saccade-detect", dispatch_until_closed, self, error);
}

void dispatcher_begin(dispatcher *self) {
    if (!self->context->has_own_thread)
        self->context->preempted_ns = preemption_read_ns(&self->context->device.preemption);
    self->has_begun = true;
    event_fd_signal(&self->context->detector.wakeup);
}

static void recycle(dispatcher *self, saccade_frame *frame) {
    stream_recycle(&self->streams[frame->result.source_index], frame);
}

void dispatcher_take_back(dispatcher *self) {
    if (self->given)
        recycle(self, self->given);
    self->given = NULL;
}

static saccade_frame *take_result(dispatcher *self) {
    if (!self->batch || self->batch_given * sizeof(saccade_frame *) == self->batch->size) {
        self->batch = queue_take_all(&self->results);
        self->batch_given = 0;
    }
    saccade_frame *const *frames = (saccade_frame *const *)(const void *)self->batch->data;
    return self->batch->size ? frames[self->batch_given++] : NULL;
}

/* The descriptor stays readable until a call finds nothing, and for good once the run is over. */
static saccade_frame *collect_result(dispatcher *self) {
    saccade_frame *frame = take_result(self);
    if (frame || !self->context->has_own_thread)
        return frame;
    event_fd_clear(&self->results.filled);
    frame = take_result(self);
    if (frame || self->is_over)
        event_fd_signal(&self->results.filled);
    return frame;
}

saccade_status dispatcher_give(dispatcher *self, bool waits, const saccade_result **result,
                               saccade_error *error) {
    dispatcher_take_back(self);
    for (;;) {
        const bool was_over = self->is_over;
        if ((self->given = collect_result(self))) {
            *result = &self->given->result;
            return SACCADE_OK;
        }
        if (was_over)
            return FAIL(error, self->ending.status, "%s", self->ending.message);
        if (!waits)
            return FAIL(error, SACCADE_AGAIN, "no result is ready");
        if (!self->context->has_own_thread) {
            take_turn(self);
            continue;
        }
        /* Only a call that finds nothing may leave the descriptor unreadable. */
        event_fd_wait(&self->results.filled, FOR_EVER);
        event_fd_signal(&self->results.filled);
    }
}

static void discard_results(dispatcher *self) {
    for (saccade_frame *frame; (frame = take_result(self));)
        recycle(self, frame);
}

void dispatcher_finish(dispatcher *self) {
    frame_stream *const end = self->streams + self->stream_count;
    self->closing = true;
    for (frame_stream *stream = self->streams; stream < end; stream++)
        input_stop(&stream->input);
    thread_join(&self->worker);
    come_back(self);
    for (frame_stream *stream = self->streams; stream < end; stream++)
        while (stream->running) {
            saccade_frame *done = stream_collect(stream, true);
            if (done)
                deliver(self, done);
            else
                event_fd_wait(&self->context->detector.wakeup, stream_stuck_at_ns(stream));
        }
    for (frame_stream *stream = self->streams; stream < end; stream++) {
        frame_timing oldest;
        input_end(&stream->input);
        for (discard_results(self); input_look(&stream->input, &oldest) != INPUT_ENDED;
             discard_results(self))
            deliver(self, stream_take_missed(stream, SACCADE_CAUSE_STOPPED));
        stream_end_visits(stream, &self->last_visits);
        if (stream->has_delivered)
            event_queue_tell_unlogged(&stream->events);
    }
    self->is_over = true;
    event_fd_signal(&self->results.filled);
}

void dispatcher_close(dispatcher *self) {
    dispatcher_take_back(self);
    queue_close(&self->results);
    bytes_free(&self->last_visits);
}
