/* Feeds a report, and a trace, from the lines of a frame log of either version. */
#ifndef SACCADE_REPORT_REPLAY_H
#define SACCADE_REPORT_REPLAY_H

#include "pipeline/report/gather/sources.h"
#include "pipeline/report/read/face_match.h"
#include "pipeline/report/read/log_line.h"

#include <stdio.h>

enum {
    MAX_LOG_LINE_BYTES = 1 << 26 /* SACCADE_MAX_FACES take about a third of it */
};

typedef struct {
    const char *name; /* for messages */
    uint64_t line_number;
} log_place;

typedef struct {
    size_t place;          /* among the run's sources; the report holds them by first line */
    int64_t started_ns;    /* the monotonic clock at its capture_us 0 */
    int64_t deadline_ns;   /* the run's, for a line that gives none */
    const char *last_part; /* the name of the file that held its latest line */
    face_match *faces;     /* the baseline's for it, or NULL */
} replayed_source;

/* Set the first four, and leave the rest zero. */
typedef struct {
    char *text;                     /* room for a line */
    const char *trace_path;         /* or NULL */
    const saccade_report *baseline; /* NULL while the baseline itself is read */
    face_match *baseline_faces;     /* for each of its sources; NULL if there is no baseline */
    saccade_report *report;         /* from the first line on; the caller frees it */
    bool is_cut_short, has_trace;
    size_t source_count; /* that shared the log, by its own word */
    int trace_descriptor;
    byte_buffer trace;
    replayed_source sources[SACCADE_MAX_SOURCES];
    log_line line;
} log_replay;

/* Takes the parts of a log in order. SACCADE_ERROR_USAGE if one does not continue the last. */
saccade_status replay_lines(log_replay *replay, FILE *file, log_place *part, saccade_error *error);

/* Completes the report, closes the trace and frees the rest. Call it after a failure too. */
saccade_status replay_finish(log_replay *replay, saccade_error *error);

#endif
