/* A run's figures for Prometheus. docs/live.md lists them. */
#ifndef SACCADE_SINKS_SERVE_METRICS_H
#define SACCADE_SINKS_SERVE_METRICS_H

#include "pipeline/sinks/live/live_state.h"

/* The server's own. */
typedef struct {
    uint64_t connections, viewers, refused_requests, lost_events;
} server_counts;

/* Prometheus's text format, version 0.0.4. */
void metrics_write(byte_buffer *text, live_state *state, const server_counts *counts);

#endif
