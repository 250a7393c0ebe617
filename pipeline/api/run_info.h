/* The `run` object of a source's first line: what was really in force. */
#ifndef SACCADE_API_RUN_INFO_H
#define SACCADE_API_RUN_INFO_H

#include "pipeline/api/priority.h"
#include "pipeline/stream/load.h"

/* Writes the stream's `run_info`, which the stream completes. */
saccade_status run_info_begin(frame_stream *stream, const run_priority *priority,
                              const run_load *load, saccade_error *error);

#endif
