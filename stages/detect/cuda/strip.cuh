// Finds the rows that a block has to compute.
#pragma once

#include "stages/detect/cuda/fragment.cuh"
#include "stages/detect/cuda/shares.h"

// A bit for each `share` rows from `top` that hold a warm cell. The whole block must call it.
__device__ __forceinline__ unsigned find_warm_shares(const chain_job &job, int left, int top,
                                                     int right, int bottom, int share) {
    unsigned *found = reinterpret_cast<unsigned *>(shared_vectors());
    if (threadIdx.x == 0)
        *found = 0;
    __syncthreads();
    for (int y = top + int(threadIdx.x) / WARP; y < bottom; y += job.warps)
#pragma unroll 1
        for (int x = left + lane(); x < right; x += WARP) {
            const auto obj = [&](int finds) {
                return __half2float(__ushort_as_half(job.predictions.data[half_index(
                    job.predictions, x, y, job.activity.obj_channels[finds])]));
            };
            if (cell_is_warm(job.activity, obj(FINDS_FACES), obj(FINDS_HEADS)))
                atomicOr(found, 1U << (y - top) / share);
        }
    __syncthreads();
    const unsigned shares = *found;
    __syncthreads(); // the rings take this memory next
    return shares;
}

// Narrows the block's rows to those that the gate leaves to do. Every warp finds the same.
__device__ __forceinline__ Strip find_strip(const chain_job &job, int index, int top, int bottom) {
    const int owned = cells_owned(STRIP_CELLS, job.halo), left = index * owned;
    if (job.activity.tiles.sums) {
        const int share = 2 * divide_up(bottom - top, 2 * WARP), first = top + lane() * share;
        const auto shares_within = [&](int reach) {
            return __ballot_sync(ALL_LANES, first < bottom &&
                                                cells_reach_active(job.activity, reach, left, first,
                                                                   left + owned, first + share));
        };
        unsigned due = shares_within(job.activity.near_reach);
        const unsigned far = job.predictions.data ? shares_within(job.activity.reach) & ~due : 0;
        if (far)
            due |=
                far & find_warm_shares(job, left, top, min(left + owned, job.width), bottom, share);
        bottom = due ? min(bottom, top + (WARP - __clz(due)) * share) : top;
        top += due ? (__ffs(due) - 1) * share : 0;
    }
    return Strip{left - job.halo, top, bottom - top,
                 bottom - top + STEPS_PER_UNIT * job.unit_count};
}

static_assert(sizeof(row_span) *
                      (SACCADE_MAX_SIDE / 2 / (NARROW_CELLS - 2 * MAX_CHAIN_UNITS) + 1) <=
                  3 * SLICE_ROW_BYTES,
              "the first ring holds a span for each strip");

// The block's rows, with the strips end to end. The whole block must call it.
__device__ __forceinline__ row_span find_share(const chain_job &job, const chain_shares &shares) {
    if (shares.block_rows)
        return row_span{int(blockIdx.x) * shares.block_rows,
                        int(blockIdx.x + 1) * shares.block_rows};
    row_span *due = reinterpret_cast<row_span *>(shared_vectors());
    for (int index = kept_by_all(threadIdx.x / WARP); index < shares.strips; index += job.warps) {
        const Strip strip = find_strip(job, index, 0, job.height);
        if (lane() == 0)
            due[index] = row_span{strip.top, strip.top + strip.rows};
    }
    __syncthreads();
    const row_span share = share_of_due_rows(shares, due, blockIdx.x);
    __syncthreads(); // the rings take this memory next
    return row_span{kept_by_all(share.first), kept_by_all(share.end)};
}
