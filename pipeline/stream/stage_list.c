#include "pipeline/stream/stage_list.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/profile_range.h"

typedef struct {
    const char *name;
    saccade_status (*run)(stream_people *, saccade_frame *, saccade_error *);
    saccade_stage_place place; /* with no `run`: of the user's stages */
} stage_row;

/* Pose and tracks need a face's whole box, so it is clipped after them. Visits come after the
 * user's answers, so that an arrival can carry them. */
static const stage_row ROWS[] = {
    {.name = "saccade select", .run = people_select},
    {.name = "saccade user's boxes", .place = SACCADE_BEFORE_TRACKING},
    {.name = "saccade pose", .run = people_pose},
    {.name = "saccade tracks", .run = people_tracks},
    {.name = "saccade clip", .run = people_clip},
    {.name = "saccade user's results", .place = SACCADE_AFTER_TRACKING},
    {.name = "saccade visits", .run = people_visits},
    {.name = "saccade lines", .run = people_lines},
};

static saccade_status run_user_row(stage_list *list, saccade_stage_place place,
                                   saccade_frame *frame, saccade_error *error) {
    user_stages *user = &list->user;
    if (!list->awaits_user)
        TRY(user_stages_begin(user, frame, place, error));
    const saccade_status status = user_stages_collect(user, error);
    list->awaits_user = status == SACCADE_AGAIN;
    if (list->awaits_user)
        return status;
    list->pick_ups[place] = (time_span){user->ended_ns, clock_now_ns()};
    list->user_failed = status != SACCADE_OK;
    user_stages_give_notes(user, frame);
    TRY(status);
    const saccade_result *changed = &user->work.result;
    return user->work.boxes_were_set
               ? people_set_boxes(&list->people, frame, changed->faces, changed->face_count,
                                  changed->heads, changed->head_count, error)
               : SACCADE_OK;
}

saccade_status stage_list_run(stage_list *list, saccade_frame *frame, saccade_error *error) {
    saccade_status status = SACCADE_OK;
    for (; status == SACCADE_OK && list->row < COUNT_OF(ROWS); list->row++) {
        const stage_row *row = &ROWS[list->row];
        if (!row->run && !user_stages_exist(&list->user, row->place))
            continue;
        profile_range_begin(row->name);
        status = row->run ? row->run(&list->people, frame, error)
                          : run_user_row(list, row->place, frame, error);
        profile_range_end();
        if (status == SACCADE_AGAIN)
            return status;
    }
    list->row = 0;
    return status;
}

bool stage_list_abandon(stage_list *list) {
    if (!user_stages_abandon(&list->user))
        return false;
    list->row = 0;
    list->awaits_user = false;
    return true;
}
