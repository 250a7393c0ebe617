/* Shares a chain's rows out among blocks. Tall blocks waste fewer steps on filling the line, and
 * short ones share out better. */
#include "stages/detect/cuda/shares.h"

/* The costs are rough clock cycles. */
enum {
    STEP_LATENCY = 450,
    WARP_STEP = 45,
    START_STEPS = 5,
};

enum {
    MAX_SHARED_BYTES = 48 * 1024,
    MOST_GATED_ROWS = 72,
    MOST_GATED_STEM_ROWS = 24,
    GAP_ROWS = 6 /* after each strip, for what it costs a block to start on the next */
};

static int strips_of(const chain_job *job, int strip_cells) {
    return divide_up(job->width, cells_owned(strip_cells, job->halo));
}

static int steps_to_start(const chain_job *job) {
    return STEPS_PER_UNIT * job->unit_count + START_STEPS;
}

bool chain_can_be_wide(const chain_job *job) {
    chain_job wide = *job;
    chain_set_width(&wide, WIDE_CELLS);
    return job->method == MATRIX_MMA && wide.warps <= MAX_CHAIN_WARPS &&
           chain_shared_bytes(&wide, WIDE_CELLS) <= MAX_SHARED_BYTES;
}

/* With one block to an SM. */
static int cells_streamed(const chain_job *job, int strip_cells) {
    const int rows = divide_up(strips_of(job, strip_cells) * job->height, job->sm_count);
    return strip_cells * (rows + steps_to_start(job));
}

/* A wide strip spends less on its halo, but takes more registers. Those are free if the block has
 * its SM to itself anyway, or is as small as a stem's. */
int chain_best_width(const chain_job *job) {
    const bool is_alone = 2 * job->warps > NARROW_RESIDENT_WARPS;
    const bool has_registers = is_alone || job->stem;
    const bool gains = cells_streamed(job, WIDE_CELLS) < cells_streamed(job, NARROW_CELLS);
    return has_registers && gains && chain_can_be_wide(job) ? WIDE_CELLS : NARROW_CELLS;
}

/* Warps that share an SM hide only part of each other's waits. */
static int64_t cost_of(const chain_job *job, chain_shares shares, int resident_blocks) {
    const int blocks = divide_up(shares.blocks, job->sm_count);
    const int64_t step =
        STEP_LATENCY * divide_up(blocks, resident_blocks) + WARP_STEP * job->warps * blocks;
    return step * (shares.block_rows + steps_to_start(job));
}

/* No block crosses to another strip. */
static chain_shares cut_each_strip(const chain_job *job, int rows) {
    return (chain_shares){.strips = strips_of(job, job->strip_cells),
                          .strip_rows = round_up(job->height, rows),
                          .block_rows = rows,
                          .blocks =
                              strips_of(job, job->strip_cells) * divide_up(job->height, rows)};
}

static chain_shares cut_evenly(const chain_job *job, int blocks) {
    const int strip_rows = round_up(job->height + GAP_ROWS, 2);
    const int total = (strips_of(job, job->strip_cells) - 1) * strip_rows + job->height;
    const int rows = round_up(divide_up(total, blocks), 2);
    return (chain_shares){.strips = strips_of(job, job->strip_cells),
                          .strip_rows = strip_rows,
                          .block_rows = rows,
                          .blocks = divide_up(total, rows)};
}

static chain_shares leave_to_blocks(const chain_job *job, int blocks) {
    const int strips = strips_of(job, job->strip_cells);
    return (chain_shares){.strips = strips,
                          .strip_rows = round_up(job->height, 2),
                          .gap_rows = round_up(steps_to_start(job), 2),
                          .blocks = min_int(blocks, strips * divide_up(job->height, 2))};
}

static chain_shares cheaper(const chain_job *job, int resident_blocks, chain_shares first,
                            chain_shares second) {
    const bool gains = cost_of(job, second, resident_blocks) < cost_of(job, first, resident_blocks);
    return gains ? second : first;
}

chain_shares chain_share_out(const chain_job *job, int resident_blocks) {
    const bool gated = job->activity.tiles.sums;
    /* Blocks can agree on the due rows unless those depend on predictions that they are
     * overwriting. The stem's blocks are too small to look at every strip. */
    if (gated && !job->predictions.data && job->loader_warps)
        return leave_to_blocks(job, resident_blocks * job->sm_count);
    /* Fixed blocks finish unevenly under the gate, so there they stay short. */
    const int most_rows = !gated              ? round_up(job->height, 2)
                          : job->loader_warps ? MOST_GATED_ROWS
                                              : MOST_GATED_STEM_ROWS;
    chain_shares best = cut_each_strip(job, 2);
    for (int rows = 4; rows <= most_rows; rows += 2)
        best = cheaper(job, resident_blocks, best, cut_each_strip(job, rows));
    for (int each = 1; each <= resident_blocks && !gated; each++)
        best = cheaper(job, resident_blocks, best, cut_evenly(job, each * job->sm_count));
    return best;
}
