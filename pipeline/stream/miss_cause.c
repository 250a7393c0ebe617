#include "pipeline/stream/miss_cause.h"

#include "platform/os/clock.h"

enum {
    USUAL_FRAMES = 32
};

/* Moves up to `most_ns` out of `from`, and returns how much that was. */
static int64_t take_up_to(int64_t *from_ns, int64_t most_ns) {
    int64_t taken_ns = most_ns < *from_ns ? most_ns : *from_ns;
    taken_ns = taken_ns > 0 ? taken_ns : 0;
    *from_ns -= taken_ns;
    return taken_ns;
}

static int64_t sum_stages(const saccade_result *result, saccade_stage first, saccade_stage last) {
    int64_t sum_ns = 0;
    for (saccade_stage stage = first; stage <= last; stage++)
        sum_ns += result->stage_ns[stage] > 0 ? result->stage_ns[stage] : 0;
    return sum_ns;
}

static void complete_stages(const frame_timing *timing, detector_times times,
                            saccade_result *result) {
    int64_t *stage_ns = result->stage_ns, before_ns = times.taken_ns - timing->release_ns;
    result->latency_ns = times.done_ns - timing->release_ns;
    /* The engine has its own share of a JPEG's decoding there already. */
    stage_ns[SACCADE_STAGE_CAPTURE] =
        sum_stages(result, SACCADE_STAGE_CAPTURE, SACCADE_STAGE_CAPTURE) +
        take_up_to(&before_ns, timing->decode_ns);
    stage_ns[SACCADE_STAGE_SOURCE] = take_up_to(&before_ns, timing->source_ns);
    stage_ns[SACCADE_STAGE_QUEUE] = before_ns + times.paused_ns;
    /* The moments between stages go to the last, so that the stages add up. */
    const int64_t rest_ns = result->latency_ns - times.user_ns -
                            sum_stages(result, SACCADE_STAGE_SOURCE, SACCADE_STAGE_SYNC);
    stage_ns[SACCADE_STAGE_BOXES] = rest_ns > 0 ? rest_ns : 0;
}

/* Going back from when it was taken, a frame waited for the caller, then for the work on the frame
 * before, and then for whatever that frame had waited for. */
static int64_t waited_for_sink_ns(usual_times *usual, detector_times times, int64_t queue_ns) {
    int64_t earlier_ns = queue_ns;
    int64_t sink_ns = take_up_to(&earlier_ns, times.before.caller_ns);
    take_up_to(&earlier_ns, usual->last_work_ns);
    sink_ns += (int64_t)((double)earlier_ns * usual->last_sink_share);
    usual->last_sink_share = queue_ns > 0 ? (double)sink_ns / (double)queue_ns : 0;
    usual->last_work_ns = times.done_ns - times.taken_ns;
    return sink_ns;
}

