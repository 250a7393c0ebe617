/* How a pipeline feeds a report. <saccade/report.h> has the calls that read one. */
#ifndef SACCADE_REPORT_REPORT_H
#define SACCADE_REPORT_REPORT_H

#include "stages/output/frame_log.h"

#include <saccade/report.h>

/* These give NULL if memory ran out. A lone report is of version 1, and a group of version 2. */
saccade_report *report_create(void);
saccade_report *report_create_group(const char *const *names, size_t count);

/* A new group: the sources whose bit is set, as they are now, in their order. */
saccade_report *report_copy_of(const saccade_report *group, uint64_t source_mask);

/* Takes each source's records in frame order; a group finds it by `source_index`. It allocates
 * only for a source's first `run`, and waits only while another thread copies that source. */
void report_add(saccade_report *report, const frame_record *record);

/* Heads the source's report with what a redaction hid, in sentences that newlines part. With
 * `replaces_verdict`, nobody set a deadline, and the summary gives none. */
void report_set_redaction(saccade_report *report, size_t source_index, const char *text,
                          bool replaces_verdict);

/* The cause with the most misses; SACCADE_CAUSE_NONE if there is no miss. */
saccade_cause report_main_cause(const uint64_t misses[SACCADE_CAUSE_COUNT]);

/* What to change when frames miss for this cause, in a sentence or two. Never NULL. */
const char *report_advice(saccade_cause cause);

/* SACCADE_ERROR_USAGE unless the path's ending names a form, so that a run can fail early. */
saccade_status report_check_path(const char *path, saccade_error *error);

#endif
