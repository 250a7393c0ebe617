#include "pipeline/stream/input_silence.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* For the frames of a run's last moments to arrive in. */
static const int64_t GRACE_NS = 500 * NS_PER_MS;
/* A pipe's writer may take this long to start, and a source this long to answer before a stop. */
static const int64_t PATIENCE_NS = 3 * NS_PER_S;
/* After a hang-up, no more of the future than this is logged frame by frame. */
static const int64_t LONGEST_LOGGED_NS = 60 * NS_PER_S;

enum {
    STALL_PERIODS = 4
};

/* With 0 the reads have no limit. Setting the timer must not put off a stop. */
static void limit_reads(frame_input *input, int64_t time_ns) {
    input_end_reads_at(input, time_ns);
    if (input->stopping)
        input_stop(input);
}

static bool is_pipe(const char *location) {
    struct stat facts;
    const int failure =
        strcmp(location, "-") == 0 ? fstat(STDIN_FILENO, &facts) : stat(location, &facts);
    return !failure && (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode));
}

static int64_t first_wait_ns(const frame_input *input) {
    return later_ns(input->settings->duration_ns + GRACE_NS, PATIENCE_NS);
}

void input_limit_first_wait(frame_input *input, const char *location) {
    input->limits_first_wait |= location && input->settings->duration_ns && is_pipe(location);
    if (input->limits_first_wait)
        limit_reads(input, clock_now_ns() + first_wait_ns(input));
}

saccade_status input_explain_first_wait(const frame_input *input, saccade_status status,
                                        saccade_error *error) {
    const char *name = input->settings->source;
    if (status != SACCADE_END || input->stopping || !stop_is_requested(input->stop_descriptor))
        return status;
    return FAIL(error, SACCADE_ERROR_INPUT, "%s gave no frame in %.1f s, and --duration is over",
                strcmp(name, "-") == 0 ? "standard input" : name,
                (double)first_wait_ns(input) / NS_PER_S);
}

static int64_t run_end_ns(const timetable *times) {
    return times->duration_ns == INT64_MAX ? INT64_MAX : times->start_ns + times->duration_ns;
}

/* A silent source brings no frame to show that the time is over. One that is behind keeps putting
 * the limit off, so that every frame that was due is read. */
void input_limit_silence(frame_input *input) {
    if (!input->settings->duration_ns || source_describe(input->source)->rewindable)
        return;
    const int64_t limit_ns = later_ns(run_end_ns(&input->times), clock_now_ns()) + GRACE_NS;
    if (limit_ns != input->silence_limit_ns)
        limit_reads(input, limit_ns);
    input->silence_limit_ns = limit_ns;
}

static void add_lost(frame_input *input, int64_t until_ns, const char *why) {
    const missed_frames lost = timetable_give_up(&input->times, until_ns);
    if (!lost.count && !input->outage.counted)
        return;
    char message[EVENT_MESSAGE_BYTES];
    snprintf(message, sizeof message, "%.300s; frames that were due and never came: %llu", why,
             (unsigned long long)lost.count + input->outage.counted);
    event_queue_add(input->events, "outage", 0, message);
    if (lost.count)
        input_add_missed(input, &lost);
}

static void account_for_stall(frame_input *input, int64_t until_ns) {
    const timetable *times = &input->times;
    static const char WHY[] = "the source stalled until the run ended";
    const int64_t period_ns = timetable_usual_period_ns(times);
    if (times->pace != PACE_NONE && (period_ns || input->outage.is_away))
        add_lost(input, until_ns, WHY);
    else if (until_ns - times->last_release_ns > later_ns(GRACE_NS, STALL_PERIODS * period_ns))
        input_add_unaccounted(input, WHY);
}

/* A live source's first frames piled up before the clock started, so it may end that much early. */
static bool ends_in_time(const timetable *times, int64_t now_ns) {
    const int64_t early_ns = run_end_ns(times) - now_ns;
    const bool gave_all =
        times->period_ns && (int64_t)times->next_frame >= times->duration_ns / times->period_ns;
    return times->pace == PACE_LIVE &&
           (early_ns <= 0 || gave_all ||
            (early_ns < GRACE_NS && early_ns < times->duration_ns / 10));
}

/* True if the run was to go on. */
static bool account_for_hang_up(frame_input *input, const char *why) {
    const timetable *times = &input->times;
    const int64_t now_ns = clock_now_ns(), end_ns = run_end_ns(times);
    /* Beside other sources, the run goes on without it. */
    const bool owes_frames = source_describe(input->source)->networked &&
                             (input->settings->frames || input->sinks->source_count > 1);
    if (times->pace == PACE_NONE || (end_ns == INT64_MAX && !owes_frames))
        return false;
    if (ends_in_time(times, now_ns)) {
        if (now_ns - times->last_release_ns > GRACE_NS)
            account_for_stall(input, end_ns);
        return false;
    }
    const bool countable = timetable_usual_period_ns(times) && end_ns - now_ns < LONGEST_LOGGED_NS;
    if (countable)
        add_lost(input, end_ns, why);
    else
        input_add_unaccounted(input, why);
    return true;
}

saccade_status input_account_for_end(frame_input *input, int64_t waited_ns, saccade_error *ending) {
    const source_facts *facts = source_describe(input->source);
    const timetable *times = &input->times;
    if (ending->status != SACCADE_END || !times->next_frame || timetable_is_over(times) ||
        (!facts->live && !facts->piped))
        return ending->status;
    const int64_t now_ns = clock_now_ns(), end_ns = run_end_ns(times);
    if (input->stopping) {
        if (waited_ns > PATIENCE_NS && times->pace != PACE_NONE)
            account_for_stall(input, now_ns < end_ns ? now_ns : end_ns);
        return SACCADE_END;
    }
    if (input->silence_limit_ns && now_ns >= input->silence_limit_ns) {
        account_for_stall(input, end_ns);
        return SACCADE_END;
    }
    if (!facts->networked) {
        account_for_hang_up(input, "the source ended before --duration");
        return SACCADE_END;
    }
    error_write(ending, SACCADE_ERROR_INPUT,
                "%s hung up before the run's end; --reconnect would open it again",
                input->settings->source);
    input->ending_is_logged = account_for_hang_up(input, ending->message);
    return input->ending_is_logged ? SACCADE_ERROR_INPUT
                                   : FAIL(ending, SACCADE_END, "the run is over");
}
