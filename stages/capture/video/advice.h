/* What to tell someone whose file needs FFmpeg, when it cannot be had. */
#ifndef SACCADE_CAPTURE_ADVICE_H
#define SACCADE_CAPTURE_ADVICE_H

#include "platform/base/error.h"
#include "stages/capture/files/byte_stream.h"

#include <string.h>

static inline saccade_status advise_pipe(const byte_stream *stream, const char *reason,
                                         saccade_error *error) {
    /* A URL is not repeated, since it may hold a password. */
    const bool is_url = stream->descriptor < 0;
    const char *input = strcmp(stream->name, "standard input") == 0 ? "-" : stream->name;
    return FAIL(error, SACCADE_ERROR_INPUT,
                "%s is not a picture, MJPEG or Y4M, and %s. Pipe a video in:\n"
                "  ffmpeg -i '%s' -pix_fmt yuv420p -f yuv4mpegpipe - | saccade run -\n"
                "Raw frames need --size and --format",
                is_url ? "a URL" : stream->name, reason, is_url ? "URL" : input);
}

#endif
