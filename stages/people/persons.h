/* Joins one frame's faces and heads into persons, and weighs how likely each is to be one. */
#ifndef SACCADE_PEOPLE_PERSONS_H
#define SACCADE_PEOPLE_PERSONS_H

#include "stages/people/select.h"

enum {
    MAX_TRACKED = 512 /* of faces, of heads and of persons: so many reported, and as many weak */
};

typedef enum {
    EVIDENCE_WEAK,     /* not reported: it may continue a track, and no more */
    EVIDENCE_DOUBTFUL, /* it has a track, which it does not confirm */
    EVIDENCE_PLAIN,    /* it confirms a track that moves */
    EVIDENCE_STRONG
} evidence;

typedef struct {
    bounding_box box;   /* its head's, or where that would be; with faces alone, its face's */
    saccade_face *face; /* one of these two may be NULL */
    saccade_head *head;
    bool face_is_reported, head_is_reported;
    evidence weight;
    struct track *track; /* set by the tracker, until its next frame; or NULL */
} person;

typedef struct {
    person items[4 * MAX_TRACKED]; /* the weak ones last */
    int count, reported;
} person_list;

typedef struct {
    bool follows_heads;      /* the source's boxes may include heads */
    float sure_head_from_px; /* the network finds the head of a face so tall; 0 if it finds none */
} head_use;

void persons_gather(const selection *rules, head_use use, const frame_boxes *boxes,
                    person_list *list);

#endif
