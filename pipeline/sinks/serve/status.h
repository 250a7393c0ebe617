/* A run's state as JSON, for the page and for health checks. */
#ifndef SACCADE_SINKS_SERVE_STATUS_H
#define SACCADE_SINKS_SERVE_STATUS_H

#include "pipeline/sinks/live/live_state.h"

/* `started_ns`, a date, tells one run from the next. */
void status_write(byte_buffer *text, live_state *state, int64_t started_ns);

/* Each source's zones, lines and ignored regions. */
void status_write_regions(byte_buffer *text, const live_state *state);

/* True if every source is healthy. */
bool status_write_health(byte_buffer *text, live_state *state);

#endif
