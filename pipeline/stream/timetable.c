#include "pipeline/stream/timetable.h"

#include "platform/os/clock.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_SPACINGS = 3
};

static const double ASSUMED_FPS = 30;
static const int64_t RATELESS_DEADLINE_NS = 33 * NS_PER_MS;

/* From the frame's number, so that rounding never adds up. */
static int64_t frames_ns(uint64_t frames, double fps) {
    return llround((double)frames * 1e9 / fps);
}

static int choose_pace(const saccade_settings *settings, const source_facts *facts) {
    if (!facts)
        return PACE_NONE;
    if (facts->live)
        return PACE_LIVE;
    if (settings->pace.word != PACE_AUTO)
        return settings->pace.word;
    /* A redacted file must have every frame. */
    if (settings->redact[0])
        return PACE_NONE;
    return (facts->fps > 0 || facts->timestamped) && !facts->stills ? PACE_RECORDED : PACE_NONE;
}

timetable timetable_make(const saccade_settings *settings, const source_facts *facts) {
    timetable times = {.pace = choose_pace(settings, facts),
                       .frame_limit = settings->frames ? (uint64_t)settings->frames : UINT64_MAX,
                       .duration_ns = settings->duration_ns ? settings->duration_ns : INT64_MAX};
    times.has_own_clock = facts && facts->networked;
    const double source_fps = facts && facts->fps > 0 ? facts->fps : settings->fps;
    const double fps = times.pace == PACE_FIXED ? settings->pace.number : source_fps;
    times.media_fps = source_fps > 0 ? source_fps : fps > 0 ? fps : ASSUMED_FPS;
    if (times.pace != PACE_NONE)
        times.pace_fps =
            times.pace == PACE_RECORDED && !(facts && facts->timestamped) ? times.media_fps : fps;
    times.period_ns = times.pace_fps > 0 ? frames_ns(1, times.pace_fps) : 0;
    times.deadline_ns = settings->deadline_ns;
    if (!times.deadline_ns)
        times.deadline_ns =
            fps > 0 ? frames_ns(facts && facts->start_of_frame ? 2 : 1, fps) : RATELESS_DEADLINE_NS;
    return times;
}

static void stamp(const timetable *times, const source_frame *frame, int64_t now_ns,
                  frame_timing *timing) {
    const bool has_time = frame->time_ns != SACCADE_NOT_MEASURED;
    const bool from_camera = frame->dequeued_ns != SACCADE_NOT_MEASURED;
    if (times->pace == PACE_LIVE) {
        timing->release_ns = has_time && from_camera ? frame->time_ns : now_ns;
        if (frame->arrived_ns)
            timing->release_ns =
                later_ns(frame->arrived_ns, later_ns(times->start_ns, times->last_release_ns));
        timing->media_ns =
            times->has_own_clock ? frame->media_ns : timing->release_ns - times->start_ns;
        return;
    }
    timing->media_ns = has_time ? times->loop_start_ns + frame->time_ns
                                : frames_ns(timing->number, times->media_fps);
    if (times->pace == PACE_NONE)
        timing->release_ns = now_ns;
    else
        timing->release_ns = times->start_ns + (times->pace == PACE_FIXED
                                                    ? frames_ns(timing->number, times->pace_fps)
                                                    : timing->media_ns);
}

