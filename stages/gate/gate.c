#include "stages/gate/gate_rule.h"

#include <string.h>

gate_job gate_place(plane gray, tile_measures tiles, bool on, arena *work, arena *results) {
    const size_t count = (size_t)tiles.columns * (size_t)tiles.rows;
    gate_job job = {.gray = gray, .tiles = tiles, .active = {NULL, tiles.columns, tiles.rows}};
    job.exchange = arena_take(results, sizeof *job.exchange);
    job.earlier = arena_take(work, count * sizeof *job.earlier);
    job.wakes = arena_take(work, count * sizeof *job.wakes);
    job.state = arena_take(work, sizeof *job.state);
    if (on) {
        job.seen = arena_take_plane(work, gray.width, gray.height);
        job.active.sums = arena_take(work, (size_t)(tiles.columns + 1) * (size_t)(tiles.rows + 1) *
                                               sizeof *job.active.sums);
    }
    return job;
}

static void gather_tile(const tile_measures *tiles, size_t index, gate_tile *tile) {
    memcpy(tile->black, tiles->black + index * TILE_SIDE, sizeof tile->black);
    memcpy(tile->gray, tiles->cell_gray + index * TILE_CELLS, sizeof tile->gray);
    memcpy(tile->texture, tiles->cell_texture + index * TILE_CELLS, sizeof tile->texture);
    tile->edges = tiles->edges[index];
}

static void compare_tiles(const gate_job *job) {
    uint32_t changed = 0, contrast_sum = 0;
    for (int index = 0; index < job->tiles.columns * job->tiles.rows; index++) {
        gate_tile now;
        gather_tile(&job->tiles, (size_t)index, &now);
        const gate_verdict verdict =
            gate_judge(job, index, &now, &job->earlier[index], job->state->contrast);
        job->wakes[index] = verdict.wakes;
        changed += gate_has_changed(verdict);
        contrast_sum += (uint32_t)verdict.contrast;
        if (!job->seen.data)
            gather_tile(&job->tiles, (size_t)index, &job->earlier[index]);
    }
    gate_conclude(job, changed, contrast_sum);
}

static void refresh_tile(const gate_job *job, int column, int row) {
    const int index = row * job->tiles.columns + column;
    gather_tile(&job->tiles, (size_t)index, &job->earlier[index]);
    const int left = column * TILE_SIDE, width = job->gray.width - left;
    for (int y = row * TILE_SIDE; y < min_int((row + 1) * TILE_SIDE, job->gray.height); y++) {
        uint8_t *to = plane_row(job->seen, y) + left;
        const uint8_t *from = plane_row(job->gray, y) + left;
        /* A constant size is two moves, not a call. */
        if (width >= TILE_SIDE)
            memcpy(to, from, TILE_SIDE);
        else
            memcpy(to, from, (size_t)width);
    }
}

static void refresh_tiles(const gate_job *job) {
    const int pitch = job->tiles.columns + 1;
    uint32_t *sums = job->active.sums, refreshed = 0;
    for (int row = 0; row < job->tiles.rows; row++) {
        uint32_t in_row = 0;
        for (int column = 0; column < job->tiles.columns; column++) {
            const bool refreshes = gate_refreshes(job, job->state, column, row);
            if (refreshes)
                refresh_tile(job, column, row);
            in_row += refreshes || job->state->is_first;
            sums[(row + 1) * pitch + column + 1] = sums[row * pitch + column + 1] + in_row;
        }
        refreshed += in_row;
    }
    job->exchange->refreshed_tiles = (int)refreshed;
}

void gate_run(const gate_job *job) {
    if (gate_skips(job))
        return;
    compare_tiles(job);
    if (job->seen.data)
        refresh_tiles(job);
}
