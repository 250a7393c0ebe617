/* A video that can wait: a file, a pipe or a download. Its frames depend on each other, so each is
 * decoded as it is read. */
#ifndef SACCADE_CAPTURE_VIDEO_H
#define SACCADE_CAPTURE_VIDEO_H

#include "stages/capture/source.h"
#include "stages/capture/video/demuxer.h"

/* Opens a recording too. Takes the open demuxer over once it has set `opened`. */
saccade_status video_open(demuxer *input, const source_options *options, source **opened,
                          saccade_error *error);

#endif
