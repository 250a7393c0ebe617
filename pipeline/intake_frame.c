/* One frame's way from the source to the backlog: read ahead, wait for its release, decode. */
#include "pipeline/intake.h"

#include "platform/clock.h"
#include "platform/error.h"
#include "platform/profile_range.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

/* A live source that is always ahead must still get frames through. */
enum {
    MOST_LIVE_SKIPS = 16
};
static const int64_t SPIN_BEFORE_RELEASE_NS = 200 * NS_PER_US;
static const int64_t USUAL_DELIVERY_NS = 250 * NS_PER_US;

static saccade_status stopped(saccade_error *error) {
    return FAIL(error, SACCADE_END, "the run is over");
}

saccade_status intake_read(frame_intake *intake, source_frame *frame, saccade_error *error) {
    saccade_status status = source_read(intake->input, frame, error);
    const bool loop_had_frames = intake->times.next_frame > intake->loop_first_frame;
    if (status == SACCADE_END && !intake->stopping && loop_had_frames &&
        ++intake->loops_done != intake->settings->loops) {
        TRY(source_rewind(intake->input, error));
        timetable_begin_loop(&intake->times);
        intake->loop_first_frame = intake->times.next_frame;
        status = source_read(intake->input, frame, error);
    }
    intake->read_met_outage = false;
    for (run_event event; source_take_event(intake->input, &event);) {
        event_queue_add(intake->events, event.kind, 0, event.message);
        intake->read_met_outage |= strcmp(event.kind, "outage") == 0;
    }
    return status == SACCADE_END ? stopped(error) : status;
}

static bool precedes_run(const frame_intake *intake, const source_frame *frame) {
    return !intake->frames.source_can_wait && !intake->times.next_frame &&
           frame->time_ns != SACCADE_NOT_MEASURED && frame->time_ns < intake->times.start_ns;
}

static saccade_status read_next(frame_intake *intake, source_frame *frame, saccade_error *error) {
    saccade_status status =
        intake->primed ? intake->primed_outcome.status : intake_read(intake, frame, error);
    if (intake->primed)
        *error = intake->primed_outcome;
    intake->primed = false;
    while ((status == SACCADE_OK || status == SACCADE_ERROR_FRAME) && precedes_run(intake, frame)) {
        source_release(intake->input, frame);
        status = intake_read(intake, frame, error);
    }
    return status;
}

/* What keeps the detector from taking a frame. Every result takes its thread away for a moment. */
static saccade_cause why_busy(const frame_intake *intake) {
    const int64_t since_ns = intake->away_since_ns;
    return since_ns && clock_now_ns() - since_ns > USUAL_DELIVERY_NS ? SACCADE_CAUSE_SINK
                                                                     : SACCADE_CAUSE_QUEUEING;
}

static int wait_for_slot(frame_intake *intake) {
    monitor_enter(&intake->guard);
    while (!backlog_has_room(&intake->frames) && !intake->stopping) {
        const saccade_cause busy = why_busy(intake);
        const int64_t start_ns = clock_now_ns();
        monitor_wait(&intake->guard);
        timetable_spent(&intake->times, busy, clock_now_ns() - start_ns, 0);
    }
    const int slot = intake->stopping ? NO_SLOT : backlog_take_slot(&intake->frames);
    monitor_leave(&intake->guard);
    return slot;
}

/* False if the run is stopped first. */
static bool wait_until(frame_intake *intake, int64_t time_ns) {
    const int64_t spin_ns = intake->settings->wait == WAIT_SPIN ? SPIN_BEFORE_RELEASE_NS : 0;
    for (int64_t left_ns; (left_ns = time_ns - clock_now_ns()) > 0;) {
        if (intake->stopping)
            return false;
        /* The kernel lets a poll run a thousandth over, so a long one is aimed short. */
        const struct timespec pause = clock_timespec(left_ns - spin_ns - left_ns / 512);
        if (left_ns - left_ns / 512 > spin_ns)
            ppoll(&(struct pollfd){.fd = intake->stop_descriptor, .events = POLLIN}, 1, &pause,
                  NULL);
    }
    return true;
}

static void submit(frame_intake *intake, const frame_ticket *ticket) {
    monitor_enter(&intake->guard);
    const int freed = backlog_add(&intake->frames, ticket, why_busy(intake));
    intake->changes++;
    monitor_leave_and_wake(&intake->guard);
    if (freed != NO_SLOT)
        intake_release(intake, freed);
}

/* Decoding a frame that the next would replace only makes that one later. Skipping helps only
 * if reading is faster than the source. */
static bool should_skip(const frame_intake *intake, const frame_ticket *ticket, int64_t reading_ns,
                        int64_t now_ns) {
    const timetable *times = &intake->times;
    const bool can_catch_up =
        times->pace == PACE_LIVE
            ? !intake->frames.source_can_wait && intake->skipped_in_a_row < MOST_LIVE_SKIPS
            : reading_ns < times->period_ns / 2;
    return intake->frames.newest_wins && can_catch_up &&
           timetable_is_overtaken(times, ticket, now_ns) && source_has_more(intake->input);
}

static void fail_ticket(frame_ticket *ticket, const char *why) {
    ticket->status = SACCADE_FAILED;
    ticket->cause = SACCADE_CAUSE_BAD_FRAME;
    snprintf(ticket->detail, sizeof ticket->detail, "%.*s", (int)sizeof ticket->detail - 1, why);
}

