#include "pipeline/stream/input_capture.h"

#include "pipeline/stream/input_outage.h"
#include "pipeline/stream/input_silence.h"
#include "pipeline/stream/input_source.h"
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/profile_range.h"

#include <math.h>
#include <sys/prctl.h>

enum {
    MOST_LIVE_SKIPS = 16, /* a live source that is always ahead must still get frames through */
    FEWEST_DRIVER_BUFFERS = 2
};
/* What a live source may take to clear the frames that came before the run. */
static const int64_t USUAL_CATCH_UP_NS = 250 * NS_PER_MS;
static const int64_t SPIN_BEFORE_RELEASE_NS = 200 * NS_PER_US;

static saccade_status stopped(saccade_error *error) {
    return FAIL(error, SACCADE_END, "the run is over");
}

static bool precedes_run(const frame_input *input, const source_frame *picture) {
    return source_describe(input->source)->live && !input->times.next_frame &&
           picture->time_ns != SACCADE_NOT_MEASURED && picture->time_ns < input->times.start_ns;
}

static void set_slot_count(frame_input *input, int count) {
    monitor_enter(&input->guard);
    input->frames.slot_count = count;
    monitor_leave(&input->guard);
}

/* What a live source piled up during start-up is no fault of the run's. A URL leaves it out, and
 * the duration makes up for a long time at that. A pipe's frames wait for the detector one by one,
 * for too short a time to hide a detector that is slow. */
static void begin_run(frame_input *input) {
    timetable *times = &input->times;
    const source_facts *facts = source_describe(input->source);
    input->began = true;
    source_begin(input->source, input->frames.newest_wins ? times->deadline_ns : 0);
    if (facts->networked && input->settings->duration_ns)
        times->duration_ns += later_ns(clock_now_ns() - times->start_ns - USUAL_CATCH_UP_NS, 0);
    if (times->pace != PACE_LIVE || !facts->piped)
        return;
    const int64_t allowed_ns = USUAL_CATCH_UP_NS + times->start_ns - input->primed_ns;
    const int64_t most_ns = times->duration_ns / 4;
    input->drain_ends_ns = times->start_ns + (allowed_ns < most_ns ? allowed_ns : most_ns);
    input->usual_slots = input->frames.slot_count;
    input->primed->picture.arrived_ns = 0;
    set_slot_count(input, 1);
}

static void drain_startup_frames(frame_input *input) {
    source_begin(input->source, 0);
    if (clock_now_ns() < input->drain_ends_ns && source_has_more(input->source))
        return;
    input->drain_ends_ns = 0;
    set_slot_count(input, input->usual_slots);
}

static bool is_frame(saccade_status status) {
    return status == SACCADE_OK || status == SACCADE_ERROR_FRAME;
}

static saccade_status read_next(frame_input *input, saccade_frame *frame, saccade_error *error) {
    source_frame *picture = &frame->picture;
    if (input->drain_ends_ns && !input->primed)
        drain_startup_frames(input);
    saccade_status status =
        input->primed ? input->primed_outcome.status : input_read(input, frame, error);
    if (input->primed)
        *error = input->primed_outcome;
    input->primed = NULL;
    while (is_frame(status) && (precedes_run(input, picture) || input_has_given_up(input, picture)))
        status = input_read(input, frame, error);
    if (is_frame(status))
        input_follow_outage(input, picture, status == SACCADE_OK);
    return status;
}

static int64_t time_away_ns(const detector_signals *detector) {
    const int64_t since_ns = detector->away_since_ns;
    return detector->away_ns + (since_ns ? clock_now_ns() - since_ns : 0);
}

/* NULL if the run is stopped first. */
static saccade_frame *wait_for_slot(frame_input *input) {
    saccade_frame *frame = input->primed;
    while (!frame && !input->stopping && !(frame = input_take_slot(input))) {
        const int64_t start_ns = clock_now_ns(), away_before_ns = time_away_ns(input->detector);
        const bool caller_has_slots = input_caller_is_behind(input);
        event_fd_wait(&input->room, FOR_EVER);
        const int64_t waited_ns = clock_now_ns() - start_ns;
        const int64_t sink_ns = caller_has_slots
                                    ? waited_ns
                                    : later_ns(time_away_ns(input->detector) - away_before_ns, 0);
        timetable_spent(&input->times, SACCADE_CAUSE_SINK, sink_ns, 0);
        timetable_spent(&input->times, SACCADE_CAUSE_QUEUEING, later_ns(waited_ns - sink_ns, 0), 0);
    }
    if (frame && input->times.pace == PACE_NONE)
        sinks_wait_for_room(input->sinks, input->source_index);
    return input->stopping ? NULL : frame;
}

/* False if the run is stopped first. */
static bool wait_until(frame_input *input, int64_t time_ns) {
    const int64_t spin_ns = input->settings->wait == WAIT_SPIN ? SPIN_BEFORE_RELEASE_NS : 0;
    for (int64_t left_ns; (left_ns = time_ns - clock_now_ns()) > 0;) {
        if (input->stopping)
            return false;
        if (left_ns > spin_ns)
            event_fd_wait(&input->room, time_ns - spin_ns);
    }
    return true;
}

