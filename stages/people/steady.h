/* Averages away the jitter of a track's boxes, and follows a real move at once. */
#ifndef SACCADE_PEOPLE_STEADY_H
#define SACCADE_PEOPLE_STEADY_H

#include "stages/people/persons.h"

/* All zeros has shown nothing. */
typedef struct {
    bounding_box face, head;
    float landmarks[SACCADE_LANDMARKS][2];
    int64_t face_ns, head_ns; /* when each was last found, weak or not */
} steady_boxes;

/* Replaces the person's reported boxes with steadier ones. */
void steady_person(steady_boxes *shown, const person *seen, int64_t time_ns);

#endif
