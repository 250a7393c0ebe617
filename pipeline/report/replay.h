/* Feeds a report, and a trace, from the lines of a frame log of either version. */
#ifndef SACCADE_REPORT_REPLAY_H
#define SACCADE_REPORT_REPLAY_H

#include "pipeline/report/face_match.h"
#include "pipeline/report/line_reader.h"
#include "pipeline/report/log_line.h"
#include "pipeline/report/sources.h"
#include "pipeline/report/trace_file.h"

typedef struct {
    size_t place;          /* among the run's sources; the report holds them by first line */
    int64_t started_ns;    /* the monotonic clock at its capture_us 0 */
    int64_t deadline_ns;   /* the run's, for a line that gives none */
    const char *last_part; /* the name of the file that held its latest line */
    face_match *faces;     /* the baseline's for it, or NULL */
} replayed_source;

/* Set the first three, and leave the rest zero. */
typedef struct {
    trace_file trace;
    const saccade_report *baseline; /* NULL while the baseline itself is read */
    face_match *baseline_faces;     /* for each of its sources; NULL if there is no baseline */
    saccade_report *report;         /* from the first line on; the caller frees it */
    bool is_cut_short;
    replayed_source sources[SACCADE_MAX_SOURCES];
    log_line line;
} log_replay;

/* Takes the parts of a log in order. SACCADE_ERROR_USAGE if one does not continue the last. */
saccade_status replay_part(log_replay *replay, line_reader *part, saccade_error *error);

/* Completes the report, closes the trace and frees the rest. Call it after a failure too. */
saccade_status replay_finish(log_replay *replay, saccade_error *error);

#endif
