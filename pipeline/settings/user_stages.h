/* The value of "stage", with the stages that a caller added. */
#ifndef SACCADE_PIPELINE_USER_STAGES_H
#define SACCADE_PIPELINE_USER_STAGES_H

#include <limits.h>
#include <saccade/stage.h>

typedef struct {
    char name[SACCADE_MAX_STAGE_NAME + 1];
    char path[PATH_MAX];      /* of a plugin; empty for a caller's stage */
    char argument[1024];      /* likewise */
    saccade_user_stage calls; /* of a caller's stage */
} named_stage;

typedef struct {
    named_stage stages[SACCADE_MAX_STAGES];
    int count;
} user_stage_list;

#endif
