/* The record sink alone in its runner, for tests that make their own frames. */
#ifndef SACCADE_TESTS_RECORDING_RIG_H
#define SACCADE_TESTS_RECORDING_RIG_H

#include "stages/capture/source.h"

typedef struct recording recording;

/* With `waits`, a full queue holds up the offer instead of losing the frame. */
saccade_status recording_open(const char *path, const source_facts *facts, bool waits,
                              recording **opened, saccade_error *error);

/* It sets `lost` to 1 if the frame was. A write's error comes from the close. */
saccade_status recording_offer(recording *rig, const source_frame *picture, int64_t time_ns,
                               uint64_t *lost, saccade_error *error);
saccade_status recording_close(recording *rig, saccade_error *error);

#endif
