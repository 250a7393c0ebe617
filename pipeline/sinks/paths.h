/* What a sink that writes to a path must pass before any sink opens. */
#ifndef SACCADE_SINKS_PATHS_H
#define SACCADE_SINKS_PATHS_H

#include "pipeline/sinks/runner.h"

/* It shows no face that is to be hidden, and replaces nothing that the run reads, nor unasked
 * anything that cannot be made again. */
saccade_status paths_check(const sink_runner *output, saccade_error *error);
saccade_status paths_check_apart(const sink_runner *first, const sink_runner *second,
                                 saccade_error *error);

/* As output_claim. */
saccade_status paths_claim(const sink_runner *output, int *claim, saccade_error *error);

#endif
