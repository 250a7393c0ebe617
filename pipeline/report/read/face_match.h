/* Counts how many of a baseline's faces a run finds again in the same frames. */
#ifndef SACCADE_REPORT_FACE_MATCH_H
#define SACCADE_REPORT_FACE_MATCH_H

#include "stages/output/frame_log.h"

/* The faces of one source of the baseline. All zeros is empty. */
typedef struct {
    byte_buffer kept, candidates;
    size_t next;
    uint64_t found_again;
} face_match;

/* Both take frames in order: first all of the baseline's, then the run's. False without memory. */
bool face_match_keep(face_match *match, const saccade_result *result);
bool face_match_compare(face_match *match, const saccade_result *result);

void face_match_free(face_match *match);

#endif
