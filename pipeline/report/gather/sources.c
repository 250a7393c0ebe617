/* A report's sources, and the locks that let one thread feed each while others read it. */
#include "pipeline/report/gather/sources.h"

#include "platform/base/error.h"
#include "platform/os/thread.h"

#include <stdlib.h>
#include <string.h>

static const char LONE_SOURCE_NAME[] = "cam0";

struct report_source {
    monitor guard;
    source_statistics *statistics;
    saccade_report view;
};

/* Takes `statistics`, which may be NULL after a failure. */
static bool append_source(saccade_report *report, source_statistics *statistics) {
    report_source *source =
        statistics && report->count < SACCADE_MAX_SOURCES ? malloc(sizeof *source) : NULL;
    if (!source) {
        statistics_free(statistics);
        return false;
    }
    *source = (report_source){.statistics = statistics, .view = {.count = 1, .sources = {source}}};
    monitor_init(&source->guard);
    report->sources[report->count++] = source;
    return true;
}

bool report_add_source(saccade_report *report, const char *name) {
    return append_source(report, statistics_create(name ? name : LONE_SOURCE_NAME));
}

saccade_report *report_create_group(const char *const *names, size_t count) {
    saccade_report *report = calloc(1, sizeof *report);
    if (!report)
        return NULL;
    report->is_group = true;
    for (size_t index = 0; index < count; index++) {
        if (!report_add_source(report, names[index])) {
            saccade_report_free(report);
            return NULL;
        }
    }
    return report;
}

saccade_report *report_create(void) {
    saccade_report *report = report_create_group((const char *[]){LONE_SOURCE_NAME}, 1);
    if (report)
        report->is_group = false;
    return report;
}

void saccade_report_free(saccade_report *report) {
    for (size_t index = 0; report && index < report->count; index++) {
        report_source *source = report->sources[index];
        statistics_free(source->statistics);
        monitor_destroy(&source->guard);
        free(source);
    }
    if (report && report->visits) {
        visit_history_free(report->visits);
        free(report->visits);
    }
    free(report);
}

void report_add(saccade_report *report, const frame_record *record) {
    const size_t index = report->is_group ? record->result->source_index : 0;
    if (index >= report->count)
        return;
    report_source *source = report->sources[index];
    monitor_enter(&source->guard);
    statistics_add(source->statistics, record);
    monitor_leave(&source->guard);
}

void report_set_redaction(saccade_report *report, size_t source_index, const char *text,
                          bool replaces_verdict) {
    report_source *source = report->sources[report->is_group ? source_index : 0];
    monitor_enter(&source->guard);
    keep_text(source->statistics->redaction, sizeof source->statistics->redaction, text);
    source->statistics->redaction_replaces_verdict = replaces_verdict;
    monitor_leave(&source->guard);
}

/* The copy's pages are touched first: their faults would hold up report_add under the lock. */
static source_statistics *copy_statistics(report_source *source) {
    source_statistics *copy = statistics_create("");
    if (!copy)
        return NULL;
    uint64_t rows[REPORT_HISTOGRAMS];
    monitor_enter(&source->guard);
    for (int index = 0; index < REPORT_HISTOGRAMS; index++)
        rows[index] = source->statistics->histograms[index].used_rows;
    monitor_leave(&source->guard);
    for (int index = 0; index < REPORT_HISTOGRAMS; index++)
        histogram_prepare_rows(&copy->histograms[index], rows[index]);
    monitor_enter(&source->guard);
    const bool copied = statistics_copy(copy, source->statistics);
    monitor_leave(&source->guard);
    if (!copied)
        statistics_free(copy);
    return copied ? copy : NULL;
}

saccade_report *report_copy_of(const saccade_report *group, uint64_t source_mask) {
    saccade_report *copy = report_create_group(NULL, 0);
    for (size_t index = 0; copy && index < group->count; index++) {
        const bool is_wanted = source_mask >> index & 1;
        if (is_wanted && !append_source(copy, copy_statistics(group->sources[index]))) {
            saccade_report_free(copy);
            return NULL;
        }
    }
    return copy;
}

