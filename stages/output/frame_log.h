/* One line of the frame log. docs/formats.md describes its fields. */
#ifndef SACCADE_OUTPUT_FRAME_LOG_H
#define SACCADE_OUTPUT_FRAME_LOG_H

#include "platform/base/bytes.h"
#include "platform/base/event.h"
#include "platform/board/telemetry.h"

#include <saccade/types.h>

enum {
    LONE_LOG_VERSION = 1,
    SHARED_LOG_VERSION = 2,
    SENSOR_COUNT = 4
};

/* The readings that are logged and charted, in the order of their keys. */
static const char *const SENSOR_KEYS[SENSOR_COUNT] = {"cpu_mhz", "gpu_mhz", "memory_mhz",
                                                      "temperature_c"};

static inline double sensor_reading(const board_telemetry *board, int sensor) {
    return (const double[]){board->cpu_mhz, board->gpu_mhz, board->memory_mhz,
                            board->temperature_c}[sensor];
}

/* All that a line holds, and all that a report is made from. */
typedef struct {
    const saccade_result *result;
    const char *run; /* the run info as JSON, on a source's first record in each file */
    const board_telemetry *telemetry; /* or NULL */
    const run_event *events;
    size_t event_count;
    bool names_source;   /* it shares its log or trace with other sources, as in version 2 */
    size_t source_count; /* of those that share it, or 0 */
    const char *masks, *earlier_masks; /* of a redaction: JSON arrays, or NULL */
} frame_record;

/* True if detection finished, so that the frame has a latency and faces. */
static inline bool frame_has_result(const saccade_result *result) {
    return result->status == SACCADE_ON_TIME || result->status == SACCADE_LATE;
}

/* True if the frame missed because of the source that `waited_for` names. */
static inline bool frame_waited_for(const saccade_result *result) {
    return result->status != SACCADE_ON_TIME && result->cause == SACCADE_CAUSE_OTHER_SOURCE &&
           result->waited_for;
}

/* The user's stage that made the frame miss: `waited_for`, else the last to run on a failed frame
 * and the slowest on a late one. NULL if none did. */
const char *frame_blamed_stage(const saccade_result *result);

/* Appends the members that say what became of the frame, and why. */
void frame_log_append_outcome(byte_buffer *text, const saccade_result *result);

/* Appends the record's line, with its newline. */
void frame_log_append(byte_buffer *text, const frame_record *record);

#endif
