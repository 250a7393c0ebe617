/* A live URL, such as an RTSP or HTTP camera: from received packets to frames, across outages. */
#ifndef SACCADE_CAPTURE_LIVE_H
#define SACCADE_CAPTURE_LIVE_H

#include "stages/capture/network/connection.h"

/* Takes the connection over once it has set `opened`. */
saccade_status live_open(connection *link, const source_options *options, source **opened,
                         saccade_error *error);

#endif
