/* Gives each face on a stream one id. It follows the frames' timestamps, never the wall clock. */
#ifndef SACCADE_PEOPLE_TRACKS_H
#define SACCADE_PEOPLE_TRACKS_H

#include <saccade/types.h>
#include <stdbool.h>

enum {
    MAX_TRACKED_FACES = 512,
    MAX_TRACKS = 2 * MAX_TRACKED_FACES
};

typedef struct {
    saccade_face found, shown;
    /* In pixels a second, without the camera's motion: of late, and over a longer time. */
    float velocity[2], course[2];
    int64_t seen_ns, sure_ns; /* when it was last found at all, and last as a sure face */
    int sightings;
    int missed; /* frames that were searched without finding it */
    int match;  /* its likeliest face in this frame, while matching */
    float likeness;
} track;

typedef struct {
    float from, below;
} score_range;

/* All zeros is a tracker with no tracks. */
typedef struct {
    track tracks[MAX_TRACKS];
    int count;
    uint32_t last_id;
} tracker;

/* For each frame, call the next three in their order. */

/* Moves the tracks with the picture, unless the faces show that they did not move so. */
void tracker_follow_camera(tracker *state, const float shift_px[2], const saccade_face *faces,
                           size_t count, int64_t time_ns);

/* Sets the ids of the best MAX_TRACKED_FACES faces, and with `smooth` steadies their boxes. */
void tracker_update(tracker *state, saccade_face *faces, size_t count, int64_t time_ns,
                    bool smooth);

/* Of the other faces, each whose score is in `weak` may keep up a track that no sure face did, and
 * takes its id. It never starts one. */
void tracker_continue(tracker *state, saccade_face *others, size_t count, score_range weak,
                      int64_t time_ns);

/* True while this id may still be given to a face. */
bool tracker_remembers(const tracker *state, uint32_t id);

#endif
