// A chain of units as one kernel. A block streams down a strip like an assembly line: each warp
// has one job, and hands its rows to the next unit's warps through shared memory.
// Each kernel's file defines STRIP_CELLS, BOUNDING_WARPS and METHOD_IS_MMA, and then includes this.
// Its `Units` runs a warp's share of the input, or of a unit.
#pragma once

#include "stages/detect/cuda/loaders.cuh"
#include "stages/detect/cuda/stem.cuh"
#include "stages/detect/cuda/strip.cuh"
#include "stages/detect/cuda/unit.cuh"

namespace {

constexpr int ENLARGING_LOADER_SLICES =
    STRIP_CELLS == WIDE_CELLS ? int(SLICES_PER_WIDE_ENLARGER) : int(SLICES_PER_LOADER);

__device__ __forceinline__ void load_input(const chain_job &job, const Strip &strip, int warp) {
    if (job.stem)
        run_loader<StemLoader>(job, strip, warp);
    else if (job.coarse.data)
        run_loader<TensorLoader<ENLARGING_LOADER_SLICES, true>>(job, strip, warp);
    else if (job.units[0].in_slices == 1)
        run_loader<TensorLoader<1, false>>(job, strip, warp);
    else
        run_loader<TensorLoader<SLICES_PER_LOADER, false>>(job, strip, warp);
}

template <typename Units>
__device__ __forceinline__ void compute(const chain_job &job, const Strip &strip,
                                        const UnitPlace &place) {
    // Indexing the kernel's argument by a variable would copy all of it to local memory.
    unit_job unit = job.units[0];
#pragma unroll
    for (int index = 1; index < MAX_CHAIN_UNITS; index++)
        if (index == place.index)
            unit = job.units[index];
    Units::run(job, unit, strip, place);
}

template <typename Units>
__device__ __forceinline__ void take_part(const chain_job &job, const Strip &strip) {
    const int role = kept_by_all(role_of_warp(job.roles, threadIdx.x / WARP));
    if (role < job.loader_warps)
        return Units::load(job, strip, role);
    UnitPlace place = {
        0, role - job.loader_warps, 0, role - job.loader_warps, strip.top - job.unit_count, 0};
#pragma unroll
    for (int index = 0; index < MAX_CHAIN_UNITS; index++) {
        const unit_job &unit = job.units[index];
        place.scratch += ring_rows(index) * unit.in_slices;
        if (index == place.index && index < job.unit_count - 1 && place.slice >= unit.out_slices) {
            place.index++;
            place.slice -= unit.out_slices;
            place.input_ring += ring_rows(index) * unit.in_slices;
            place.first_row++;
        }
    }
    compute<Units>(job, strip, place);
}

template <typename Units>
__global__ void __launch_bounds__(BOUNDING_WARPS *WARP)
    chain_kernel(const chain_job job, const chain_shares shares) {
    int index = 0, end = shares.strips;
    if (shares.block_rows) {
        index = max(first_row_of_block(shares, blockIdx.x), 0) / shares.strip_rows;
        end = min(end, divide_up(first_row_of_block(shares, blockIdx.x + 1), shares.strip_rows));
    } else {
        share_near_pieces(job, shares);
        if (job.predictions.data)
            add_warm_pieces(job, shares);
    }
#pragma unroll 1
    for (int from = 0; index < end;) {
        const Strip strip = next_run(job, shares, index, from);
        if (strip.rows > 0)
            take_part<Units>(job, strip);
        from = strip.rows > 0 ? strip.top + strip.rows : 0;
        index += strip.rows <= 0;
    }
}

template <typename Units> void launch(const chain_job *job, gpu_stream stream) {
    const auto kernel = chain_kernel<Units>;
    const int threads = job->warps * WARP,
              shared_bytes = job->piece_sets + chain_strips(job) * int(sizeof(StripPieces));
    if (shared_bytes > MAX_SHARED_BYTES) // only with tensor cores, whose GPUs all have more
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 * 1024);
    int resident_blocks = 0;
    // If this fails, so does the launch, whose error the caller reads.
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident_blocks, kernel, threads, shared_bytes);
    const chain_shares shares = chain_share_out(job, max_int(resident_blocks, 1));
    kernel<<<shares.blocks, threads, shared_bytes, stream>>>(*job, shares);
}

} // namespace
