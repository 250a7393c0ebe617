/* The visits and crossings of events files, by day, source and hour. Days and hours are those of
 * this machine's time zone, and a visit belongs to the hour in which it arrived. Memory grows with
 * the days that are read, not with the events. Any thread may read while a run appends. */
#ifndef SACCADE_REPORT_VISIT_HISTORY_H
#define SACCADE_REPORT_VISIT_HISTORY_H

#include "platform/base/bytes.h"

#include <saccade/visit.h>
#include <time.h>

enum {
    HISTORY_NAME_BYTES = 3 * SACCADE_MAX_SOURCE_NAME + 1, /* a stray byte is written as three */
    HISTORY_DAY_BYTES = sizeof "2026-03-01",
    HISTORY_UTC_BYTES = sizeof "2026-03-01T08:15:06.805Z",
    HISTORY_HOURS = 24
};

typedef struct {
    const char *const *paths; /* "-" is standard input */
    size_t path_count;
    bool may_be_absent; /* a file that does not exist is then an empty one */
    const char *day;    /* "2026-03-01", "latest", or NULL for every day */
    /* These choose the visits to list. The counts cover the whole day regardless. */
    size_t max_visits;     /* the latest to arrive */
    const char *source;    /* or NULL for all */
    const char *until_utc; /* or NULL: only those that arrived then or earlier, for paging */
} history_query;

/* What one source saw in a day: its visits, or the crossings of one of its lines. */
typedef struct {
    char day[HISTORY_DAY_BYTES], source[HISTORY_NAME_BYTES];
    char line[HISTORY_NAME_BYTES];     /* empty for the visits */
    uint32_t counts[HISTORY_HOURS][2]; /* in and out; for the visits, who arrived and who left */
} history_row;

typedef struct {
    char source[HISTORY_NAME_BYTES], arrived_utc[HISTORY_UTC_BYTES];
    uint32_t id;
    bool has_left;
    char *json; /* its `left` event, else its `arrived`, without `crop` and `file` */
    char *crop; /* the path that the event gives, or NULL */
} history_visit;

typedef struct {
    char day[HISTORY_DAY_BYTES]; /* the one that was read; empty for every day, or with no event */
    char previous_day[HISTORY_DAY_BYTES], next_day[HISTORY_DAY_BYTES]; /* with events, or empty */
    history_row **rows; /* ordered by day, source and line */
    size_t row_count;
    history_visit *visits; /* the latest first */
    size_t visit_count;
    uint64_t events, damaged_lines; /* among those that were read */
} visit_history;

/* SACCADE_ERROR_USAGE for a `day` that is none. Free the history after a failure too. */
saccade_status visit_history_read(const history_query *query, visit_history *history,
                                  saccade_error *error);
void visit_history_free(visit_history *history);

/* False unless `utc` is a date as events give it. */
bool history_local_time(const char *utc, struct tm *local);

/* The summary of docs/formats.md, which names no file. */
void json_visit_history(byte_buffer *text, const char *key, const visit_history *history);

#endif
