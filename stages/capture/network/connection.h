/* A URL as a demuxer's transport: with a time-out, checked certificates, and pictures over HTTP. */
#ifndef SACCADE_CAPTURE_CONNECTION_H
#define SACCADE_CAPTURE_CONNECTION_H

#include "stages/capture/files/picture_splitter.h"
#include "stages/capture/network/rtsp.h"
#include "stages/capture/network/tls.h"
#include "stages/capture/source.h"
#include "stages/capture/video/demuxer.h"

#include <stdatomic.h>

typedef struct {
    demuxer input;
    AVIOContext *checked_io; /* NULL, or what FFmpeg reads in place of `io` */
    tls_policy tls;
    rtsp_session *rtsp;     /* NULL unless GStreamer's client plays it */
    bool lacks_rtsp_client; /* so FFmpeg's does */
    picture_splitter pictures;
    bool endless_pictures, ends_pictures;
    int64_t timeout_ns, silent_ns, last_look_ns;
    int64_t probe_ends_ns; /* 0 unless FFmpeg is probing */
    int probed_packets;
    atomic_bool abandoned; /* any thread may set it, to end a read with SACCADE_END */
} connection;

/* Go on with demuxer_open and demuxer_free. `url` and `options->ca` must outlive it. */
saccade_status connection_create(const char *url, const source_options *options,
                                 connection **created, saccade_error *error);

/* True if it has no end in sight. */
bool connection_is_live(const connection *link);

/* True if the last packet was known to be whole only when the next began. */
bool connection_waited_for_next(const connection *link);

/* Makes a frame of a packet that holds a picture over HTTP. */
saccade_status connection_set_picture(const connection *link, const AVPacket *packet,
                                      source_frame *frame, saccade_error *error);

#endif
