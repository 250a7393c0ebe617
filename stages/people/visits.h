/* One source's visits: from its tracked faces to arrivals and leavings. */
#ifndef SACCADE_PEOPLE_VISITS_H
#define SACCADE_PEOPLE_VISITS_H

#include "platform/bytes.h"
#include "stages/people/regions.h"
#include "stages/people/tracks.h"

enum {
    SIGHTINGS_TO_ARRIVE = 3
};

/* Fill in the first three, and leave the rest zeros. */
typedef struct {
    const zone_list *zones;
    const char *crop_folder; /* or NULL */
    const tracker *tracks;   /* NULL for stills, where each face is a whole visit */

    byte_buffer followed; /* a followed_face for each track */
    uint32_t last_still_id;
} visit_book;

/* Takes a result that was searched, after the tracker. It appends saccade_visits: the events to
 * `events`, and to `crops` the visits whose best face so far is in this frame. */
void visits_follow(visit_book *book, const saccade_result *result, int64_t utc_ns,
                   byte_buffer *events, byte_buffer *crops);

/* The crops of the frame last followed will not be saved, so its faces are nobody's best. */
void visits_lose_crops(visit_book *book);

/* Appends a leaving for each visit that is still open. */
void visits_end(visit_book *book, byte_buffer *events);
void visits_free(visit_book *book);

#endif
