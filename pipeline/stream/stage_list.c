#include "pipeline/stream/stage_list.h"

#include "platform/error.h"
#include "platform/profile_range.h"

static const struct {
    const char *name;
    saccade_status (*run)(stream_people *, saccade_frame *, saccade_error *);
} ROWS[] = {
    {"saccade select", people_select},
    {"saccade pose", people_pose},
    {"saccade tracks", people_tracks},
    {"saccade visits", people_visits},
};

saccade_status stage_list_run(stream_people *people, saccade_frame *frame, saccade_error *error) {
    for (size_t row = 0; row < COUNT_OF(ROWS); row++) {
        profile_range_begin(ROWS[row].name);
        const saccade_status status = ROWS[row].run(people, frame, error);
        profile_range_end();
        TRY(status);
    }
    return SACCADE_OK;
}
