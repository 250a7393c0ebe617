/* Writes one source's pictures with their faces hidden. Each waits for MASK_LEAD_NS, so that it can
 * take the masks of faces that are found only later. */
#ifndef SACCADE_OUTPUT_REDACTOR_H
#define SACCADE_OUTPUT_REDACTOR_H

#include "stages/output/picture_writer.h"
#include "stages/output/redact.h"

enum {
    MOST_WAITING_PICTURES = 64
};

typedef struct {
    picture shown;
    mask_set masks;
    picture_label label;
    bool repeats; /* its frame had no pixels, so the picture before it is written again */
} waiting_picture;

/* Fill in the first two, and leave the rest zeros. */
typedef struct {
    picture_writer *writer;
    redact_style style;

    mask_set masks;
    waiting_picture waiting[MOST_WAITING_PICTURES]; /* oldest first */
    int count;
    picture written; /* the last one */
} redactor;

/* The picture to fill before redactor_add. */
picture *redactor_next_picture(redactor *state);

/* `found` has every face to hide. If it has no result, its picture is not looked at. */
saccade_status redactor_add(redactor *state, const saccade_result *found, picture_label label,
                            saccade_error *error);

/* Writes the pictures that wait. */
saccade_status redactor_drain(redactor *state, saccade_error *error);
void redactor_free(redactor *state);

#endif
