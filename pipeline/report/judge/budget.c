/* The checks that a CI job runs on a report. */
#include "pipeline/report/gather/sources.h"
#include "pipeline/report/judge/doubts.h"
#include "pipeline/report/text.h"
#include "platform/base/error.h"

#include <inttypes.h>
#include <math.h>

/* Against a baseline with no misses, one stray miss would be a regression of any size. */
static const double MISS_RATE_NOISE = 0.01;

/* A negative one is not checked. */
typedef struct {
    double miss_rate, regression, face_match;
    int64_t consecutive_misses;
} limits;

static const char *gap_remark(bool gap_matters) {
    return gap_matters ? ", counting the frames missing from the log as misses" : "";
}

/* As if every frame that is missing from the log had missed. */
static double highest_miss_rate(const source_statistics *report) {
    return (double)(report_misses(report) + report->missing_frames) /
           (double)(report->total + report->missing_frames);
}

static saccade_status check_miss_rate(const source_statistics *report, double limit,
                                      saccade_error *error) {
    const uint64_t misses = report_misses(report) + report->missing_frames;
    const uint64_t total = report->total + report->missing_frames;
    const double rate = highest_miss_rate(report);
    if (rate > limit)
        return FAIL(error, SACCADE_ERROR_BUDGET,
                    "the miss rate is %s (%s of %s%s), past the limit of %s%%",
                    percent_text(rate).text, count_text(misses).text, frames_text(total).text,
                    gap_remark(report->missing_frames > 0), short_text(100 * limit).text);
    return SACCADE_OK;
}

static saccade_status check_run(const miss_streaks *streaks, uint64_t limit, saccade_error *error) {
    const bool certain = streaks->run.worst > limit;
    const miss_count *run = certain ? &streaks->run : &streaks->possible_run;
    if (run->worst > limit)
        return FAIL(error, SACCADE_ERROR_BUDGET,
                    "%s in a row missed the deadline (from frame %" PRIu64
                    "%s), past the limit of %s consecutive misses",
                    frames_text(run->worst).text, run->worst_last_frame + 1 - run->worst,
                    gap_remark(!certain), count_text(limit).text);
    return SACCADE_OK;
}

/* The margin keeps a rise of exactly the limit from failing on a rounding error. */
static bool exceeds(double value, double limit) {
    return value > limit * (1 + 1e-12);
}

static saccade_status check_latency(const source_statistics *report, double quantile, double limit,
                                    saccade_error *error) {
    const double before = report_latency_ns(report->baseline.run, quantile);
    const double now = report_latency_ns(report, quantile);
    if (exceeds(now, before * (1 + limit)))
        return FAIL(error, SACCADE_ERROR_BUDGET,
                    "regression: p%s latency rose from %s to %s (%s), past the limit of %s%%",
                    short_text(100 * quantile).text, duration_text(before).text,
                    duration_text(now).text, duration_change_text(before, now).text,
                    short_text(100 * limit).text);
    return SACCADE_OK;
}

static saccade_status check_regression(const source_statistics *report, double limit,
                                       saccade_error *error) {
    const source_statistics *baseline = report->baseline.run;
    if (report->clock_untrusted != baseline->clock_untrusted)
        return FAIL(error, SACCADE_ERROR_BUDGET,
                    "latency cannot be compared: only the %s measured it from dequeue",
                    report->clock_untrusted ? "run" : "baseline");
    TRY(check_latency(report, 0.5, limit, error));
    TRY(check_latency(report, 0.99, limit, error));
    const double before = report_miss_rate(baseline), now = highest_miss_rate(report);
    if (exceeds(now, fmax(before * (1 + limit), before + MISS_RATE_NOISE)))
        return FAIL(error, SACCADE_ERROR_BUDGET, "regression: the miss rate rose from %s to %s%s",
                    percent_text(before).text, percent_text(now).text,
                    gap_remark(report->missing_frames > 0));
    return SACCADE_OK;
}

