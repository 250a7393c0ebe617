/* An RTSP session by GStreamer's client, whose RTP packets FFmpeg then unpacks. FFmpeg's own client
 * hides the marker bit that ends a frame, and checks no certificate. */
#ifndef SACCADE_CAPTURE_RTSP_H
#define SACCADE_CAPTURE_RTSP_H

#include "stages/capture/video/demuxer.h"

typedef struct rtsp_session rtsp_session;

typedef enum {
    RTSP_PLAYS,
    RTSP_UNAVAILABLE, /* GStreamer is missing, or cannot play what the server describes */
    RTSP_UNREACHABLE,
    RTSP_UNTRUSTED,
    RTSP_FAILED /* `error` says why */
} rtsp_outcome;

/* Opens the `format` that `input` has allocated, and waits until its interrupt callback says no
 * more. `ca` is as in source_options. Close the session whatever the outcome. */
rtsp_outcome rtsp_open(demuxer *input, const char *ca, rtsp_session **opened, saccade_error *error);
void rtsp_close(rtsp_session *self);

/* In place of demuxer_read_packet. A frame that follows lost packets is flagged corrupt. */
saccade_status rtsp_read(rtsp_session *self, saccade_error *error);

/* When the last RTP packet that was read came from the network. */
int64_t rtsp_arrived_ns(const rtsp_session *self);

/* True if the sender has so far set the marker bit on each frame's last packet, and on no other. */
bool rtsp_marks_frames(const rtsp_session *self);

#endif
