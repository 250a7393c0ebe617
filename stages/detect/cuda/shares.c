/* Shares a chain's rows out among blocks. Tall blocks waste fewer steps on filling the line, and
 * short ones share out better. */
#include "stages/detect/cuda/jobs.h"

/* The costs are rough clock cycles. */
enum {
    STEP_LATENCY = 450,
    WARP_STEP = 45,
    START_STEPS = 5,
};

enum {
    MOST_GATED_ROWS = 72,
    GAP_ROWS = 6 /* after each strip, for what it costs a block to start on the next */
};

static int strips_of(const chain_job *job) {
    return divide_up(job->width, STRIP_CELLS - 2 * job->halo);
}

/* Warps that share an SM hide only part of each other's waits. */
static int64_t cost_of(const chain_job *job, chain_shares shares, int resident_blocks) {
    const int blocks = divide_up(shares.blocks, job->sm_count);
    const int64_t step =
        STEP_LATENCY * divide_up(blocks, resident_blocks) + WARP_STEP * job->warps * blocks;
    return step * (shares.block_rows + STEPS_PER_UNIT * job->unit_count + START_STEPS);
}

/* No block crosses to another strip. */
static chain_shares cut_each_strip(const chain_job *job, int rows) {
    return (chain_shares){.strip_rows = round_up(job->height, rows),
                          .block_rows = rows,
                          .blocks = strips_of(job) * divide_up(job->height, rows)};
}

static chain_shares cut_evenly(const chain_job *job, int blocks) {
    const int strip_rows = round_up(job->height + GAP_ROWS, 2);
    const int total = (strips_of(job) - 1) * strip_rows + job->height;
    const int rows = round_up(divide_up(total, blocks), 2);
    return (chain_shares){strip_rows, rows, divide_up(total, rows)};
}

static chain_shares cheaper(const chain_job *job, int resident_blocks, chain_shares first,
                            chain_shares second) {
    const bool gains = cost_of(job, second, resident_blocks) < cost_of(job, first, resident_blocks);
    return gains ? second : first;
}

chain_shares chain_share_out(const chain_job *job, int resident_blocks) {
    /* Blocks finish unevenly under the gate, so there they stay short. */
    const bool gated = job->activity.tiles.sums;
    const int most_rows = gated ? MOST_GATED_ROWS : round_up(job->height, 2);
    chain_shares best = cut_each_strip(job, 2);
    for (int rows = 4; rows <= most_rows; rows += 2)
        best = cheaper(job, resident_blocks, best, cut_each_strip(job, rows));
    for (int each = 1; each <= resident_blocks && !gated; each++)
        best = cheaper(job, resident_blocks, best, cut_evenly(job, each * job->sm_count));
    return best;
}
