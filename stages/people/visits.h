/* One source's visits: from its tracked persons to arrivals and leavings. */
#ifndef SACCADE_PEOPLE_VISITS_H
#define SACCADE_PEOPLE_VISITS_H

#include "platform/base/text_ring.h"
#include "stages/people/tracks.h"

/* Fill in the first four, and leave the rest zeros. */
typedef struct {
    const zone_list *zones;
    const char *crop_folder; /* or NULL */
    uint64_t run;
    text_ring *notes; /* of events; may be NULL if no result has notes */

    byte_buffer followed; /* a followed_person for each track */
    uint32_t last_still_id;
} visit_book;

/* A result that was searched. The two lists take saccade_visits: the events, and the visits whose
 * best face so far is in this frame. */
typedef struct {
    const saccade_result *result;
    saccade_sighting now;
    byte_buffer *events, *crops;
} visit_frame;

/* So that a usual number of persons allocates nothing. False if memory ran out. */
bool visits_reserve(visit_book *book, size_t persons);

void visits_follow(visit_book *book, const tracker *tracks, const person_list *persons,
                   const visit_frame *frame);

/* In an unrelated picture, each face is a whole visit, and so is each head that shows none. */
void visits_take_still(visit_book *book, const visit_frame *frame);

bool visits_have_arrived(const visit_book *book, uint32_t id);

/* The crops of the frame last followed will not be saved, so its faces are nobody's best. */
void visits_lose_crops(visit_book *book);

/* Appends a leaving for each visit that is still open. */
void visits_end(visit_book *book, byte_buffer *events);
void visits_free(visit_book *book);

#endif
