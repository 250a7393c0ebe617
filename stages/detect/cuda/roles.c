/* Deals a block's jobs out among its warps. An SM gives warp w to scheduler w % 4, and a step lasts
 * as long as the busiest of those needs. */
#include "stages/detect/cuda/jobs.h"

enum {
    SCHEDULERS = 4
};

/* The costs are rough clock cycles for a row. */
enum {
    LOADER_COST = 40,
    DEPTHWISE_COST = 135,
    INPUT_SLICE_COST = 40
};

static int cost_of_role(const chain_job *job, int role) {
    if (role < job->loader_warps)
        return LOADER_COST;
    const unit_job *unit = job->units;
    for (int slice = role - job->loader_warps; slice >= unit->out_slices; unit++)
        slice -= unit->out_slices;
    return DEPTHWISE_COST + INPUT_SLICE_COST * unit->in_slices;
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
    if (job->stem && job->method == MATRIX_MMA && first->in_slices == 1 && first->relu)
        return 0;
    const bool is_short_of_registers = job->coarse.data && job->strip_cells == WIDE_CELLS;
    return divide_up(first->in_slices,
                     is_short_of_registers ? SLICES_PER_WIDE_ENLARGER : SLICES_PER_LOADER);
}

void chain_set_width(chain_job *job, int strip_cells) {
    job->strip_cells = strip_cells;
    job->warps = job->loader_warps = count_loaders(job);
    for (int index = 0; index < job->unit_count; index++)
        job->warps += job->units[index].out_slices;
    job->roles = job->warps <= MAX_CHAIN_WARPS ? deal_roles(job) : 0;
}
