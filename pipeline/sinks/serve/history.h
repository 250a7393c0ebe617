/* Answers the requests that read the disk, on a thread of their own: a day's visits from the events
 * files, and the crops that those name. */
#ifndef SACCADE_SINKS_SERVE_HISTORY_H
#define SACCADE_SINKS_SERVE_HISTORY_H

#include "pipeline/report/visit_history.h"
#include "pipeline/sinks/live/live_state.h"

#include <stdatomic.h>

/* What a source of the run adds to the history. */
typedef struct {
    const char *name;
    bool is_served;      /* else its events are left out, since another token may guard them */
    setting_text events; /* its file, or empty */
} history_source;

/* The texts are the request's, or NULL. It must stay in place until it is done. */
typedef struct history_job {
    const char *source, *day, *until_utc; /* as in a history_query */
    const char *arrived_utc; /* with `source` and `id`: it asks for that visit's crop */
    uint32_t id;
    byte_buffer *answer;   /* JSON, or a JPEG if there is one; else the error's message */
    saccade_status status; /* once it is done */
    atomic_bool is_done;
    struct history_job *next;
} history_job;

typedef struct history_reader history_reader;

/* It takes `sources`, an allocation. Close it even if this fails. */
saccade_status history_open(history_source *sources, size_t count, live_state *state,
                            history_reader **opened, saccade_error *error);

/* The state's news descriptor tells when the job is done. */
void history_ask(history_reader *reader, history_job *job);

/* From then on every job is done, with SACCADE_END if it was not begun. */
void history_stop(history_reader *reader);
void history_close(history_reader *reader);

#endif
