/* The one ordered list of the stages that follow the network, from its candidates to visits. The
 * user's stages are two of its rows. */
#ifndef SACCADE_STREAM_STAGE_LIST_H
#define SACCADE_STREAM_STAGE_LIST_H

#include "pipeline/stream/people.h"
#include "pipeline/user/stages.h"

typedef struct {
    int64_t from_ns, to_ns;
} time_span;

/* All zeros is a closed one. */
typedef struct {
    stream_people people;
    user_stages user;

    /* Of the frame in the list. */
    size_t row;
    bool awaits_user; /* that row's job has begun */
    bool user_failed; /* so the failure is one of that job's */
    time_span
        pick_ups[2]; /* at each place: from the job's end until the detector came back to it */
} stage_list;

/* Takes the frame through the rows, or on from where it was left. SACCADE_AGAIN while the user's
 * thread has it. */
saccade_status stage_list_run(stage_list *list, saccade_frame *frame, saccade_error *error);

/* Gives up the frame that the user's thread has. False if that has just finished with it. */
bool stage_list_abandon(stage_list *list);

#endif
