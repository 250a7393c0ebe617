/* What the network hands to box decoding. */
#ifndef SACCADE_DETECT_CANDIDATE_H
#define SACCADE_DETECT_CANDIDATE_H

#include "platform/image/tiles.h"
#include "stages/detect/model/network.h"

#include <math.h>

/* A head has its one raw score as both `cls` and `obj`, and zeros for landmarks. */
typedef struct {
    uint16_t column, row, stride, is_head;
    float values[CELL_VALUES];
} __attribute__((aligned(8))) candidate;

/* Room for every cell, so that none is lost and their order cannot matter. */
typedef struct {
    uint32_t *count;
    candidate *items;
} candidate_list;

HOST_DEVICE float candidate_score(float cls, float obj) {
    return 1 / sqrtf((1 + expf(-cls)) * (1 + expf(-obj)));
}

/* One run of the network over one plane. */
typedef struct {
    plane gray;
    tile_activity active;
    int zoom;        /* the gate's pixels to one of the network's */
    int reach_cells; /* how far from an active tile cells are recomputed; 0 for no limit */
    float min_score, min_head_score;
    candidate_list candidates;
} network_pass;

static inline float pass_min_score(const network_pass *pass, int finds) {
    return finds == FINDS_HEADS ? pass->min_head_score : pass->min_score;
}

/* Neither `cls` nor `obj` is below this in a cell that reaches the pass's threshold. */
static inline float pass_floor(const network_pass *pass, int finds) {
    const float score = pass_min_score(pass, finds);
    const float lowest = 0.99F * (finds == FINDS_HEADS ? score : score * score);
    return logf(lowest / (1 - lowest));
}

#endif
