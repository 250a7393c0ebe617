/* All of a run's sinks, and its report. */
#ifndef SACCADE_SINKS_SINKS_H
#define SACCADE_SINKS_SINKS_H

#include "pipeline/sinks/runner.h"
#include "pipeline/sinks/sensors.h"
#include "stages/output/redact/account.h"

typedef struct planned_sink {
    struct planned_sink *next;
    sink_runner runner;
    setting_text target;
    int claim; /* on its path, against other runs */
    bool was_opened;
} planned_sink;

/* Of a source whose settings hide faces. */
typedef struct {
    mask_trails trails;
    redaction_account account;
} source_redaction;

/* All zeros is one with no sinks. The owner fills in `sources` and `source_count`. */
typedef struct {
    sink_source sources[SACCADE_MAX_SOURCES];
    size_t source_count;
    source_redaction *redactions[SACCADE_MAX_SOURCES]; /* or NULL */
    planned_sink *first;                               /* in the order of their kinds */
    saccade_report *report;
    event_queue *notices;
    sensor_watch sensors;
    board_telemetry reading;
    uint64_t owed_telemetry; /* a bit for each source whose log has yet to get `reading` */
    atomic_bool interrupted; /* once it is set, an output whose reader takes nothing fails */
} run_sinks;

/* Finds the sinks that the sources' settings ask for, from their names and settings alone.
 * `for_all` are the settings that no source has changed. */
saccade_status sinks_plan(run_sinks *sinks, const saccade_settings *for_all, saccade_error *error);

/* How many of a source's frames its sinks may have at once. */
int sinks_frames_held(const run_sinks *sinks, size_t source_index);

/* Refuses targets that would overwrite an input or each other, before anything is written. */
saccade_status sinks_check_paths(const run_sinks *sinks, saccade_error *error);

saccade_status sinks_open(run_sinks *sinks, saccade_error *error);

/* On the thread that reads the source. The first is for an unpaced one, before each read. */
void sinks_wait_for_room(run_sinks *sinks, size_t source_index);
void sinks_take_captured(run_sinks *sinks, const saccade_frame *frame);

/* On the detector's thread. It gives the frame its events and masks, and from then on nobody
 * changes it. False if its crops found the queue full. */
bool sinks_deliver(run_sinks *sinks, saccade_frame *frame);

/* On the detector's thread, after a source's last frame. */
void sinks_deliver_last_visits(run_sinks *sinks, size_t source_index, const saccade_visit *visits,
                               size_t count);

/* Where a source's crops go, or NULL. */
const char *sinks_crop_folder(const run_sinks *sinks, size_t source_index);

bool sinks_have_failed(const run_sinks *sinks);

/* Safe in a signal handler. */
void sinks_flush(run_sinks *sinks);

/* Completes every sink, whichever fail, and returns the first error. The report stays. */
saccade_status sinks_close(run_sinks *sinks, saccade_error *error);
void sinks_free(run_sinks *sinks);

#endif
