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
    const engine *detector;
    bool has_tracks;         /* false for unrelated pictures */
    const char *crop_folder; /* or NULL */
} people_setup;

/* All zeros is a closed one. */
typedef struct {
    people_setup setup;
    tracker tracks;
    camera_motion motion;
    visit_book visits;
} stream_people;

/* Gives the pool's frames room for a usual frame's results. */
saccade_status people_open(stream_people *people, people_setup setup, const frame_pool *pool,
                           saccade_error *error);
void people_close(stream_people *people);

saccade_status people_select(stream_people *people, saccade_frame *frame, saccade_error *error);
saccade_status people_pose(stream_people *people, saccade_frame *frame, saccade_error *error);
saccade_status people_tracks(stream_people *people, saccade_frame *frame, saccade_error *error);
saccade_status people_visits(stream_people *people, saccade_frame *frame, saccade_error *error);

/* The crops of the latest frame will not be saved, so its faces are nobody's best. */
void people_lose_crops(stream_people *people);

/* Appends a saccade_visit for the leaving of each open visit. */
void people_end_visits(stream_people *people, byte_buffer *leavings);

#endif
