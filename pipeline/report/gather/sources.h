/* What a report is made of. Any thread may use one, so whatever takes long works on a snapshot. */
#ifndef SACCADE_REPORT_SOURCES_H
#define SACCADE_REPORT_SOURCES_H

#include "pipeline/report/gather/statistics.h"
#include "pipeline/report/report.h"
#include "pipeline/report/visit_history.h"

typedef struct report_source report_source;

struct saccade_report {
    bool is_group;
    size_t count;
    report_source *sources[SACCADE_MAX_SOURCES];
    visit_history *visits; /* in place of sources, for a report on events; it never changes */
};

/* These give `count` if there is none. Two lone reports pair whatever their names. */
size_t report_find_source(const saccade_report *report, const char *name);
size_t report_baseline_source(const saccade_report *report, size_t index,
                              const saccade_report *baseline);

/* A copy of the same version. NULL if memory ran out. */
saccade_report *report_snapshot(const saccade_report *report);

/* The rest is for a report that no other thread has: a snapshot, or one being loaded. */

source_statistics *report_statistics(const saccade_report *report, size_t source_index);

/* False if memory ran out, or the report is full. */
bool report_add_source(saccade_report *report, const char *name);

#endif
