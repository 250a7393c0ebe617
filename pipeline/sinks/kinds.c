/* The one list of sinks. */
#include "pipeline/sinks/sink.h"

/* Reports are written first, since a blocked reader of the log can hold up the rest. The broker
 * hears of the run last, once nothing else can refuse it. */
#define EACH_SINK(ROW)                                                                             \
    ROW(REPORT_SINK)                                                                               \
    ROW(LOG_SINK)                                                                                  \
    ROW(TRACE_SINK)                                                                                \
    ROW(EVENTS_SINK)                                                                               \
    ROW(CROPS_SINK)                                                                                \
    ROW(ANNOTATE_SINK)                                                                             \
    ROW(REDACT_SINK)                                                                               \
    ROW(DUMP_SINK)                                                                                 \
    ROW(RECORD_SINK)                                                                               \
    ROW(SERVE_SINK)                                                                                \
    ROW(MQTT_SINK)

#define DECLARE(kind) extern const sink_kind kind;
#define LIST(kind) &(kind),

EACH_SINK(DECLARE)
const sink_kind *const SINK_KINDS[] = {EACH_SINK(LIST) NULL};
