/* What the sources add up to, by what their first frames cost. */
#ifndef SACCADE_STREAM_LOAD_H
#define SACCADE_STREAM_LOAD_H

#include "pipeline/stream/stream.h"

typedef struct {
    double device;                   /* the share of its time that the paced sources need */
    double decode_cores, user_cores; /* of the host */
    double decoder_engines;          /* of the GPU, for video */
    double shares[SACCADE_MAX_SOURCES];
    uint64_t measured; /* a bit for each paced source whose cost is known */
    uint64_t held;     /* and for each of those whose deadline can be held */
    uint64_t unsure;   /* or would be, if it were known that the hardware decoders suffice */
} run_load;

run_load load_assess(stream_context *context, const frame_stream *streams);
void load_tell(const run_load *load, const stream_context *context, const frame_stream *streams,
               event_queue *notices);

#endif