saccade_report *report_snapshot(const saccade_report *report) {
    saccade_report *copy = report_copy_of(report, UINT64_MAX);
    if (copy)
        copy->is_group = report->is_group;
    return copy;
}

source_statistics *report_statistics(const saccade_report *report, size_t source_index) {
    return report->sources[source_index]->statistics;
}

size_t saccade_report_source_count(const saccade_report *report) {
    return report ? report->count : 0;
}

const char *saccade_report_source_name(const saccade_report *report, size_t index) {
    if (index >= saccade_report_source_count(report))
        return NULL;
    report_source *source = report->sources[index];
    /* A lone report learns its name from `run`, which is set once and then stays. */
    monitor_enter(&source->guard);
    const char *name = report->is_group ? "" : run_info_text(&source->statistics->info, "name");
    monitor_leave(&source->guard);
    return *name ? name : source->statistics->name;
}

size_t report_find_source(const saccade_report *report, const char *name) {
    size_t index = 0;
    while (index < report->count && strcmp(saccade_report_source_name(report, index), name) != 0)
        index++;
    return index;
}

const saccade_report *saccade_report_of_source(const saccade_report *report, size_t index) {
    if (index >= saccade_report_source_count(report))
        return NULL;
    return report->is_group ? &report->sources[index]->view : report;
}

uint64_t saccade_report_count(const saccade_report *report, saccade_outcome outcome) {
    if (!report || (unsigned)outcome >= SACCADE_OUTCOME_COUNT)
        return 0;
    uint64_t count = 0;
    for (size_t index = 0; index < report->count; index++) {
        report_source *source = report->sources[index];
        monitor_enter(&source->guard);
        count += source->statistics->outcomes[outcome];
        monitor_leave(&source->guard);
    }
    return count;
}

int64_t saccade_report_latency_ns(const saccade_report *report, double quantile) {
    histogram *all = report && quantile >= 0 && quantile <= 1 ? malloc(sizeof *all) : NULL;
    if (!all)
        return SACCADE_NOT_MEASURED;
    histogram_clear(all);
    for (size_t index = 0; index < report->count; index++) {
        report_source *source = report->sources[index];
        monitor_enter(&source->guard);
        histogram_merge(all, &source->statistics->latency);
        monitor_leave(&source->guard);
    }
    const int64_t latency_ns = histogram_quantile(all, quantile);
    free(all);
    return latency_ns;
}

size_t report_baseline_source(const saccade_report *report, size_t index,
                              const saccade_report *baseline) {
    if (!report->is_group && !baseline->is_group)
        return 0;
    return report_find_source(baseline, saccade_report_source_name(report, index));
}

/* The first of the baseline's sources that a group lacks, or NULL. */
static const char *find_lost_source(const saccade_report *report, const saccade_report *baseline) {
    for (size_t index = 0; report->is_group && index < baseline->count; index++) {
        const char *name = saccade_report_source_name(baseline, index);
        if (report_find_source(report, name) == report->count)
            return name;
    }
    return NULL;
}

static void replace_baseline(report_source *source, const baseline_run *baseline) {
    monitor_enter(&source->guard);
    source_statistics *earlier = source->statistics->baseline.run;
    source->statistics->baseline = *baseline;
    monitor_leave(&source->guard);
    statistics_free(earlier);
}

saccade_status saccade_report_set_baseline(saccade_report *report, const saccade_report *baseline,
                                           saccade_error *error) {
    if (!report || !baseline)
        return FAIL(error, SACCADE_ERROR_USAGE, "a comparison needs a report and a baseline");
    baseline_run kept = {0};
    keep_text(kept.lost_source, sizeof kept.lost_source, find_lost_source(report, baseline));
    for (size_t index = 0; index < report->count; index++) {
        const size_t pair = report_baseline_source(report, index, baseline);
        kept.lacks_source = pair == baseline->count;
        kept.run =
            kept.lacks_source ? statistics_create("") : copy_statistics(baseline->sources[pair]);
        if (!kept.run)
            return FAIL_MEMORY(error, "the baseline");
        statistics_free(kept.run->baseline.run); /* the baseline's own */
        kept.run->baseline.run = NULL;
        replace_baseline(report->sources[index], &kept);
    }
    return SACCADE_OK;
}
