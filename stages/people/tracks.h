/* Gives each person on a stream one id. It follows the frames' timestamps, never the wall clock. */
#ifndef SACCADE_PEOPLE_TRACKS_H
#define SACCADE_PEOPLE_TRACKS_H

#include "platform/os/clock.h"
#include "stages/people/lines.h"
#include "stages/people/persons.h"
#include "stages/people/steady.h"
#include "stages/people/walk.h"

/* How long a person who is hidden usually keeps their id. */
#define TRACK_MEMORY_NS (5 * NS_PER_S / 2)

enum {
    MAX_TRACKS = 2 * MAX_TRACKED,
    SIGHTINGS_TO_CONFIRM = 3
};

typedef struct track {
    uint32_t id;
    bounding_box found;
    /* In pixels a second, without the camera's motion: of late, and over a longer time. */
    float velocity[2], course[2];
    walk_filter walk;
    int64_t seen_ns, sure_ns; /* when it was last found at all, and last reported */
    int sightings;            /* that were reported */
    int missed;               /* frames that were searched without finding it */

    bool is_confirmed;           /* as a person; for good */
    float credit, strong_credit; /* towards that, in sightings */
    float walked[2];             /* in its own heights, while it was in sight */

    /* It began or came back on another track's head, and may be a second box there for so many
     * sightings. */
    int twin_sightings;
    int match; /* its likeliest person in this frame, while matching */
    float likeness;

    steady_boxes shown;
    line_sides lines;
} track;

typedef struct {
    int64_t time_ns;
    int width, height;
    float shift_px[2]; /* of the whole picture, since the frame before */
    bool smooth;       /* steadies the boxes that are reported */
    bool follows_heads;
} tracked_frame;

/* All zeros is a tracker with no tracks. */
typedef struct {
    track tracks[MAX_TRACKS];
    int count;
    uint32_t last_id;
    tracked_frame frame; /* the latest */
} tracker;

/* Gives the first MAX_TRACKED reported persons a track each, and their boxes its id. A weak one may
 * keep up a track that no reported one did. */
void tracker_update(tracker *state, tracked_frame frame, person_list *persons);

/* True while this id may still be given to someone. */
bool tracker_remembers(const tracker *state, uint32_t id);

#endif
