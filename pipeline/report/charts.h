/* The figures of the HTML page. Their size does not depend on the number of frames. */
#ifndef SACCADE_REPORT_CHARTS_H
#define SACCADE_REPORT_CHARTS_H

#include "pipeline/report/statistics.h"

/* Latency against the deadline, with the misses and the degrade level below it. */
void chart_timeline(byte_buffer *text, const source_statistics *report);

/* Latency by percentile, with equal room for each further nine. */
void chart_tail(byte_buffer *text, const source_statistics *report);

/* One series over the run; nothing if it has no value. */
void chart_series(byte_buffer *text, const timeline *history, series which, const char *title);

#endif
