/* Stands in for the rest of this folder in a build without FFmpeg. */
#include "platform/base/error.h"
#include "stages/output/encode/video/video.h"

saccade_status video_writer_open(const char *path, const video_options *options,
                                 video_writer **opened, saccade_error *error) {
    (void)options;
    *opened = NULL;
    return FAIL(error, SACCADE_ERROR_USAGE,
                "cannot write %s: this build has no FFmpeg. Install libavformat-dev and "
                "libswscale-dev and build again, or write to - and pipe that into "
                "`ffmpeg -f mjpeg -i -`",
                path);
}

saccade_status video_writer_add(video_writer *writer, const picture *shown, int64_t time_ns,
                                saccade_error *error) {
    (void)writer, (void)shown, (void)time_ns;
    return FAIL(error, SACCADE_ERROR_OUTPUT, "this build has no FFmpeg");
}

saccade_status video_writer_close(video_writer *writer, saccade_error *error) {
    (void)writer, (void)error;
    return SACCADE_OK;
}
