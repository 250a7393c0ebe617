/* The one ordered list of the stages that follow the network, from its candidates to visits. */
#ifndef SACCADE_STREAM_STAGE_LIST_H
#define SACCADE_STREAM_STAGE_LIST_H

#include "pipeline/stream/people.h"

saccade_status stage_list_run(stream_people *people, saccade_frame *frame, saccade_error *error);

#endif
