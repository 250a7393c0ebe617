/* Whether a video file holds all that its header promises. FFmpeg ends a cut file as it does a
 * whole one, and passes over what it cannot parse. A gap in time alone proves nothing, since rates
 * may vary, so the bytes must show the damage too. */
#ifndef SACCADE_CAPTURE_TRUNCATION_H
#define SACCADE_CAPTURE_TRUNCATION_H

#include "stages/capture/video/demuxer.h"

typedef struct {
    const demuxer *input;
    bool back_to_back;    /* its packets follow each other, with only short headers between */
    int64_t stated_bytes; /* 0 if the header gives no length */
    int64_t next_position;
    double reached_s, video_reached_s;
    uint64_t packets, suspect_until;
    bool passed_over_bytes, last_was_cut;
} truncation_check;

truncation_check truncation_begin(const demuxer *input);

/* Call it for the packets of every stream. */
void truncation_add(truncation_check *file, const AVPacket *packet);
void truncation_note_damage(truncation_check *file);

/* True if a gap in time at this point stands for lost frames. */
bool truncation_explains_gap(const truncation_check *file);

/* After the last packet: the frames that should have followed it. */
uint64_t truncation_count_missing(const truncation_check *file, double fps);

#endif
