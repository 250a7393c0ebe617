/* Brings a picture that FFmpeg decoded into a frame, upright, with square pixels and in a format
 * that detection takes.
 */
#ifndef SACCADE_CAPTURE_CONVERTER_H
#define SACCADE_CAPTURE_CONVERTER_H

#include "platform/os/ffmpeg.h"
#include "stages/capture/picture/orientation.h"
#include "stages/capture/source.h"

/* All zeros to start with. */
typedef struct {
    orientation turn;
    struct SwsContext *scaler;
    shared_buffer planar, converted, deinterlaced;
    enum AVFieldOrder fields; /* for a codec that does not flag its pictures */
    double aspect;            /* of a pixel, where the container overrules the codec; else 0 */
    byte_buffer unstretched;
} video_converter;

/* Call it before a stream's first picture. */
void video_converter_follow(video_converter *converter, const AVStream *stream);

/* Describes a picture in CUDA memory where it lies. False if it needs converting, on the host. */
bool video_view(const video_converter *converter, const AVFrame *picture, frame_pixels *pixels);

/* `picture` is a plain copy of one on the host, which it may change. */
saccade_status video_convert(video_converter *converter, AVFrame *picture, source_frame *frame,
                             saccade_error *error);
void video_converter_free(video_converter *converter);

/* `scaler` starts as NULL. */
saccade_status video_change_format(struct SwsContext **scaler, const AVFrame *picture,
                                   enum AVPixelFormat format, uint8_t *const planes[4],
                                   const int strides[4], saccade_error *error);

#endif
