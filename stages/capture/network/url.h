/* The kinds of source that only a URL gives. */
#ifndef SACCADE_CAPTURE_URL_H
#define SACCADE_CAPTURE_URL_H

#include "stages/capture/container/demuxer.h"

/* It takes `input` over, also if it fails. */
saccade_status live_open(demuxer *input, const source_options *options, source **opened,
                         saccade_error *error);

/* Makes a frame of a packet that holds a picture over HTTP. */
saccade_status url_set_picture(const demuxer *input, const AVPacket *packet, source_frame *frame,
                               saccade_error *error);

#endif
