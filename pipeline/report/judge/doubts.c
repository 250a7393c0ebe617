#include "pipeline/report/judge/doubts.h"

#include "pipeline/report/text.h"
#include "platform/base/inline.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    FRAMES_FOR_P99 = 100 /* below it, p99 is merely the maximum */
};

__attribute__((format(printf, 1, 2))) static doubt because(const char *format, ...) {
    doubt reason;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason.text, sizeof reason.text, format, arguments);
    va_end(arguments);
    return reason;
}

doubt doubt_of_run(const source_statistics *report) {
    if (report->unaccounted[0])
        return because("frames were due that cannot be counted: %s", report->unaccounted);
    if (!report->total)
        return because("no frame was seen");
    if (report->cut_short)
        return because("the log is cut short after frame %" PRIu64
                       ": the run was killed, or is still going",
                       report->last_frame);
    if (report->absent_sources)
        return because("the log has no line of %zu of the sources that share it",
                       report->absent_sources);
    if (report->unproven_lines)
        return because("the log calls %s on time without giving a latency",
                       frames_text(report->unproven_lines).text);
    return (doubt){""};
}

static bool is_too_short_beside(const source_statistics *report, const source_statistics *other) {
    return report->total < FRAMES_FOR_P99 && 2 * report->total < other->total;
}

/* A camera or a pipe may well show other people, or none, from one run to the next. */
static bool replays_same_file(const run_info *info, const run_info *other) {
    const char *source = run_info_text(info, "source"), *kind = run_info_text(info, "source_kind");
    return *source && strcmp(source, "-") != 0 && !strstr(source, "://") &&
           strncmp(source, "/dev/", strlen("/dev/")) != 0 && strcmp(kind, "camera") != 0 &&
           strcmp(run_info_text(info, "pace"), "live") != 0 &&
           strcmp(source, run_info_text(other, "source")) == 0;
}

doubt doubt_of_baseline(const source_statistics *report) {
    const source_statistics *before = report->baseline.run;
    if (report->baseline.lacks_source)
        return because("the baseline has no source of this name");
    if (report->baseline.lost_source[0])
        return because("the run lacks the baseline's source %s", report->baseline.lost_source);
    if (!report->latency.count || !before->latency.count)
        return because("no frame of the %s has a result",
                       report->latency.count ? "baseline" : "run");
    if (is_too_short_beside(report, before) || is_too_short_beside(before, report))
        return because("too few frames: the run has %s and the baseline %s",
                       count_text(report->total).text, count_text(before->total).text);
    if (before->faces && !report->faces && replays_same_file(&report->info, &before->info))
        return because("the run found no face in the file where the baseline found %s",
                       count_text(before->faces).text);
    return (doubt){""};
}

/* These differ between any two runs, and say nothing of how they were set up. */
static bool is_incidental(const char *key) {
    static const char *const PREFIXES[] = {"started_", "load.", "name"};
    for (size_t index = 0; index < COUNT_OF(PREFIXES); index++)
        if (strncmp(key, PREFIXES[index], strlen(PREFIXES[index])) == 0)
            return true;
    return false;
}

static bool take_if_different(const source_statistics *report, run_difference *difference) {
    difference->key = difference->cursor.key;
    difference->before = run_info_text(&report->baseline.run->info, difference->key);
    difference->now = run_info_text(&report->info, difference->key);
    return !is_incidental(difference->key) && strcmp(difference->before, difference->now) != 0;
}

/* The run's keys first, then those that only the baseline has. */
bool next_difference(const source_statistics *report, run_difference *difference) {
    if (!difference->is_past_run) {
        while (run_info_next(&report->info, &difference->cursor))
            if (take_if_different(report, difference) && *difference->now)
                return true;
        *difference = (run_difference){.is_past_run = true};
    }
    while (run_info_next(&report->baseline.run->info, &difference->cursor))
        if (take_if_different(report, difference) && !*difference->now)
            return true;
    return false;
}