bool timetable_issue(timetable *times, const source_frame *frame, int64_t now_ns,
                     missed_frames *lost, frame_timing *timing) {
    /* What a camera lost before the first frame was lost before the run. */
    uint64_t missing = times->next_frame || times->pace != PACE_LIVE || frame->arrived_ns
                           ? frame->lost_before + frame->skipped_before
                           : 0;
    /* The frames that a cut file lacks come all at once, and may reach past the duration. */
    if (missing && timetable_is_scheduled(times) && times->period_ns && times->next_frame) {
        const int64_t left_ns = times->duration_ns - (times->last_release_ns - times->start_ns);
        const uint64_t room = (uint64_t)later_ns(left_ns / times->period_ns - 2, 0);
        const bool at_once =
            frame->time_ns != SACCADE_NOT_MEASURED &&
            times->loop_start_ns + frame->time_ns - times->last_media_ns < 2 * times->period_ns;
        missing = at_once && room < missing ? room : missing;
    }
    *timing = (frame_timing){.number = times->next_frame + missing,
                             .dequeued_ns = frame->dequeued_ns,
                             .source_cause = SACCADE_CAUSE_SOURCE_LATE};
    stamp(times, frame, now_ns, timing);

    const int64_t before_ns = times->next_frame ? times->last_release_ns : times->start_ns;
    const int64_t step_ns = (timing->release_ns - before_ns) / (int64_t)(missing + 1);
    uint64_t count = missing < times->frame_limit - times->next_frame
                         ? missing
                         : times->frame_limit - times->next_frame;
    const bool in_time = timing->release_ns - times->start_ns < times->duration_ns;
    if (!in_time && step_ns > 0) {
        const uint64_t within =
            (uint64_t)((times->duration_ns - 1 - (before_ns - times->start_ns)) / step_ns);
        count = within < count ? within : count;
    }
    const int64_t media_step_ns =
        (timing->media_ns - times->last_media_ns) / (int64_t)(missing + 1);
    *lost = (missed_frames){.first = times->next_frame,
                            .count = count,
                            .release_ns = before_ns + step_ns,
                            .last_release_ns = before_ns + step_ns * (int64_t)count,
                            .media_ns = times->last_media_ns + media_step_ns,
                            .last_media_ns = times->last_media_ns + media_step_ns * (int64_t)count,
                            .status = SACCADE_DROPPED,
                            .cause = frame->skipped_before ? SACCADE_CAUSE_DECODE
                                                           : SACCADE_CAUSE_SOURCE_LOST};
    times->next_frame = timing->number + 1;
    times->last_media_ns = timing->media_ns;
    times->last_release_ns = timing->release_ns;
    return timing->number < times->frame_limit && (in_time || timing->number == 0);
}

int64_t timetable_usual_period_ns(const timetable *times) {
    const int64_t spacings = (int64_t)times->next_frame - 1;
    const int64_t mean_ns =
        spacings > 0 ? (times->last_release_ns - times->start_ns) / spacings : 0;
    /* A source may run slower than it states. A few frames in a burst tell no rate. */
    const bool is_slower = mean_ns > times->period_ns * 3 / 2;
    const bool is_telling = spacings >= FEWEST_SPACINGS && mean_ns >= NS_PER_MS;
    return is_slower && is_telling ? mean_ns : times->period_ns;
}

void timetable_follow_rate(timetable *times, const saccade_settings *settings,
                           const source_facts *facts) {
    const timetable now = timetable_make(settings, facts);
    times->pace_fps = now.pace_fps;
    times->media_fps = now.media_fps;
    times->period_ns = now.period_ns;
    times->deadline_ns = now.deadline_ns;
}

static uint64_t count_periods(const timetable *times, int64_t time_ns, int64_t period_ns) {
    const int64_t since_ns = times->next_frame ? times->last_release_ns : times->start_ns;
    const int64_t periods = period_ns ? (time_ns - since_ns + period_ns / 8) / period_ns : 0;
    return periods > 1 ? (uint64_t)periods - 1 : 0;
}

uint64_t timetable_count_due(const timetable *times, int64_t time_ns) {
    return count_periods(times, time_ns, timetable_usual_period_ns(times));
}

