/* The forms of a report. Each appends to `text`, whose `failed` tells of a lack of memory. */
#ifndef SACCADE_REPORT_FORMS_H
#define SACCADE_REPORT_FORMS_H

#include "pipeline/report/sources.h"

/* Each takes a snapshot. */
void form_summary(byte_buffer *text, const saccade_report *report);
void form_text(byte_buffer *text, const saccade_report *report);
void form_json(byte_buffer *text, const saccade_report *report);
void form_html(byte_buffer *text, const saccade_report *report);

#endif
