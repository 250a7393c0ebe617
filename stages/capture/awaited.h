/* A source for a camera that could not be opened yet. */
#ifndef SACCADE_CAPTURE_AWAITED_H
#define SACCADE_CAPTURE_AWAITED_H

#include "stages/capture/source_kind.h"

typedef saccade_status source_opener(const char *name, const source_options *options,
                                     source **opened, saccade_error *error);

/* Such a camera is not away, and locks its account if it is pressed. */
bool refusal_is_of_login(const saccade_error *refusal);

/* Its first frame fails with `refusal`. Later reads try `open` until the camera is there. */
saccade_status awaited_open(const char *name, const source_options *options, source_opener *open,
                            const saccade_error *refusal, source **opened, saccade_error *error);

#endif