static saccade_status check_source(const source_statistics *report, limits given,
                                   saccade_error *error) {
    const doubt of_run = doubt_of_run(report);
    if (of_run.text[0])
        return FAIL(error, SACCADE_ERROR_BUDGET, "the budget cannot be checked: %s", of_run.text);
    if (given.face_match >= 0 && exceeds(given.face_match, report_face_match(report)))
        return FAIL(
            error, SACCADE_ERROR_BUDGET,
            "the run found %s of the baseline's %s faces again (%s), below the limit of %s%%",
            count_text(report->baseline.faces_found_again).text,
            count_text(report->baseline.run->faces).text,
            percent_text(report_face_match(report)).text, short_text(100 * given.face_match).text);
    if (given.regression >= 0 || given.face_match >= 0) {
        const doubt of_baseline = doubt_of_baseline(report);
        if (of_baseline.text[0])
            return FAIL(error, SACCADE_ERROR_BUDGET, "the runs cannot be compared: %s",
                        of_baseline.text);
        return given.regression >= 0 ? check_regression(report, given.regression, error)
                                     : SACCADE_OK;
    }
    if (report->clock_untrusted)
        return FAIL(error, SACCADE_ERROR_BUDGET,
                    "misses cannot be counted: the camera's clock is not trusted, so latency runs "
                    "from dequeue and leaves out the time before it");
    if (given.miss_rate >= 0)
        TRY(check_miss_rate(report, given.miss_rate, error));
    return given.consecutive_misses >= 0
               ? check_run(&report->streaks, (uint64_t)given.consecutive_misses, error)
               : SACCADE_OK;
}

/* The message gives the first failing source's reason, and names the others. */
static saccade_status check_sources(const saccade_report *snapshot, limits given,
                                    saccade_error *error) {
    uint64_t failures = 0, baseline_faces = 0;
    saccade_error all = {0}, one;
    for (size_t index = 0; index < snapshot->count; index++) {
        const source_statistics *source = report_statistics(snapshot, index);
        if ((given.regression >= 0 || given.face_match >= 0) && !source->baseline.run)
            return FAIL(error, SACCADE_ERROR_USAGE, "this check needs a baseline");
        if (given.face_match >= 0 && !source->baseline.faces_compared)
            return FAIL(error, SACCADE_ERROR_USAGE,
                        "faces are compared only in a report from saccade_report_load_against");
        baseline_faces += given.face_match >= 0 ? source->baseline.run->faces : 0;
        if (check_source(source, given, &one) == SACCADE_OK)
            continue;
        if (failures++)
            error_write(&all, one.status, "%s%s%s", all.message,
                        failures == 2 ? "; also failing: " : ", ", source->name);
        else if (snapshot->is_group)
            error_write(&all, one.status, "source %s: %s", source->name, one.message);
        else
            all = one;
    }
    if (!snapshot->count)
        return FAIL(error, SACCADE_ERROR_BUDGET, "the budget cannot be checked: no frame was seen");
    if (given.face_match >= 0 && !baseline_faces)
        return FAIL(error, SACCADE_ERROR_BUDGET,
                    "the runs cannot be compared: the baseline has no face to find again");
    saccade_text_make_printable(all.message);
    return failures ? FAIL(error, SACCADE_ERROR_BUDGET, "%s", all.message) : SACCADE_OK;
}

static saccade_status check_report(const saccade_report *report, limits given,
                                   saccade_error *error) {
    saccade_report *snapshot = report_snapshot(report);
    const saccade_status status = snapshot ? check_sources(snapshot, given, error)
                                           : FAIL_MEMORY(error, "a check of the report");
    saccade_report_free(snapshot);
    return status;
}

saccade_status saccade_report_check(const saccade_report *report, double max_miss_rate,
                                    int64_t max_consecutive_misses, saccade_error *error) {
    if (!report || isnan(max_miss_rate))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "a check needs a report and limits that are numbers");
    if (max_miss_rate < 0 && max_consecutive_misses < 0)
        return SACCADE_OK;
    return check_report(report, (limits){max_miss_rate, -1, -1, max_consecutive_misses}, error);
}

saccade_status saccade_report_check_regression(const saccade_report *report, double max_regression,
                                               saccade_error *error) {
    if (!report || !(max_regression >= 0))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "a regression check needs a report and a limit of 0 or more");
    return check_report(report, (limits){-1, max_regression, -1, -1}, error);
}

saccade_status saccade_report_check_face_match(const saccade_report *report, double min_face_match,
                                               saccade_error *error) {
    if (!report || !(min_face_match >= 0 && min_face_match <= 1))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "a check of the faces needs a report and a limit from 0 to 1");
    return check_report(report, (limits){-1, -1, min_face_match, -1}, error);
}
