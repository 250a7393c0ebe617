/* One sound track on its way into a video: copied if the container takes it, else made AAC. */
#ifndef SACCADE_OUTPUT_SOUND_H
#define SACCADE_OUTPUT_SOUND_H

#include "platform/os/ffmpeg.h"

#include <stdbool.h>

/* All zeros is one that is left out, for which the calls do nothing. */
typedef struct {
    AVFormatContext *output;
    const AVStream *from;
    AVStream *to;
    int64_t origin;   /* the time in `from` at which the output starts */
    int64_t last_dts; /* of a copy */
    /* For a conversion. */
    AVCodecContext *decoder, *encoder;
    SwrContext *resampler;
    AVAudioFifo *samples;
    int64_t samples_pts;
    AVFrame *decoded, *converted;
    AVPacket *encoded;
} sound_track;

/* Adds a stream to `output`, unless FFmpeg can neither copy nor convert the sound: `to` then stays
 * NULL. Close the track even if this fails. */
saccade_status sound_open(sound_track *track, const AVStream *from, int64_t origin,
                          AVFormatContext *output, saccade_error *error);

/* It may change the packet. NULL follows the last. */
saccade_status sound_add(sound_track *track, AVPacket *packet, saccade_error *error);
void sound_close(sound_track *track);

#endif
