/* A timeline that Perfetto opens, written a frame at a time. */
#ifndef SACCADE_REPORT_TRACE_H
#define SACCADE_REPORT_TRACE_H

#include "stages/output/frame_log.h"

/* Each appends to `text`. The trace stays valid if whole frames are left out. With
 * `names_source`, a record that has `run` names its source's tracks. */
void trace_begin(byte_buffer *text);
void trace_append(byte_buffer *text, const frame_record *record);
void trace_end(byte_buffer *text);

#endif
