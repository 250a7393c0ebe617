/* The parts of a report that people read, written once for the terminal and for HTML. A section
 * with nothing to say writes nothing, not even its heading. */
#ifndef SACCADE_REPORT_SECTIONS_H
#define SACCADE_REPORT_SECTIONS_H

#include "pipeline/report/gather/sources.h"
#include "pipeline/report/render/page.h"

/* group.c: the sources of a snapshot, side by side. */
void section_group(page *out, const saccade_report *report); /* with every warning */

/* warnings.c: what limits the verdict. */
void section_doubts(page *out, const source_statistics *report); /* why limits cannot pass */
void section_warnings(page *out, const source_statistics *report);
paragraph_style verdict_style(const source_statistics *report);

/* verdict.c: what happened, and what to do about it. */
void section_subject(page *out, const source_statistics *report, bool with_source); /* HTML only */
void section_verdict(page *out, const source_statistics *report); /* with every warning */
void section_redaction(page *out, const source_statistics *report);
void section_outline(page *out, const source_statistics *report);
void section_misses(page *out, const source_statistics *report);
/* Gives the causes with misses, commonest first, and returns how many there are. */
int rank_causes(const source_statistics *report, saccade_cause *ranked);

/* charts.c, for HTML only. Their size does not depend on the number of frames. */
void section_charts(page *out, const source_statistics *report);
void section_sensor_charts(page *out, const source_statistics *report);

/* form_json.c: the whole of a snapshot, for programs. */
void json_report(byte_buffer *text, const saccade_report *report);

/* form_visits.c: the whole of a report on events. */
void section_visits(page *out, const visit_history *history, bool is_summary);

/* baseline.c */
void section_baseline(page *out, const source_statistics *report);

/* tables.c: the figures. */
void section_latency(page *out, const source_statistics *report);
void section_stages(page *out, const source_statistics *report);
void section_worst_frames(page *out, const source_statistics *report);
void section_work(page *out, const source_statistics *report);
void section_events(page *out, const source_statistics *report);
void section_board(page *out, const source_statistics *report);
void section_run_info(page *out, const source_statistics *report);

const char *stage_label(const source_statistics *report, int stage);
const char *sensor_label(series sensor);

#endif
