/* Claims about the machine as it is set up, and about its camera. */
#include "pipeline/doctor/accept/claims.h"

#include "pipeline/doctor/checks.h"
#include "pipeline/report/gather/sources.h"
#include "pipeline/report/text.h"
#include "platform/base/error.h"

#include <math.h>
#include <string.h>

static const double MOST_MISSES = 0.01;

enum {
    PARTS_OF_LOAD = 6 /* the camera runs for one */
};

static void note_finding(const saccade_finding *finding, void *user) {
    static const char *const SHOWN[] = {"board",      "JetPack",     "firmware",
                                        "power mode", "GPU clock",   "GPU",
                                        "CUDA",       "GPU sharing", "CPU"};
    claim_trial *trial = user;
    char *measured = trial->claim->measured;
    const size_t used = strlen(measured);
    for (size_t index = 0; index < COUNT_OF(SHOWN); index++)
        if (strcmp(finding->topic, SHOWN[index]) == 0)
            snprintf(measured + used, sizeof trial->claim->measured - used, "%s%s: %.*s",
                     used ? "; " : "", finding->topic, (int)strcspn(finding->text, ";"),
                     finding->text);
    if (finding->health == SACCADE_BROKEN)
        (void)claim_refute(trial, "%s %s; to mend: %s", finding->topic, finding->text,
                           finding->remedy);
}

saccade_status try_machine(claim_trial *trial, saccade_error *error) {
    findings found = {.callback = note_finding, .user = trial};
    (void)error;
    check_board(trial->options.root, &found);
    check_gpu(trial->options.root, &trial->gpu, trial->gpu_absence, &found);
    check_scheduling(scheduling_rights_read(), &found);
    return SACCADE_OK;
}

static saccade_status judge_camera(claim_trial *trial, const saccade_report *report) {
    const source_statistics *run = report_statistics(report, 0);
    const char *io = run_info_text(&run->info, "capture_io");
    claim_measure(trial, "%sx%s at %s fps%s%s; %s of %s on time; latency p50 %s, p99 %s",
                  short_text(run->widths.max).text, short_text(run->heights.max).text,
                  fixed_text(report_source_fps(run), 1).text, *io ? " by " : "", io,
                  count_text(run->outcomes[SACCADE_ON_TIME]).text, frames_text(run->total).text,
                  duration_text(report_latency_ns(run, 0.5)).text,
                  duration_text(report_latency_ns(run, 0.99)).text);
    uint64_t misses[SACCADE_CAUSE_COUNT];
    for (saccade_cause cause = 0; cause < SACCADE_CAUSE_COUNT; cause++)
        misses[cause] = report_cause_count(run, cause);
    const saccade_cause cause = report_main_cause(misses);
    if (report_miss_rate(run) > MOST_MISSES)
        return claim_refute(trial, "%s: %s", saccade_cause_name(cause), report_advice(cause));
    if (run->clock_untrusted)
        return claim_refute(trial, "its timestamps are implausible, so latency runs from dequeue");
    if (report_events(run, "slow_source").times)
        return claim_refute(trial, "it runs below its rate, as cameras do in dim light");
    if (saccade_report_check(report, MOST_MISSES, -1, NULL) != SACCADE_OK)
        return claim_refute(trial, "frames were due that cannot be counted");
    return SACCADE_OK;
}

/* No message of the source's is passed on: it may hold an address or a serial number. */
saccade_status try_camera(claim_trial *trial, saccade_error *error) {
    if (!trial->options.camera)
        return claim_skip(trial, "no camera was named");
    char duration[32];
    snprintf(duration, sizeof duration, "%.0fms",
             fmax(1e3 * trial->options.seconds / PARTS_OF_LOAD, 500));
    TRY(saccade_settings_set(trial->settings, "duration", duration, error));
    saccade_pipeline *pipeline;
    if (saccade_pipeline_open(trial->options.camera, trial->settings, &pipeline, NULL) !=
        SACCADE_OK)
        return claim_refute(trial, "it did not open; saccade doctor CAMERA says why");
    const saccade_result *result;
    saccade_status status;
    while ((status = saccade_pipeline_next(pipeline, &result, NULL)) == SACCADE_OK)
        continue;
    saccade_pipeline_finish(pipeline, NULL);
    judge_camera(trial, saccade_pipeline_report(pipeline));
    saccade_pipeline_close(pipeline);
    return status == SACCADE_END
               ? SACCADE_OK
               : claim_refute(trial, "it broke off; saccade doctor CAMERA says why");
}
