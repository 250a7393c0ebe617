/* Puts the files of a rotated log in the order that they were written. Their names do not say it:
 * one scheme counts up into the past, and another adds a date. */
#ifndef SACCADE_REPORT_LOG_PARTS_H
#define SACCADE_REPORT_LOG_PARTS_H

#include "pipeline/report/line_reader.h"

/* Takes readers that have given no line yet. */
saccade_status log_parts_sort(line_reader *parts, size_t count, saccade_error *error);

#endif
