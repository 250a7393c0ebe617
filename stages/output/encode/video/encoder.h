/* From pictures to a video's packets: H.264, or MPEG-4 where FFmpeg was built without x264. */
#ifndef SACCADE_OUTPUT_ENCODER_H
#define SACCADE_OUTPUT_ENCODER_H

#include "platform/os/ffmpeg.h"
#include "stages/output/encode/video/video.h"

/* Exact for milliseconds and the usual rates, and within what MPEG-4 allows. */
#define ENCODER_TIME_BASE ((AVRational){1, 60000})

typedef struct {
    const char *path; /* for messages */
    AVCodecContext *codec;
    AVFrame *frame;
    struct SwsContext *scaler;
    picture scaled; /* the kind of picture that `scaler` takes; its pixels are not kept */
} video_encoder;

/* `original` is the stream that the pictures come from, or NULL. Close it even if this fails. */
saccade_status encoder_open(video_encoder *encoder, const picture *first, const AVStream *original,
                            const video_options *options, saccade_error *error);

/* The packets are then taken from `codec`. */
saccade_status encoder_send(video_encoder *encoder, const picture *shown, int64_t pts,
                            saccade_error *error);
void encoder_close(video_encoder *encoder);

#endif