/* Anything but a bad frame ends the run, after that frame has its ticket. */
static saccade_status decode(frame_intake *intake, int slot, frame_ticket *ticket,
                             saccade_error *error) {
    profile_range_begin("saccade decode");
    const saccade_status status = source_decode(intake->input, &intake->slots[slot], error);
    profile_range_end();
    if (status == SACCADE_OK)
        ticket->slot = slot;
    else
        fail_ticket(ticket, error->message);
    if (status == SACCADE_ERROR_GPU)
        ticket->cause = SACCADE_CAUSE_GPU;
    return status == SACCADE_ERROR_FRAME ? SACCADE_OK : status;
}

static saccade_status record(frame_intake *intake, const source_frame *frame, int64_t media_ns,
                             saccade_error *error) {
    uint64_t lost = 0;
    const saccade_status status =
        intake->record ? recording_offer(intake->record, frame, media_ns, &lost, error)
                       : SACCADE_OK;
    if (lost)
        event_queue_add(intake->events, "record_gap", lost, NULL);
    return status;
}

/* A moment on the capturing thread. */
typedef struct {
    int64_t now_ns, preempted_ns;
} capture_mark;

static capture_mark mark_now(frame_intake *intake) {
    const int64_t preempted_ns = preemption_read_ns(&intake->preemption);
    return (capture_mark){clock_now_ns(), preempted_ns};
}

/* Of a read's preemption, no more than what followed the frame's release can have delayed it. */
static int64_t preempted_since_release_ns(const frame_ticket *ticket, capture_mark start,
                                          capture_mark read) {
    const int64_t preempted_ns = read.preempted_ns - start.preempted_ns,
                  late_ns = read.now_ns - ticket->release_ns;
    return late_ns <= 0 ? 0 : preempted_ns < late_ns ? preempted_ns : late_ns;
}

/* Leaves the slot in the ticket if the frame is to be detected, and a count of 0 if the run ends
 * first. */
static saccade_status fill_ticket(frame_intake *intake, int slot, frame_ticket *ticket,
                                  saccade_error *error) {
    source_frame *frame = &intake->slots[slot];
    timetable *times = &intake->times;
    const capture_mark start = mark_now(intake);
    saccade_error failure = {0};
    const saccade_status outcome = read_next(intake, frame, &failure);
    if (outcome != SACCADE_OK && outcome != SACCADE_ERROR_FRAME)
        return FAIL(error, outcome, "%s", failure.message);
    const capture_mark read = mark_now(intake);
    const int64_t reading_ns = read.now_ns - start.now_ns,
                  read_preempted_ns = read.preempted_ns - start.preempted_ns;

    frame_ticket lost;
    const bool in_run = timetable_issue(times, frame, read.now_ns, &lost, ticket);
    if (lost.count)
        submit(intake, &lost);
    if (!in_run || !wait_until(intake, ticket->release_ns)) {
        ticket->count = 0;
        return stopped(error);
    }
    timetable_spent(times, SACCADE_CAUSE_SOURCE_LATE, reading_ns, read_preempted_ns);
    const capture_mark due = mark_now(intake);
    timetable_explain_wait(times, ticket, read.now_ns, due.now_ns);

    saccade_status status = record(intake, frame, ticket->media_ns, error);
    const bool skipped = outcome == SACCADE_OK &&
                         should_skip(intake, ticket, reading_ns - read_preempted_ns, due.now_ns);
    intake->skipped_in_a_row = skipped ? intake->skipped_in_a_row + 1 : 0;
    if (outcome != SACCADE_OK) {
        fail_ticket(ticket, failure.message);
        if (intake->read_met_outage)
            ticket->cause = SACCADE_CAUSE_SOURCE_LOST;
    } else if (skipped) {
        ticket->status = SACCADE_DROPPED;
    } else if (decode(intake, slot, ticket, &failure) != SACCADE_OK) {
        status = FAIL(error, failure.status, "%s", failure.message);
    }
    const capture_mark done = mark_now(intake);
    ticket->capture_ns = done.now_ns - due.now_ns;
    ticket->preempted_ns =
        preempted_since_release_ns(ticket, start, read) + done.preempted_ns - read.preempted_ns;
    timetable_spent(times, SACCADE_CAUSE_DECODE, ticket->capture_ns,
                    done.preempted_ns - due.preempted_ns);
    return status;
}

saccade_status intake_capture_frame(frame_intake *intake, saccade_error *error) {
    const int slot = timetable_is_over(&intake->times) ? NO_SLOT : wait_for_slot(intake);
    if (slot == NO_SLOT)
        return stopped(error);
    frame_ticket ticket = {.slot = NO_SLOT};
    const saccade_status status = fill_ticket(intake, slot, &ticket, error);
    /* The detector that this wakes may take capture's CPU, which the next frames pay for. */
    const bool paced = intake->times.pace != PACE_NONE;
    const int64_t before_ns = paced ? preemption_read_ns(&intake->preemption) : 0;
    if (ticket.slot == NO_SLOT)
        intake_release(intake, slot);
    if (ticket.count)
        submit(intake, &ticket);
    const int64_t preempted_ns = paced ? preemption_read_ns(&intake->preemption) - before_ns : 0;
    timetable_spent(&intake->times, SACCADE_CAUSE_HOST_PREEMPTED, preempted_ns, 0);
    return status;
}
