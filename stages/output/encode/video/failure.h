/* FFmpeg's failures, as those of an output. */
#ifndef SACCADE_OUTPUT_VIDEO_FAILURE_H
#define SACCADE_OUTPUT_VIDEO_FAILURE_H

#include "platform/base/error.h"
#include "platform/os/ffmpeg.h"

/* Fails with FFmpeg's own words if the call gives a negative code: "cannot ACTION PATH: ...". */
#define TRY_FFMPEG(call, action, path)                                                             \
    do {                                                                                           \
        const int ffmpeg_code = (call);                                                            \
        if (ffmpeg_code < 0)                                                                       \
            return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot %s %s: %s", (action), (path),         \
                        ffmpeg_explain(ffmpeg_code).text);                                         \
    } while (0)

#endif