/* Decoding a frame that the next would replace only makes that one later. Skipping helps only
 * if reading is faster than the source. */
static bool should_skip(const frame_input *input, const frame_timing *timing, int64_t reading_ns,
                        int64_t now_ns) {
    const timetable *times = &input->times;
    const bool can_catch_up =
        times->pace == PACE_LIVE
            ? !input->frames.source_can_wait && input->skipped_in_a_row < MOST_LIVE_SKIPS
            : reading_ns < times->period_ns / 2;
    const bool has_time_left = source_describe(input->source)->networked &&
                               now_ns - timing->release_ns < times->deadline_ns / 2;
    return input->frames.newest_wins && can_catch_up && !has_time_left &&
           timetable_is_overtaken(times, timing, now_ns) && source_has_more(input->source);
}

/* Frames that are held for long would leave the driver nothing to fill. */
static bool would_starve_driver(const frame_input *input, const saccade_frame *frame) {
    size_t buffers = 0;
    source_buffers(input->source, &buffers);
    const int borrowed = source_lent_buffers(input->source);
    return frame->picture.pixels.release && buffers && borrowed > input->frames.slots_taken &&
           borrowed + FEWEST_DRIVER_BUFFERS > (int)buffers;
}

static saccade_status decode(frame_input *input, saccade_frame *frame, saccade_error *error) {
    profile_range_begin("saccade decode");
    saccade_status status = source_decode(input->source, &frame->picture, error);
    if (status == SACCADE_OK && frame->picture.pixels.where == PIXELS_CUDA)
        status = input_follow_cuda(input, frame, error);
    else if (status == SACCADE_OK && would_starve_driver(input, frame))
        status = frame_own_pixels(frame, error);
    profile_range_end();
    return status;
}

/* A moment on the capturing thread. */
typedef struct {
    int64_t now_ns, preempted_ns;
} capture_mark;

static capture_mark mark_now(frame_input *input) {
    const int64_t preempted_ns = preemption_read_ns(&input->preemption);
    return (capture_mark){.now_ns = clock_now_ns(), .preempted_ns = preempted_ns};
}

/* Of a read's preemption, no more than what followed the frame's release can have delayed it. */
static int64_t preempted_since_release_ns(const frame_timing *timing, capture_mark start,
                                          capture_mark read) {
    const int64_t preempted_ns = read.preempted_ns - start.preempted_ns,
                  late_ns = read.now_ns - timing->release_ns;
    return late_ns <= 0 ? 0 : preempted_ns < late_ns ? preempted_ns : late_ns;
}

/* What became of a frame that is part of the run. */
typedef struct {
    bool was_read, skipped;
    saccade_error failure; /* of its read or its decode, or SACCADE_OK */
} capture_outcome;

/* Anything but SACCADE_OK means that the source ended before this frame. */
static saccade_status fill_frame(frame_input *input, saccade_frame *frame, capture_outcome *outcome,
                                 saccade_error *error) {
    timetable *times = &input->times;
    frame_timing *timing = &frame->timing;
    saccade_error *failure = &outcome->failure;
    if (!input->began)
        begin_run(input);
    input_limit_silence(input);
    capture_mark start = mark_now(input);
    failure->status = read_next(input, frame, failure);
    if (!is_frame(failure->status)) {
        const saccade_status ending =
            input_account_for_end(input, clock_now_ns() - start.now_ns, failure);
        return FAIL(error, ending, "%s", failure->message);
    }
    outcome->was_read = failure->status == SACCADE_OK;
    const capture_mark read = mark_now(input);
    if (frame->picture.decoders_contend)
        start.preempted_ns = read.preempted_ns;
    const int64_t reading_ns = read.now_ns - start.now_ns,
                  read_preempted_ns = read.preempted_ns - start.preempted_ns;

    missed_frames lost;
    const bool in_run = timetable_issue(times, &frame->picture, read.now_ns, &lost, timing);
    if (lost.count)
        input_add_missed(input, &lost);
    if (!in_run || !wait_until(input, timing->release_ns))
        return stopped(error);
    const int64_t decoding_ns = frame->picture.decoding_ns;
    timetable_spent(times, SACCADE_CAUSE_SOURCE_LATE, reading_ns - decoding_ns,
                    decoding_ns ? 0 : read_preempted_ns);
    timetable_spent(times, SACCADE_CAUSE_DECODE, decoding_ns, read_preempted_ns);
    const capture_mark due = mark_now(input);
    timetable_explain_wait(times, timing, read.now_ns, due.now_ns);

    sinks_take_captured(input->sinks, frame);
    outcome->skipped =
        outcome->was_read && should_skip(input, timing, reading_ns - read_preempted_ns, due.now_ns);
    input->skipped_in_a_row = outcome->skipped ? input->skipped_in_a_row + 1 : 0;
    if (outcome->was_read && !outcome->skipped)
        failure->status = decode(input, frame, failure);
    const capture_mark done = mark_now(input);
    timing->decode_ns = done.now_ns - due.now_ns;
    timing->preempted_ns =
        preempted_since_release_ns(timing, start, read) + done.preempted_ns - read.preempted_ns;
    timetable_spent(times, SACCADE_CAUSE_DECODE, timing->decode_ns,
                    done.preempted_ns - due.preempted_ns);
    /* A live video is decoded within its read. */
    const int64_t moved_ns = decoding_ns < timing->source_ns ? decoding_ns : timing->source_ns;
    timing->source_ns -= moved_ns;
    timing->decode_ns += moved_ns;
    return SACCADE_OK;
}

