/* Stands in for codec_jetson.c and network/rtsp.c in a build without GStreamer. */
#include "stages/capture/network/rtsp.h"
#include "stages/capture/video/codec.h"

bool jetson_codec_is_installed(void) {
    return false;
}

saccade_status jetson_codec_open(const codec_request *request, video_codec **opened,
                                 saccade_error *error) {
    (void)request, (void)opened, (void)error;
    return SACCADE_ERROR_GPU;
}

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

int64_t rtsp_arrived_ns(const rtsp_session *self) {
    (void)self;
    return 0;
}

bool rtsp_marks_frames(const rtsp_session *self) {
    (void)self;
    return false;
}
