/* Shares a chain's rows out among blocks. Tall blocks waste fewer steps on filling the line, and
 * short ones share out better. */
#include "stages/detect/cuda/shares.h"

/* The costs are rough clock cycles. */
enum {
    STEP_LATENCY = 450,
    WARP_STEP = 45,
    START_STEPS = 5,
    STEP_LATENCY_CELLS = 48 /* that take as long as a step's waits */
};

enum {
    SIDE_ROWS = 16 /* that cost one more in a strip at the tensor's side, where cells are zeroed */
};

static int strips_of(const chain_job *job, int strip_cells) {
    return divide_up(job->width, cells_owned(strip_cells, job->halo));
}

int chain_strips(const chain_job *job) {
    return strips_of(job, job->strip_cells);
}

static int steps_to_start(const chain_job *job) {
    return STEPS_PER_UNIT * job->unit_count + START_STEPS;
}

/* Fewer than the steps, since a line that is filling or draining has idle warps. */
static int rows_to_start(const chain_job *job) {
    return 2 * job->unit_count + 3;
}

bool chain_can_be_wide(const chain_job *job) {
    chain_job wide = *job;
    chain_set_width(&wide, WIDE_CELLS);
    return job->method == MATRIX_MMA && wide.warps <= MAX_CHAIN_WARPS &&
           chain_shared_bytes(&wide, WIDE_CELLS) <= MAX_SHARED_BYTES;
}

/* With one block to an SM. */
static int time_streaming(const chain_job *job, int strip_cells) {
    const int rows = divide_up(strips_of(job, strip_cells) * job->height, job->sm_count);
    return (strip_cells + STEP_LATENCY_CELLS) * (rows + steps_to_start(job));
}

/* A wide strip spends less on its halo, but takes more registers, so its block has an SM to itself.
 * That takes enough warps to hide each other's waits. */
int chain_best_width(const chain_job *job) {
    const bool fills_an_sm = 2 * job->warps >= NARROW_RESIDENT_WARPS;
    const bool gains = time_streaming(job, WIDE_CELLS) < time_streaming(job, NARROW_CELLS);
    return fills_an_sm && gains && chain_can_be_wide(job) ? WIDE_CELLS : NARROW_CELLS;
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
    return (chain_shares){.strips = chain_strips(job),
                          .strip_rows = round_up(job->height, rows),
                          .block_rows = rows,
                          .blocks = chain_strips(job) * divide_up(job->height, rows)};
}

/* A gap after each strip stands for the next one's start, and one at each end for the sides. */
static chain_shares cut_evenly(const chain_job *job, int blocks) {
    const int strips = chain_strips(job),
              strip_rows = round_up(job->height + rows_to_start(job), 2);
    const int rows_at_side = min_int(strips * job->height / blocks, job->height);
    const int lead_rows = rows_at_side / SIDE_ROWS / 2 * 2;
    const int total = lead_rows + (strips - 1) * strip_rows + job->height;
    const int rows = round_up(divide_up(total + lead_rows, blocks), 2);
    return (chain_shares){.strips = strips,
                          .lead_rows = lead_rows,
                          .strip_rows = strip_rows,
                          .block_rows = rows,
                          .blocks = divide_up(total, rows)};
}

static chain_shares leave_to_blocks(const chain_job *job, int blocks) {
    const int strips = chain_strips(job);
    const int piece_rows = round_up(divide_up(job->height, STRIP_PIECES), 2);
    return (chain_shares){.strips = strips,
                          .piece_rows = piece_rows,
                          .start_rows = rows_to_start(job),
                          .blocks = min_int(blocks, strips * divide_up(job->height, piece_rows))};
}

static chain_shares cheaper(const chain_job *job, int resident_blocks, chain_shares first,
                            chain_shares second) {
    const bool gains = cost_of(job, second, resident_blocks) < cost_of(job, first, resident_blocks);
    return gains ? second : first;
}

chain_shares chain_share_out(const chain_job *job, int resident_blocks) {
    if (job->activity.tiles.sums)
        return leave_to_blocks(job, resident_blocks * job->sm_count);
    chain_shares best = cut_each_strip(job, 2);
    for (int rows = 4; rows <= round_up(job->height, 2); rows += 2)
        best = cheaper(job, resident_blocks, best, cut_each_strip(job, rows));
    for (int each = 1; each <= resident_blocks; each++)
        best = cheaper(job, resident_blocks, best, cut_evenly(job, each * job->sm_count));
    return best;
}
