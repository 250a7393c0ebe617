/* A recording, frame for frame as its source gave it. */
#ifndef SACCADE_CAPTURE_REPLAY_H
#define SACCADE_CAPTURE_REPLAY_H

#include "stages/capture/source.h"
#include "stages/capture/video/demuxer.h"

/* Takes the open demuxer over once it has set `opened`. */
saccade_status replay_open(demuxer *input, source **opened, saccade_error *error);

#endif
