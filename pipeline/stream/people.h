/* One source's rows in the list of stages, from the boxes that the engine found to visits. Call
 * them in this order, from one thread at a time, and before the engine takes its next frame. */
#ifndef SACCADE_STREAM_PEOPLE_H
#define SACCADE_STREAM_PEOPLE_H

#include "pipeline/engine/engine.h"
#include "stages/people/camera_motion.h"
#include "stages/people/visits.h"

enum {
    USUAL_VISITS = 16 /* so that one more seldom allocates */
};

/* What it points to must outlive the rows. */
typedef struct {
    const saccade_settings *settings;
    const network *net;
    const engine *engine;
    bool has_tracks;         /* false for unrelated pictures */
    const char *crop_folder; /* or NULL */
    uint64_t run;            /* the same for all of a pipeline's sources */
} people_setup;

/* All zeros is a closed one. */
typedef struct {
    people_setup setup;
    selection rules;
    bool follows_heads;  /* the network finds heads, or a user's stage has given some */
    byte_buffer scratch; /* for a user's boxes */
    person_list persons; /* of the latest frame */
    tracker tracks;
    camera_motion motion;
    visit_book visits;
    saccade_line_count line_counts[SACCADE_MAX_LINES];
    int64_t heard_ns; /* the timestamp of the latest frame that was no part of an outage */
} stream_people;

/* A random name for a run, since a board without a battery repeats its dates. */
uint64_t people_new_run(void);

/* Gives the pool's frames room for a usual frame's results. */
saccade_status people_open(stream_people *people, people_setup setup, const frame_pool *pool,
                           saccade_error *error);
void people_close(stream_people *people);

saccade_status people_select(stream_people *people, saccade_frame *frame, saccade_error *error);

/* Replaces the reported boxes with copies of a user's, which may be the result's own. The limits
 * apply to them, but no threshold that only the model named. */
saccade_status people_set_boxes(stream_people *people, saccade_frame *frame,
                                const saccade_face *faces, size_t face_count,
                                const saccade_head *heads, size_t head_count, saccade_error *error);

saccade_status people_pose(stream_people *people, saccade_frame *frame, saccade_error *error);
saccade_status people_tracks(stream_people *people, saccade_frame *frame, saccade_error *error);
saccade_status people_clip(stream_people *people, saccade_frame *frame, saccade_error *error);
saccade_status people_visits(stream_people *people, saccade_frame *frame, saccade_error *error);
saccade_status people_lines(stream_people *people, saccade_frame *frame, saccade_error *error);

/* In place of the rows, for a result that was dropped or failed. In an outage it ends the visits.
 */
void people_miss(stream_people *people, saccade_frame *frame);

/* The crops of the latest frame will not be saved, so its faces are nobody's best. */
void people_lose_crops(stream_people *people);

/* Appends a saccade_visit for the leaving of each open visit, and ends every track. */
void people_end_visits(stream_people *people, byte_buffer *leavings);

#endif
