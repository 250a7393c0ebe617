/* The checks that a CI job runs on a report. */
#include "pipeline/report/gather/sources.h"
#include "pipeline/report/judge/doubts.h"
#include "pipeline/report/quantity.h"
#include "platform/error.h"

#include <inttypes.h>
#include <math.h>

/* Against a baseline with no misses, one stray miss would be a regression of any size. */
static const double MISS_RATE_NOISE = 0.01;

typedef struct {
    double miss_rate, regression, face_match;
    int64_t consecutive_misses;
} limits;

typedef saccade_status source_check(const source_statistics *report, const limits *given,
                                    saccade_error *error);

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

static saccade_status check_misses(const source_statistics *report, const limits *given,
                                   saccade_error *error) {
    if (report->clock_untrusted)
        return FAIL(error, SACCADE_ERROR_BUDGET,
                    "misses cannot be counted: the camera's clock is not trusted, so latency runs "
                    "from dequeue and leaves out the time before it");
    if (given->miss_rate >= 0)
        TRY(check_miss_rate(report, given->miss_rate, error));
    if (given->consecutive_misses >= 0)
        TRY(check_run(&report->streaks, (uint64_t)given->consecutive_misses, error));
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

static saccade_status check_comparable(const source_statistics *report, saccade_error *error) {
    const doubt reason = doubt_of_baseline(report);
    if (reason.text[0])
        return FAIL(error, SACCADE_ERROR_BUDGET, "the runs cannot be compared: %s", reason.text);
    return SACCADE_OK;
}

static saccade_status check_regression(const source_statistics *report, const limits *given,
                                       saccade_error *error) {
    const source_statistics *baseline = report->baseline.run;
    TRY(check_comparable(report, error));
    if (report->clock_untrusted != baseline->clock_untrusted)
        return FAIL(error, SACCADE_ERROR_BUDGET,
                    "latency cannot be compared: only the %s measured it from dequeue",
                    report->clock_untrusted ? "run" : "baseline");
    TRY(check_latency(report, 0.5, given->regression, error));
    TRY(check_latency(report, 0.99, given->regression, error));
    const double before = report_miss_rate(baseline), now = highest_miss_rate(report);
    if (exceeds(now, fmax(before * (1 + given->regression), before + MISS_RATE_NOISE)))
        return FAIL(error, SACCADE_ERROR_BUDGET, "regression: the miss rate rose from %s to %s%s",
                    percent_text(before).text, percent_text(now).text,
                    gap_remark(report->missing_frames > 0));
    return SACCADE_OK;
}

static saccade_status check_face_match(const source_statistics *report, const limits *given,
                                       saccade_error *error) {
    const double share = report_face_match(report);
    if (exceeds(given->face_match, share))
        return FAIL(
            error, SACCADE_ERROR_BUDGET,
            "the run found %s of the baseline's %s faces again (%s), below the limit of %s%%",
            count_text(report->baseline.faces_found_again).text,
            count_text(report->baseline.run->faces).text, percent_text(share).text,
            short_text(100 * given->face_match).text);
    return check_comparable(report, error);
}

static saccade_status check_source(const source_statistics *report, source_check *check,
                                   const limits *given, saccade_error *error) {
    const doubt reason = doubt_of_run(report);
    if (reason.text[0])
        return FAIL(error, SACCADE_ERROR_BUDGET, "the budget cannot be checked: %s", reason.text);
    return check(report, given, error);
}

/* The message gives the first failing source's reason, and names the others. */
static saccade_status check_sources(const saccade_report *snapshot, source_check *check,
                                    const limits *given, saccade_error *error) {
    size_t failures = 0;
    saccade_error all = {0}, one;
    for (size_t index = 0; index < snapshot->count; index++) {
        const source_statistics *source = report_statistics(snapshot, index);
        if (check_source(source, check, given, &one) == SACCADE_OK)
            continue;
        if (failures++)
            error_write(&all, one.status, "%s%s%s", all.message,
                        failures == 2 ? "; also failing: " : ", ", source->name);
        else if (snapshot->is_group)
            error_write(&all, one.status, "source %s: %s", source->name, one.message);
        else
            all = one;
    }
    saccade_text_make_printable(all.message);
    return failures ? FAIL(error, SACCADE_ERROR_BUDGET, "%s", all.message) : SACCADE_OK;
}

/* What a check needs of the report as a whole. */
static saccade_status check_whole(const saccade_report *snapshot, source_check *check,
                                  saccade_error *error) {
    uint64_t baseline_faces = 0;
    for (size_t index = 0; check != check_misses && index < snapshot->count; index++) {
        const baseline_run *baseline = &report_statistics(snapshot, index)->baseline;
        if (!baseline->run)
            return FAIL(error, SACCADE_ERROR_USAGE, "this check needs a baseline");
        if (check == check_face_match && !baseline->faces_compared)
            return FAIL(error, SACCADE_ERROR_USAGE,
                        "faces are compared only in a report from saccade_report_load_against");
        baseline_faces += baseline->run->faces;
    }
    if (!snapshot->count)
        return FAIL(error, SACCADE_ERROR_BUDGET, "the budget cannot be checked: no frame was seen");
    if (check == check_face_match && !baseline_faces)
        return FAIL(error, SACCADE_ERROR_BUDGET,
                    "the runs cannot be compared: the baseline has no face to find again");
    return SACCADE_OK;
}

static saccade_status check_report(const saccade_report *report, source_check *check, limits given,
                                   saccade_error *error) {
    saccade_report *snapshot = report_snapshot(report);
    if (!snapshot)
        return FAIL_MEMORY(error, "a check of the report");
    saccade_status status = check_whole(snapshot, check, error);
    if (status == SACCADE_OK)
        status = check_sources(snapshot, check, &given, error);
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
    const limits given = {.miss_rate = max_miss_rate, .consecutive_misses = max_consecutive_misses};
    return check_report(report, check_misses, given, error);
}

saccade_status saccade_report_check_regression(const saccade_report *report, double max_regression,
                                               saccade_error *error) {
    if (!report || !(max_regression >= 0))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "a regression check needs a report and a limit of 0 or more");
    return check_report(report, check_regression, (limits){.regression = max_regression}, error);
}

saccade_status saccade_report_check_face_match(const saccade_report *report, double min_face_match,
                                               saccade_error *error) {
    if (!report || !(min_face_match >= 0 && min_face_match <= 1))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "a check of the faces needs a report and a limit from 0 to 1");
    return check_report(report, check_face_match, (limits){.face_match = min_face_match}, error);
}