static void pass_on(frame_input *input, saccade_frame *frame, const capture_outcome *outcome) {
    const saccade_error *failure = &outcome->failure;
    if (outcome->skipped) {
        const missed_frames skipped = missed_frame(frame, frame->timing.skip_cause, clock_now_ns());
        input_recycle(input, frame);
        input_add_missed(input, &skipped);
    } else if (failure->status == SACCADE_OK) {
        input_add_frame(input, frame);
    } else {
        const bool lost_in_outage = !outcome->was_read && input->read_met_outage;
        input_add_failed(input, frame,
                         failure->status == SACCADE_ERROR_GPU ? SACCADE_CAUSE_GPU
                         : lost_in_outage                     ? SACCADE_CAUSE_SOURCE_LOST
                                                              : SACCADE_CAUSE_BAD_FRAME,
                         failure->message);
    }
}

/* Networks, pipes and encoders that reorder give frames in bursts. A frame gets half a period to be
 * taken before the next may replace it. */
static void spread_burst(frame_input *input, int64_t decode_ns) {
    const source_facts *facts = source_describe(input->source);
    if (input->times.pace != PACE_LIVE || !input->frames.newest_wins ||
        (!facts->networked && !facts->piped))
        return;
    const int64_t began_ns = clock_now_ns();
    input_await_taking(input,
                       began_ns + llround(NS_PER_S / input->times.media_fps / 2) - decode_ns);
    timetable_spent(&input->times, SACCADE_CAUSE_QUEUEING, clock_now_ns() - began_ns, 0);
}

/* Anything but SACCADE_OK ends the source. */
static saccade_status capture_frame(frame_input *input, saccade_error *error) {
    saccade_frame *frame = timetable_is_over(&input->times) ? NULL : wait_for_slot(input);
    if (!frame)
        return stopped(error);
    capture_outcome outcome;
    const saccade_status status = fill_frame(input, frame, &outcome, error);
    if (status != SACCADE_OK) {
        input_recycle(input, frame);
        return status;
    }
    /* The detector that this wakes may take capture's CPU, which the next frames pay for. */
    const bool paced = input->times.pace != PACE_NONE;
    const int64_t before_ns = paced ? preemption_read_ns(&input->preemption) : 0;
    const int64_t decode_ns = frame->timing.decode_ns;
    pass_on(input, frame, &outcome);
    const int64_t preempted_ns = paced ? preemption_read_ns(&input->preemption) - before_ns : 0;
    timetable_spent(&input->times, SACCADE_CAUSE_HOST_PREEMPTED, preempted_ns, 0);
    if (!outcome.skipped)
        spread_burst(input, decode_ns);
    if (is_frame(outcome.failure.status))
        return SACCADE_OK;
    return FAIL(error, outcome.failure.status, "%s", outcome.failure.message);
}

void input_capture(frame_input *input) {
    saccade_error ending;
    ending.status = capture_frame(input, &ending);
    if (ending.status == SACCADE_OK)
        return;
    /* Neither the log nor the other sources' run would otherwise show that this one failed. */
    const bool source_failed = ending.status == SACCADE_ERROR_INPUT && input->times.next_frame;
    const bool fails_alone = ending.status != SACCADE_END && input->sinks->source_count > 1;
    if ((source_failed || fails_alone) && !input->ending_is_logged)
        input_fail(input, &ending);
    else
        input_set_ended(input, &ending);
}

static void *capture_until_ended(void *argument) {
    frame_input *input = argument;
    /* By default the kernel may wake a sleeper 50 us late. */
    prctl(PR_SET_TIMERSLACK, 1UL);
    preemption_read_ns(&input->preemption);
    monitor_enter(&input->guard);
    while (!input->clock_started && !input->stopping)
        monitor_wait(&input->guard);
    monitor_leave(&input->guard);
    while (!input->ended)
        input_capture(input);
    return NULL;
}

saccade_status input_start_thread(frame_input *input, saccade_error *error) {
    if (input->times.pace == PACE_LIVE)
        TRY(input_watch_for_outages(input, error));
    return thread_start(&input->capture, "saccade-capture", capture_until_ended, input, error);
}
