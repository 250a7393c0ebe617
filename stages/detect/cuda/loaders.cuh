// The warps that bring a chain its input.
#pragma once

#include "stages/detect/cuda/fragment.cuh"

// Cells outside the tensor repeat its edge, which saves branches: a unit zeroes them itself.
// It takes fewer than SLICES by repeating the last.
template <int MOST_SLICES, bool WITH_COARSE> struct TensorLoader {
    static constexpr int SLICES = MOST_SLICES;
    const chain_job &job;
    int last_slice;
    int fine_pairs[LANE_PAIRS], coarse_words[LANE_PAIRS];
    uint4 fine[2][SLICES][LANE_PAIRS];
    uint2 coarse[SLICES][LANE_PAIRS];

    __device__ TensorLoader(const chain_job &job, const Strip &strip, int first_slice)
        : job(job), last_slice(job.units[0].in_slices - 1 - first_slice) {
#pragma unroll
        for (int pair = 0; pair < LANE_PAIRS; pair++) {
            const int x = clamp_int(strip.left + lane_first_cell() + 2 * pair, 0, job.width - 1);
            fine_pairs[pair] = vector_index(job.fine, first_slice, x, 0);
            coarse_words[pair] =
                4 * vector_index(job.coarse, first_slice, x >> 1, 0) + (x >> 1 & 1);
        }
    }

    __device__ __forceinline__ int row_start(const half_tensor &tensor, int slice, int y) const {
        return (min(slice, last_slice) * tensor.height + clamp_int(y, 0, tensor.height - 1)) *
               row_vectors(tensor);
    }

    __device__ __forceinline__ void fetch_two(int y) {
#pragma unroll
        for (int index = 0; index < LANE_PAIRS * SLICES; index++) {
            const int slice = index / LANE_PAIRS, pair = index % LANE_PAIRS;
#pragma unroll
            for (int row = 0; row < 2; row++)
                fine[row][slice][pair] =
                    __ldg(reinterpret_cast<const uint4 *>(job.fine.data) +
                          (row_start(job.fine, slice, y + row) + fine_pairs[pair]));
            if (WITH_COARSE) {
                const unsigned *words =
                    reinterpret_cast<const unsigned *>(job.coarse.data) +
                    (4 * row_start(job.coarse, slice, y >> 1) + coarse_words[pair]);
                coarse[slice][pair] = make_uint2(__ldg(words), __ldg(words + 2));
            }
        }
    }

    __device__ __forceinline__ void store(int row, SharedVector *own) const {
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            Fragment sum, enlarged;
#pragma unroll
            for (int pair = 0; pair < LANE_PAIRS; pair++) {
                set_pair(sum, pair, fine[row][slice][pair]);
                if (WITH_COARSE)
                    set_pair(enlarged, pair, pair_of(spread(coarse[slice][pair]), 0));
            }
            if (WITH_COARSE)
                add_to(sum, enlarged);
            if (slice <= last_slice)
                store_shared(own + slice * SLICE_ROW_VECTORS, sum);
        }
    }
};

// Memory takes longer than a step to answer, so it fetches two rows every second step.
template <typename Loader>
__device__ __forceinline__ void run_loader(const chain_job &job, const Strip &strip, int warp) {
    const int first = strip.top - job.unit_count, end = strip.top + strip.rows + job.unit_count;
    Loader loader(job, strip, warp * Loader::SLICES);
    Ring ring(0, job.units[0].in_slices, warp * Loader::SLICES, ring_rows(0), 0);
    int y = first & ~1;
    loader.fetch_two(y);
#pragma unroll 1
    for (; y < end; y += 2) {
        loader.store(0, ring.next());
        loader.store(1, ring.next());
        if (y >= first)
            strip.end_step();
        loader.fetch_two(y + 2);
        strip.end_step();
    }
    strip.idle(strip.steps - (y - first));
}
