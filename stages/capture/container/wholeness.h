/* Whether a video file holds all that its header promises. FFmpeg ends a cut file as it does a
 * whole one, and passes over what it cannot parse. A gap in time alone proves nothing, since rates
 * may vary, so the bytes must show the damage too. */
#ifndef SACCADE_CAPTURE_WHOLENESS_H
#define SACCADE_CAPTURE_WHOLENESS_H

#include "stages/capture/container/demuxer.h"

typedef struct {
    const demuxer *input;
    bool back_to_back;    /* its packets follow each other, with only short headers between */
    int64_t stated_bytes; /* 0 if the header gives no length */
    int64_t next_position;
    double reached_s, video_reached_s;
    uint64_t packets, suspect_until;
    bool passed_over_bytes, last_was_cut;
} wholeness;

wholeness wholeness_begin(const demuxer *input);

/* Call it for the packets of every stream. */
void wholeness_add(wholeness *file, const AVPacket *packet);
void wholeness_note_damage(wholeness *file);

/* True if a gap in time at this point stands for lost frames. */
bool wholeness_explains_gap(const wholeness *file);

/* After the last packet: the frames that should have followed it. */
uint64_t wholeness_count_missing(const wholeness *file, double fps);

#endif
