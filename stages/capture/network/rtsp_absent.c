/* Stands in for rtsp.c in a build without GStreamer. */
#include "stages/capture/network/rtsp.h"

rtsp_outcome rtsp_open(demuxer *input, const char *ca, rtsp_session **opened,
                       saccade_error *error) {
    (void)input, (void)ca, (void)opened, (void)error;
    return RTSP_UNAVAILABLE;
}

void rtsp_close(rtsp_session *self) {
    (void)self;
}

saccade_status rtsp_read(rtsp_session *self, saccade_error *error) {
    (void)self, (void)error;
    return SACCADE_END;
}

bool rtsp_marks_frames(const rtsp_session *self) {
    (void)self;
    return false;
}