/* Splits the latency by cause. Time without a CPU is taken out of the stages that it lengthened. */
static void share_out(usual_times *usual, const frame_timing *timing, detector_times times,
                      saccade_result *result, int64_t *shares_ns) {
    int64_t source_ns = result->stage_ns[SACCADE_STAGE_SOURCE],
            decode_ns = result->stage_ns[SACCADE_STAGE_CAPTURE];
    int64_t queue_ns = result->stage_ns[SACCADE_STAGE_QUEUE] - times.paused_ns;
    const bool on_gpu = result->stage_ns[SACCADE_STAGE_SYNC] >= 0;
    int64_t gpu_ns = on_gpu ? sum_stages(result, SACCADE_STAGE_UPLOAD, SACCADE_STAGE_SYNC) : 0;
    int64_t cpu_ns = sum_stages(result, SACCADE_STAGE_PLAN, SACCADE_STAGE_BOXES) - gpu_ns;

    /* Once it is taken, a frame waits between its steps on the CPU, and within its time on a GPU.
     */
    int64_t paused_ns = times.paused_ns, *begun_ns = on_gpu ? &gpu_ns : &paused_ns;
    shares_ns[SACCADE_CAUSE_USER_STAGE] = take_up_to(&queue_ns, times.behind_user_ns);
    if (timing->source_cause == SACCADE_CAUSE_QUEUEING)
        shares_ns[SACCADE_CAUSE_USER_STAGE] +=
            take_up_to(&source_ns, times.behind_user_ns - shares_ns[SACCADE_CAUSE_USER_STAGE]);
    shares_ns[SACCADE_CAUSE_USER_STAGE] += times.user_ns;
    shares_ns[SACCADE_CAUSE_OTHER_SOURCE] =
        take_up_to(&queue_ns, times.before.others_ns) + take_up_to(begun_ns, times.after.others_ns);
    shares_ns[SACCADE_CAUSE_SINK] = take_up_to(&paused_ns, times.after.caller_ns);
    shares_ns[SACCADE_CAUSE_SINK] +=
        take_up_to(begun_ns, times.after.caller_ns - shares_ns[SACCADE_CAUSE_SINK]);

    int64_t capturing_ns = take_up_to(&source_ns, timing->preempted_ns);
    capturing_ns += take_up_to(&decode_ns, timing->preempted_ns - capturing_ns);
    int64_t detecting_ns = take_up_to(&paused_ns, times.after.preempted_ns);
    detecting_ns += take_up_to(&cpu_ns, times.after.preempted_ns - detecting_ns);
    const int64_t unplaced_ns = times.after.preempted_ns - detecting_ns,
                  sync_ns = result->stage_ns[SACCADE_STAGE_SYNC];
    detecting_ns += take_up_to(&gpu_ns, unplaced_ns < sync_ns ? unplaced_ns : sync_ns);
    result->preempted_ns =
        capturing_ns + detecting_ns + take_up_to(&queue_ns, times.before.preempted_ns);

    shares_ns[SACCADE_CAUSE_HOST_PREEMPTED] = result->preempted_ns;
    shares_ns[SACCADE_CAUSE_SINK] +=
        take_up_to(&queue_ns, waited_for_sink_ns(usual, times, queue_ns));
    shares_ns[SACCADE_CAUSE_QUEUEING] = queue_ns + paused_ns;
    shares_ns[SACCADE_CAUSE_DECODE] = decode_ns;
    shares_ns[SACCADE_CAUSE_GPU] = gpu_ns;
    shares_ns[SACCADE_CAUSE_CPU] = cpu_ns;
    shares_ns[timing->source_cause] += source_ns;
}

/* The cause is what grew most, which need not be what takes longest. */
static saccade_cause blame(const usual_times *usual, const int64_t *shares_ns) {
    static const saccade_cause OF_LATENESS[] = {
        SACCADE_CAUSE_SOURCE_LATE, SACCADE_CAUSE_QUEUEING,     SACCADE_CAUSE_DECODE,
        SACCADE_CAUSE_GPU,         SACCADE_CAUSE_CPU,          SACCADE_CAUSE_HOST_PREEMPTED,
        SACCADE_CAUSE_SINK,        SACCADE_CAUSE_OTHER_SOURCE, SACCADE_CAUSE_USER_STAGE};
    saccade_cause worst = OF_LATENESS[0];
    for (const saccade_cause *cause = OF_LATENESS; cause < OF_LATENESS + COUNT_OF(OF_LATENESS);
         cause++)
        if ((double)shares_ns[*cause] - usual->usual_ns[*cause] >
            (double)shares_ns[worst] - usual->usual_ns[worst])
            worst = *cause;
    return worst;
}

void overrun_extend(stage_overrun *overrun, int64_t from_ns, int64_t to_ns, const char *stage) {
    *overrun = (stage_overrun){.from_ns = overrun->goes_on ? overrun->from_ns : from_ns,
                               .to_ns = to_ns,
                               .stage = stage,
                               .goes_on = true};
}

int64_t overrun_overlap_ns(const stage_overrun *overrun, int64_t from_ns, int64_t to_ns) {
    const int64_t end_ns = to_ns < overrun->to_ns ? to_ns : overrun->to_ns;
    return later_ns(end_ns - later_ns(from_ns, overrun->from_ns), 0);
}

void miss_cause_assign(usual_times *usual, const frame_timing *timing, detector_times times,
                       saccade_result *result) {
    int64_t shares_ns[SACCADE_CAUSE_COUNT] = {0};
    complete_stages(timing, times, result);
    share_out(usual, timing, times, result, shares_ns);
    const bool late = result->latency_ns > result->deadline_ns;
    result->status = late ? SACCADE_LATE : SACCADE_ON_TIME;
    result->cause = late ? blame(usual, shares_ns) : SACCADE_CAUSE_NONE;
    if (late)
        return;
    usual->on_time_frames++;
    const double weight =
        1.0 / (double)(usual->on_time_frames < USUAL_FRAMES ? usual->on_time_frames : USUAL_FRAMES);
    for (int cause = 0; cause < SACCADE_CAUSE_COUNT; cause++)
        usual->usual_ns[cause] += weight * ((double)shares_ns[cause] - usual->usual_ns[cause]);
}
