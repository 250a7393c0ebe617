/* What the network hands to box decoding. */
#ifndef SACCADE_DETECT_CANDIDATE_H
#define SACCADE_DETECT_CANDIDATE_H

#include "platform/tiles.h"
#include "stages/detect/model/network.h"

#include <math.h>

typedef struct {
    uint16_t column, row, stride, unused;
    float values[HEAD_VALUES];
} __attribute__((aligned(8))) candidate;

/* Room for every cell, so that none is lost and their order cannot matter. */
typedef struct {
    uint32_t *count;
    candidate *items;
} candidate_list;

HOST_DEVICE float candidate_score(float cls, float obj) {
    return 1 / sqrtf((1 + expf(-cls)) * (1 + expf(-obj)));
}

/* Neither raw value of a cell that reaches `min_score` can be below this. */
static inline float candidate_floor(float min_score) {
    const float squared = 0.99F * min_score * min_score;
    return logf(squared / (1 - squared));
}

/* One run of the network over one plane. */
typedef struct {
    plane gray;
    tile_activity active;
    int zoom;        /* the gate's pixels to one of the network's */
    int reach_cells; /* how far from an active tile cells are recomputed; 0 for no limit */
    float min_score;
    candidate_list candidates;
} network_pass;

#endif
