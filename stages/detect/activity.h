/* Which of a chain's cells a gated frame recomputes: all that are near an active tile, and those
 * that see one from afar and are warm. Only a predictor's cells can be cold, by scores so low
 * that a distant change is unlikely to make them a face or a head. */
#ifndef SACCADE_DETECT_ACTIVITY_H
#define SACCADE_DETECT_ACTIVITY_H

#include "stages/detect/candidate.h"

enum {
    NEAR_CELLS = 6,
    WARM_MARGIN = 3 /* how far a cell's raw `obj` may lie under a candidate's, and be warm */
};

/* Lengths are in the gate's pixels. */
typedef struct {
    tile_activity tiles;
    int stride;
    int near_reach, reach; /* equal if no cell can be cold */
    int obj_channels[FINDS_COUNT];
    float warm_floors[FINDS_COUNT];
} cell_activity;

static inline cell_activity cell_activity_of(const network *net, network_chain chain,
                                             const network_pass *pass) {
    const tensor_shape *last = &net->tensors[net->units[chain.first + chain.count - 1].output];
    const int scaling_blur = pass->zoom > 1 ? 2 : 0;
    const int reach =
        pass->reach_cells ? min_int(last->reach, pass->reach_cells * last->stride) : last->reach;
    const int near_reach =
        chain.ends_in_predictions ? min_int(reach, NEAR_CELLS * last->stride) : reach;
    cell_activity cells = {.tiles = pass->active,
                           .stride = last->stride * pass->zoom,
                           .near_reach = (near_reach + scaling_blur) * pass->zoom,
                           .reach = (reach + scaling_blur) * pass->zoom,
                           .obj_channels = {0, 0},
                           .warm_floors = {INFINITY, INFINITY}};
    for (int finds = 0; finds < FINDS_COUNT; finds++)
        if (chain.obj_channels[finds] != NO_CHANNEL) {
            cells.obj_channels[finds] = chain.obj_channels[finds];
            cells.warm_floors[finds] = pass_floor(pass, finds) - WARM_MARGIN;
        }
    return cells;
}

/* True if an active tile is within `reach` of a cell from (left, top) to just before (right,
 * bottom). */
HOST_DEVICE bool cells_reach_active(cell_activity cells, int reach, int left, int top, int right,
                                    int bottom) {
    return tiles_any_active(cells.tiles, left * cells.stride - reach, top * cells.stride - reach,
                            right * cells.stride - 1 + reach, bottom * cells.stride - 1 + reach);
}

/* A broken value counts as warm, so that it is replaced. */
HOST_DEVICE bool cell_is_warm(cell_activity cells, float face_obj, float head_obj) {
    return !(face_obj < cells.warm_floors[FINDS_FACES] &&
             head_obj < cells.warm_floors[FINDS_HEADS]);
}

#endif
