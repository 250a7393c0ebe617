/* Whether someone has crossed a line, judged by the centre of their box. */
#ifndef SACCADE_PEOPLE_LINES_H
#define SACCADE_PEOPLE_LINES_H

#include "stages/people/regions.h"

/* One person's way among a source's lines. All zeros has not been seen. */
typedef struct {
    float centre[2]; /* the latest, in fractions of the frame */
    /* For each line: -1 if they were last clearly to its left, 1 to its right, 0 if never. */
    int8_t side[SACCADE_MAX_LINES];
    bool went_through[SACCADE_MAX_LINES]; /* their latest change of side lay between its ends */
} line_sides;

/* A bit for each line, by its place in the list. */
typedef struct {
    uint32_t in, out;
} crossed_lines;

/* Takes their next box. While `counts` is false, a crossing waits for it to be true. */
crossed_lines lines_follow(const line_list *list, line_sides *sides, bounding_box box, int width,
                           int height, bool counts);

#endif
