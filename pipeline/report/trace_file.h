/* The trace of a log that is being loaded. */
#ifndef SACCADE_REPORT_TRACE_FILE_H
#define SACCADE_REPORT_TRACE_FILE_H

#include "stages/output/frame_log.h"

/* Set `path`, and leave the rest zero. With a NULL path the calls do nothing. */
typedef struct {
    const char *path;
    bool is_open;
    int descriptor;
    byte_buffer text;
} trace_file;

/* The first record creates the file, so that a wrong log does not cost an earlier trace. */
saccade_status trace_file_add(trace_file *trace, const frame_record *record, saccade_error *error);
saccade_status trace_file_close(trace_file *trace, saccade_error *error);

#endif
