/* Gives each face on a stream one id. It follows the frames' timestamps, never the wall clock. */
#ifndef SACCADE_DETECT_TRACKS_H
#define SACCADE_DETECT_TRACKS_H

#include <saccade/types.h>
#include <stdbool.h>

enum {
    MAX_TRACKED_FACES = 512,
    MAX_TRACKS = 2 * MAX_TRACKED_FACES
};

typedef struct {
    saccade_face found, shown;
    float velocity[2]; /* pixels a second */
    int64_t seen_ns;
    int missed; /* frames that were searched without finding it */
    int match;  /* its likeliest face in this frame, while matching */
    float likeness;
} track;

/* All zeros is a tracker with no tracks. */
typedef struct {
    track tracks[MAX_TRACKS];
    int count;
    uint32_t last_id;
} tracker;

/* Sets the ids of the best MAX_TRACKED_FACES faces, and with `smooth` steadies their boxes. */
void tracker_update(tracker *state, saccade_face *faces, size_t count, int64_t time_ns,
                    bool smooth);

/* True while `id` may still be given to a face. */
bool tracker_remembers(const tracker *state, uint32_t id);

#endif
