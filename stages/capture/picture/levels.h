/* Brings samples of more than eight bits to eight. Infrared, thermal and depth cameras fill only a
 * sliver of their words' range, which would come out as one flat gray. */
#ifndef SACCADE_CAPTURE_LEVELS_H
#define SACCADE_CAPTURE_LEVELS_H

#include "stages/capture/frame.h"

typedef struct {
    const uint8_t *data; /* 16-bit words, which need not be aligned */
    size_t stride;
    int row_samples, rows;
    int white; /* the highest value that the format allows */
    bool big_endian;
} deep_samples;

/* The samples that become 0 and 255. */
typedef struct {
    int black, white;
    double gamma;
} level_window;

/* What the user chose; else the part of the range in use, if that is small; else all of it. */
level_window levels_choose(const deep_samples *samples, level_choice choice);

static inline bool levels_are_plain(const deep_samples *samples, level_window window) {
    return !window.black && window.white == samples->white && window.gamma == 1;
}

/* `bytes` may be the samples' own memory, if `stride` is no greater than theirs. */
void levels_apply(const deep_samples *samples, level_window window, uint8_t *bytes, size_t stride);

/* Both steps for a picture of `frame`, by the choice that its read left there. */
void levels_narrow(const deep_samples *samples, source_frame *frame, uint8_t *bytes, size_t stride);

#endif
