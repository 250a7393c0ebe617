#include "pipeline/report/gather/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* The smallest face height in docs/model.md's table of recall. */
static const double BUILT_IN_FACE_FLOOR_PX = 16;

static const size_t BYTES_BEFORE_HISTOGRAMS = offsetof(source_statistics, histograms);

source_statistics *statistics_create(const char *name) {
    /* Mapped, so that the histograms' unused rows take no memory, and a copy that was made for a
     * viewer leaves none behind in the heap of its thread. */
    source_statistics *report =
        mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (report == MAP_FAILED)
        return NULL;
    for (int index = 0; index < REPORT_HISTOGRAMS; index++)
        histogram_clear(&report->histograms[index]);
    for (int *stage = &report->stage_count; *stage < SACCADE_STAGE_COUNT; ++*stage)
        keep_text(report->stage_facts[*stage].name, KEPT_NAME_BYTES, saccade_stage_name(*stage));
    keep_text(report->name, sizeof report->name, name);
    return report;
}

void statistics_free(source_statistics *report) {
    if (!report)
        return;
    statistics_free(report->baseline.run);
    run_info_free(&report->info);
    munmap(report, sizeof *report);
}

bool statistics_copy(source_statistics *copy, const source_statistics *report) {
    memcpy(copy, report, BYTES_BEFORE_HISTOGRAMS);
    const source_statistics *baseline = report->baseline.run;
    copy->baseline.run = baseline ? statistics_create("") : NULL;
    copy->info = (run_info){0};
    for (int index = 0; index < REPORT_HISTOGRAMS; index++)
        histogram_merge(&copy->histograms[index], &report->histograms[index]);
    return run_info_copy(&copy->info, &report->info) &&
           (!baseline || (copy->baseline.run && statistics_copy(copy->baseline.run, baseline)));
}

void range_merge(value_range *range, const value_range *other) {
    if (!other->count)
        return;
    if (!range->count || other->min < range->min)
        range->min = other->min;
    if (!range->count || other->max > range->max)
        range->max = other->max;
    range->count += other->count;
    range->sum += other->sum;
}

void range_add(value_range *range, double value) {
    if (!isnan(value))
        range_merge(range, &(value_range){1, value, value, value});
}

double range_mean(const value_range *range) {
    return range->count ? range->sum / (double)range->count : NAN;
}

value_range timeline_total(const timeline *history, series which) {
    value_range total = {0};
    for (int index = 0; index < history->bin_count; index++)
        range_merge(&total, &history->bins[index].values[which]);
    return total;
}

event_total report_events(const source_statistics *report, const char *kind) {
    for (int index = 0; index < report->events.kind_count; index++)
        if (strcmp(report->events.kinds[index].kind, kind) == 0)
            return report->events.kinds[index];
    return (event_total){0};
}

int64_t report_open_outage_ns(const source_statistics *report) {
    const int64_t silence_ns = report->last_capture_ns - report->last_came_ns;
    return silence_ns > 0 ? silence_ns : SACCADE_NOT_MEASURED;
}

uint64_t report_misses(const source_statistics *report) {
    return report->total - report->outcomes[SACCADE_ON_TIME];
}

uint64_t report_cause_count(const source_statistics *report, saccade_cause cause) {
    const uint64_t *counts = report->causes[cause];
    return counts[SACCADE_LATE] + counts[SACCADE_DROPPED] + counts[SACCADE_FAILED];
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

double report_miss_rate(const source_statistics *report) {
    return ratio((double)report_misses(report), (double)report->total);
}

int64_t report_deadline_ns(const source_statistics *report) {
    const value_range deadlines = timeline_total(&report->history, SERIES_DEADLINE_NS);
    return deadlines.count ? round_to_ns(deadlines.min) : SACCADE_NOT_MEASURED;
}

int64_t report_jitter_ns(const source_statistics *report) {
    if (!report->latency.count)
        return SACCADE_NOT_MEASURED;
    const double variance_ns2 = report->squared_deviation_ns2 / (double)report->latency.count;
    return round_to_ns(sqrt(fmax(variance_ns2, 0)));
}

double report_slack_ns(const source_statistics *report, double quantile) {
    const uint64_t overruns = report->overrun.count, count = overruns + report->slack.count;
    if (!count)
        return NAN;
    const uint64_t rank = quantile_rank(quantile, count);
    return rank <= overruns ? -(double)histogram_at_rank(&report->overrun, overruns + 1 - rank)
                            : (double)histogram_at_rank(&report->slack, rank - overruns);
}

double report_duration_ns(const source_statistics *report) {
    if (!report->total)
        return NAN;
    const double last_ns = (double)report->last_capture_ns;
    return (report->finish_ns.count ? fmax(last_ns, report->finish_ns.max) : last_ns) -
           (double)report->first_capture_ns;
}

double report_source_fps(const source_statistics *report) {
    return ratio(1e9 * (double)(report->last_frame - report->first_frame),
                 (double)report->last_capture_ns - (double)report->first_capture_ns);
}

double report_result_fps(const source_statistics *report) {
    /* Without capture times, the finishing times would be mere latencies. */
    if (report->last_capture_ns == report->first_capture_ns)
        return NAN;
    const value_range *finish = &report->finish_ns;
    return ratio(1e9 * ((double)finish->count - 1), finish->max - finish->min);
}

int report_find_stage(const source_statistics *report, const char *name) {
    int stage = 0;
    while (stage < report->stage_count && strcmp(report->stage_facts[stage].name, name) != 0)
        stage++;
    return stage;
}

double report_stage_share(const source_statistics *report, int stage) {
    return ratio(report->stages[stage].sum_ns, report->latency.sum_ns);
}

bool report_stage_is_gpu_timed(const source_statistics *report, int stage) {
    return stage >= SACCADE_STAGE_UPLOAD && stage <= SACCADE_STAGE_DETECT &&
           strcmp(run_info_text(&report->info, "backend"), "cuda") == 0;
}

uint64_t report_degraded_frames(const source_statistics *report) {
    return report->outcomes[SACCADE_ON_TIME] + report->outcomes[SACCADE_LATE] -
           report->levels[0].frames;
}

double report_face_floor_px(const source_statistics *report, int level) {
    const value_range *scale = &report->levels[level].scale;
    const bool is_built_in = strcmp(run_info_text(&report->info, "model"), "built-in") == 0;
    return is_built_in ? ceil(ratio(BUILT_IN_FACE_FLOOR_PX, scale->min)) : NAN;
}

double report_face_match(const source_statistics *report) {
    const baseline_run *baseline = &report->baseline;
    return baseline->faces_compared
               ? ratio((double)baseline->faces_found_again, (double)baseline->run->faces)
               : NAN;
}

double report_latency_ns(const source_statistics *report, double quantile) {
    return report->latency.count ? (double)histogram_quantile(&report->latency, quantile) : NAN;
}

const char *miss_cause_name(saccade_cause cause) {
    return cause == SACCADE_CAUSE_NONE ? "unknown" : saccade_cause_name(cause);
}
