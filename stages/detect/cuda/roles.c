/* Deals a block's jobs out among its warps. An SM gives warp w to scheduler w % 4, and a step lasts
 * as long as the busiest of those needs. */
#include "stages/detect/cuda/jobs.h"

enum {
    SCHEDULERS = 4,
    CELLS_PER_FRONT_WARP = 16
};

/* The costs are rough clock cycles for a row. */
enum {
    LOADER_COST = 40,
    FRONT_COST = 260,
    DEPTHWISE_COST = 135,
    INPUT_SLICE_COST = 40
};

static int cost_of_role(const chain_job *job, int role) {
    if (role < job->loader_warps)
        return job->front.taps ? FRONT_COST : LOADER_COST;
    const unit_job *unit = job->units, *last = unit + job->unit_count - 1;
    for (int slice = role - job->loader_warps; unit < last && slice >= unit->out_slices; unit++)
        slice -= unit->out_slices;
    const int cost = DEPTHWISE_COST + INPUT_SLICE_COST * unit->in_slices;
    return job->halves_last && unit == last ? cost / 2 : cost;
}

static int load_beside(const chain_job *job, const int *roles, int warp) {
    int load = 0;
    for (int other = warp % SCHEDULERS; other < job->warps; other += SCHEDULERS)
        load += cost_of_role(job, roles[other]);
    return load;
}

/* Swaps two warps' roles, if any such swap brings their schedulers' loads closer. */
static bool even_out_once(const chain_job *job, int *roles) {
    for (int busy = 0; busy < job->warps; busy++)
        for (int idle = 0; idle < job->warps; idle++) {
            const int moved = cost_of_role(job, roles[busy]) - cost_of_role(job, roles[idle]);
            if (moved <= 0 ||
                moved >= load_beside(job, roles, busy) - load_beside(job, roles, idle))
                continue;
            const int role = roles[busy];
            roles[busy] = roles[idle];
            roles[idle] = role;
            return true;
        }
    return false;
}

static uint64_t deal_roles(const chain_job *job) {
    int roles[MAX_CHAIN_WARPS] = {0};
    for (int warp = 0; warp < job->warps; warp++)
        roles[warp] = warp;
    while (even_out_once(job, roles)) {
    }
    uint64_t packed = 0;
    for (int warp = 0; warp < job->warps; warp++)
        packed |= (uint64_t)roles[warp] << ROLE_BITS * warp;
    return packed;
}

static int count_loaders(const chain_job *job) {
    const unit_job *first = job->units;
    if (job->front.taps)
        return job->strip_cells / CELLS_PER_FRONT_WARP;
    const bool is_short_of_registers = job->coarse.data && job->strip_cells == WIDE_CELLS;
    return divide_up(first->in_slices,
                     is_short_of_registers ? SLICES_PER_WIDE_ENLARGER : SLICES_PER_LOADER);
}

/* A predictor of one slice would give one scheduler a whole warp more than the others. */
static bool gains_by_halves(const chain_job *job) {
    const unit_job *last = &job->units[job->unit_count - 1];
    const bool like_predictor = last->in_slices == 4 && last->out_slices == 1 && !last->relu &&
                                !last->adds_input && !last->residual.data && !last->pooled.data;
    return like_predictor && last->output.data && job->strip_cells == WIDE_CELLS &&
           job->warps < MAX_CHAIN_WARPS;
}

void chain_set_width(chain_job *job, int strip_cells) {
    job->strip_cells = strip_cells;
    job->warps = job->loader_warps = count_loaders(job);
    for (int index = 0; index < job->unit_count; index++)
        job->warps += job->units[index].out_slices;
    job->halves_last = gains_by_halves(job);
    job->warps += job->halves_last;
    job->pixel_ring = chain_ring_bytes(job, strip_cells);
    job->piece_sets = chain_shared_bytes(job, strip_cells);
    job->roles = job->warps <= MAX_CHAIN_WARPS ? deal_roles(job) : 0;
}
