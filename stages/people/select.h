/* Which of a frame's faces and heads are reported. */
#ifndef SACCADE_PEOPLE_SELECT_H
#define SACCADE_PEOPLE_SELECT_H

#include "platform/image/box.h"
#include "stages/people/regions.h"

/* All that was found in a frame. Once selected, those that are reported come first. */
typedef struct {
    saccade_face *faces;
    saccade_head *heads;
    size_t face_count, head_count;
    size_t reported_faces, reported_heads;
    int width, height; /* of the frame */
} frame_boxes;

/* The lowest score of a box that may continue a track, that is reported, and that proves a person.
 */
typedef struct {
    float weak, reported, strong;
} score_steps;

typedef struct {
    score_steps face, head;
    int min_face_px, max_face_px; /* 0 for no limit */
    size_t most;                  /* of each kind */
    const ignored_regions *ignored;
} selection;

/* Moves the boxes to report to the front, in their order. A head is within the limits if its face
 * is, or the face that it would have. */
void select_reported(const selection *rules, frame_boxes *boxes);

/* Above zero if the face may be that head's. */
float select_head_fit(const saccade_head *head, const saccade_face *face);

/* Where the head of a face usually is. */
bounding_box select_head_around(const saccade_face *face);

/* Clips a face's box to the frame, unless nothing would be left. */
void select_visible_part(saccade_face *face, int frame_width, int frame_height);

#endif