missed_frames timetable_give_up(timetable *times, int64_t until_ns) {
    const int64_t usual_ns = timetable_usual_period_ns(times);
    const int64_t period_ns = usual_ns ? usual_ns : frames_ns(1, times->media_fps);
    if (until_ns - times->start_ns > times->duration_ns)
        until_ns = times->start_ns + times->duration_ns;
    const uint64_t due = count_periods(times, until_ns, period_ns),
                   left = times->frame_limit - times->next_frame;
    const uint64_t count = due < left ? due : left;
    const int64_t since_ns = times->next_frame ? times->last_release_ns : times->start_ns;
    const missed_frames lost = {.first = times->next_frame,
                                .count = count,
                                .release_ns = since_ns + period_ns,
                                .last_release_ns = since_ns + period_ns * (int64_t)count,
                                .media_ns = times->last_media_ns + period_ns,
                                .last_media_ns = times->last_media_ns + period_ns * (int64_t)count,
                                .status = SACCADE_DROPPED,
                                .cause = SACCADE_CAUSE_SOURCE_LOST};
    times->next_frame += count;
    times->last_release_ns = lost.last_release_ns;
    times->last_media_ns = lost.last_media_ns;
    return lost;
}

bool timetable_is_scheduled(const timetable *times) {
    return times->pace == PACE_RECORDED || times->pace == PACE_FIXED;
}

bool timetable_is_over(const timetable *times) {
    return times->next_frame >= times->frame_limit;
}

void timetable_begin_loop(timetable *times) {
    times->loop_start_ns = times->last_media_ns + frames_ns(1, times->media_fps);
}

void timetable_spent(timetable *times, saccade_cause cause, int64_t spent_ns,
                     int64_t preempted_ns) {
    preempted_ns = preempted_ns < spent_ns ? preempted_ns : spent_ns;
    /* Capture had caught up with a live source if it had to wait for a frame. */
    if (times->pace == PACE_LIVE && cause == SACCADE_CAUSE_SOURCE_LATE &&
        spent_ns - preempted_ns > times->period_ns / 4)
        memset(times->spent_ns, 0, sizeof times->spent_ns);
    times->spent_ns[cause] += spent_ns - preempted_ns;
    times->spent_ns[SACCADE_CAUSE_HOST_PREEMPTED] += preempted_ns;
}

static saccade_cause dearer(const timetable *times, saccade_cause one, saccade_cause other) {
    return times->spent_ns[other] > times->spent_ns[one] ? other : one;
}

void timetable_explain_wait(timetable *times, frame_timing *timing, int64_t read_ns,
                            int64_t now_ns) {
    int64_t *spent_ns = times->spent_ns, all_ns = 0;
    timing->source_ns = now_ns > timing->release_ns ? now_ns - timing->release_ns : 0;
    if (timing->dequeued_ns == SACCADE_NOT_MEASURED && read_ns <= timing->release_ns) {
        /* Its bytes were ready, so any wait is the thread's waking late. */
        memset(spent_ns, 0, sizeof times->spent_ns);
        spent_ns[SACCADE_CAUSE_HOST_PREEMPTED] = timing->source_ns;
    }
    for (int cause = 0; cause < SACCADE_CAUSE_COUNT; cause++)
        all_ns += spent_ns[cause];
    /* Waiting for a slot is waiting for the detector, which belongs to the queue stage. */
    const int64_t blocked_ns = spent_ns[SACCADE_CAUSE_QUEUEING] + spent_ns[SACCADE_CAUSE_SINK];
    if (blocked_ns > 0)
        timing->source_ns -=
            llround((double)timing->source_ns * (double)blocked_ns / (double)all_ns);
    timing->source_cause =
        dearer(times, dearer(times, SACCADE_CAUSE_SOURCE_LATE, SACCADE_CAUSE_DECODE),
               SACCADE_CAUSE_HOST_PREEMPTED);
    timing->skip_cause = dearer(times, dearer(times, timing->source_cause, SACCADE_CAUSE_QUEUEING),
                                SACCADE_CAUSE_SINK);
}

bool timetable_is_overtaken(const timetable *times, const frame_timing *timing, int64_t now_ns) {
    const int64_t next_ns = timing->release_ns + times->period_ns;
    return times->pace != PACE_NONE && !timetable_is_over(times) &&
           next_ns - times->start_ns < times->duration_ns &&
           (times->pace == PACE_LIVE || (times->period_ns && now_ns >= next_ns));
}
