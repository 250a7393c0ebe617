// Finds the rows that a block has to compute.
#pragma once

#include "stages/detect/cuda/fragment.cuh"
#include "stages/detect/cuda/shares.h"

// One for each strip, in shared memory.
struct StripPieces {
    piece_set due; // for all blocks
    piece_set own;
};

__device__ __forceinline__ StripPieces *strip_pieces(const chain_job &job) {
    return reinterpret_cast<StripPieces *>(reinterpret_cast<uint8_t *>(shared_vectors()) +
                                           job.piece_sets);
}

template <typename Test> __device__ __forceinline__ piece_set pieces_that(Test holds) {
    const bool upper = holds(lane()), lower = holds(lane() + WARP);
    return __ballot_sync(ALL_LANES, upper) | piece_set(__ballot_sync(ALL_LANES, lower)) << WARP;
}

__device__ __forceinline__ bool is_reached(const chain_job &job, const chain_shares &shares,
                                           int reach, int strip, int piece) {
    const int owned = cells_owned(STRIP_CELLS, job.halo), top = piece * shares.piece_rows;
    return top < job.height && cells_reach_active(job.activity, reach, strip * owned, top,
                                                  (strip + 1) * owned, top + shares.piece_rows);
}

// Every block finds the same pieces due, and takes an equal share of them.
__device__ __forceinline__ void share_near_pieces(const chain_job &job,
                                                  const chain_shares &shares) {
    StripPieces *strips = strip_pieces(job);
    const int warp = kept_by_all(threadIdx.x / WARP);
#pragma unroll 1
    for (int strip = warp; strip < shares.strips; strip += job.warps) {
        const piece_set near = pieces_that([&](int piece) {
            return is_reached(job, shares, job.activity.near_reach, strip, piece);
        });
        if (lane() == 0)
            strips[strip].due = bridge_gaps(shares, near);
    }
    __syncthreads();
#pragma unroll 1
    for (int strip = warp; strip < shares.strips; strip += job.warps) {
        int before = 0, total = 0;
#pragma unroll 1
        for (int other = lane(); other < shares.strips; other += WARP) {
            const int cost = cost_of_pieces(shares, strips[other].due);
            before += other < strip ? cost : 0;
            total += cost;
        }
        before = warp_sum(before);
        total = warp_sum(total);
        const piece_set own = pieces_that([&](int piece) {
            return piece_falls_to(shares, blockIdx.x, strips[strip].due, piece, before, total);
        });
        if (lane() == 0)
            strips[strip].own = own;
    }
    __syncthreads();
}

// Whether the lane's cells of a piece hold a warm one.
__device__ __forceinline__ bool finds_warm_cell(const chain_job &job, const chain_shares &shares,
                                                int strip, int piece) {
    const int owned = cells_owned(STRIP_CELLS, job.halo), top = piece * shares.piece_rows;
    const int x = strip * owned + 2 * lane();
    if (2 * lane() >= owned || x >= job.width)
        return false;
    bool warm = false;
#pragma unroll 2
    for (int y = top; y < top + shares.piece_rows; y += 2)
#pragma unroll
        for (int cell = 0; cell < 4; cell++) {
            const auto obj = [&](int finds) {
                return __half2float(__ushort_as_half(job.predictions.data[half_index(
                    job.predictions, min(x + cell % 2, job.width - 1),
                    min(y + cell / 2, job.height - 1), job.activity.obj_channels[finds])]));
            };
            warm |= cell_is_warm(job.activity, obj(FINDS_FACES), obj(FINDS_HEADS));
        }
    return warm;
}

// Blocks cannot agree on predictions that they are overwriting. So each other piece has one block,
// which alone looks at it, and computes it if it is warm and sees a change.
__device__ __forceinline__ void add_warm_pieces(const chain_job &job, const chain_shares &shares) {
    StripPieces *strips = strip_pieces(job);
    const int pieces = divide_up(job.height, shares.piece_rows), all = shares.strips * pieces;
    const int each = divide_up(all, shares.blocks), end = min(int(blockIdx.x + 1) * each, all);
#pragma unroll 1
    for (int index = blockIdx.x * each + kept_by_all(threadIdx.x / WARP); index < end;
         index += job.warps) {
        const int strip = index / pieces, piece = index % pieces;
        if (strips[strip].due >> piece & 1 ||
            !is_reached(job, shares, job.activity.reach, strip, piece))
            continue;
        if (__any_sync(ALL_LANES, finds_warm_cell(job, shares, strip, piece)) && lane() == 0)
            atomicOr(reinterpret_cast<unsigned *>(&strips[strip].own) + piece / WARP,
                     1U << piece % WARP);
    }
    __syncthreads();
}

// The block's next run of rows in a strip, from row `from` on. It has none if `rows` is under 1.
__device__ __forceinline__ Strip next_run(const chain_job &job, const chain_shares &shares,
                                          int strip, int from) {
    int top, bottom;
    if (shares.block_rows) {
        const int first = first_row_of_block(shares, blockIdx.x) - strip * shares.strip_rows;
        top = max(first, from);
        bottom = first + shares.block_rows;
    } else {
        const int done = divide_up(from, shares.piece_rows);
        const piece_set left = done < STRIP_PIECES ? strip_pieces(job)[strip].own >> done : 0;
        const piece_set lowest = left & -left;
        top = (done + count_pieces(lowest - 1)) * shares.piece_rows;
        bottom = top + count_pieces(left & ~(left + lowest)) * shares.piece_rows;
    }
    top = kept_by_all(top);
    const int rows = kept_by_all(min(bottom, job.height) - top);
    return Strip{strip * cells_owned(STRIP_CELLS, job.halo) - job.halo, top, rows,
                 rows + STEPS_PER_UNIT * job.unit_count};
}
