/* What stands between a report and a verdict: doubts about one run, and differences between two.
 * The checks and the forms share these, so that a report says at its top why a limit fails. */
#ifndef SACCADE_REPORT_DOUBTS_H
#define SACCADE_REPORT_DOUBTS_H

#include "pipeline/report/gather/statistics.h"

typedef struct {
    char text[KEPT_TEXT_BYTES + 200]; /* a clause; empty if there is no doubt */
} doubt;

/* Why no limit can pass on this source. */
doubt doubt_of_run(const source_statistics *report);

/* Why it cannot be compared with its baseline. */
doubt doubt_of_baseline(const source_statistics *report);

typedef struct {
    const char *key, *before, *now; /* "" if a run does not give it */
    run_info_item cursor;
    bool is_past_run;
} run_difference;

/* Steps to the next key in which the run and its baseline differ; start from all zeros. */
bool next_difference(const source_statistics *report, run_difference *difference);

#endif
