/* Whether two back ends found the same boxes. */
#ifndef SACCADE_DOCTOR_AGREEMENT_H
#define SACCADE_DOCTOR_AGREEMENT_H

#include <saccade/types.h>
#include <stdbool.h>

/* Detect down to the first score and compare from the second, so that rounding cannot put a box on
 * one side of the limit here and on the other side there. */
#define AGREEMENT_DETECT_SCORE "0.1"
#define AGREEMENT_COMPARE_SCORE 0.15F

enum {
    MAX_COMPARED_BOXES = 256
};

typedef struct {
    saccade_face boxes[MAX_COMPARED_BOXES];
    size_t count;
} box_list;

typedef struct {
    int compared, unmatched;
} agreement;

/* Counts each list's boxes that the other lacks, at IoU 0.9 with scores within 0.02. */
agreement agreement_of(const box_list *first, const box_list *second, int frames);

/* The same faces are those of which 98% pair. */
static inline bool agreement_holds(agreement tally) {
    return tally.unmatched * 50 <= tally.compared;
}

#endif
