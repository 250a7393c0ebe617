/* What a finished job found, read into its frame's result. */
#ifndef SACCADE_PIPELINE_FINDINGS_H
#define SACCADE_PIPELINE_FINDINGS_H

#include "pipeline/engine/plan.h"

/* Gives the job's frame its size, its shares of tiles and every box, and the gate its doubts. */
saccade_status findings_read(const stream_plan *plan, const lane_job *job, saccade_error *error);

#endif
