/* What a saccade_work really is. It has its own copy of the result, so that a stage which never
 * returns writes to nothing that the run still uses. */
#ifndef SACCADE_USER_WORK_H
#define SACCADE_USER_WORK_H

#include "pipeline/frame.h"
#include "pipeline/user/views.h"

/* All zeros is a closed one. */
typedef struct {
    saccade_work given;   /* first, so that it leads back here */
    saccade_frame *frame; /* for its pixels alone; NULL while warming up */
    saccade_result result;
    byte_buffer faces, heads; /* that `result` points into */
    bool boxes_were_set;
    frame_views views;
    saccade_note notes[SACCADE_MAX_STAGES];
    byte_buffer note_texts[SACCADE_MAX_STAGES];
    atomic_bool is_abandoned; /* its frame has failed meanwhile, and the pixels may be gone */

    /* Of the stage that runs. */
    saccade_stage_place place;
    saccade_error refusal; /* of its note or its boxes */
} stage_work;

static inline stage_work *work_of(saccade_work *given) {
    return (stage_work *)(void *)given;
}

saccade_status work_open(stage_work *work, int stage_count, saccade_error *error);
void work_close(stage_work *work);

/* Copies the result and its boxes. */
saccade_status work_take_result(stage_work *work, const saccade_result *result,
                                saccade_error *error);

/* Runs the stage at `index`, waits for its GPU work, and leaves its answer in `notes`. */
saccade_status work_call_stage(stage_work *work, int index, const saccade_user_stage *stage,
                               saccade_error *error);

#endif
