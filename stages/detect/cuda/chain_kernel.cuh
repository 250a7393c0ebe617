// A chain of units as one kernel. A block streams down a strip like an assembly line: each warp
// has one job, and hands its rows to the next unit's warps through shared memory.
// Each width's file defines STRIP_CELLS and BOUNDING_WARPS, and then includes this.
#pragma once

#include "stages/detect/cuda/loaders.cuh"
#include "stages/detect/cuda/strip.cuh"
#include "stages/detect/cuda/unit.cuh"

namespace {

__device__ __forceinline__ void load_input(const chain_job &job, const Strip &strip, int warp) {
    if (job.stem)
        run_loader<StemLoader>(job, strip, warp);
    else if (job.coarse.data)
        run_loader<TensorLoader<SLICES_PER_LOADER, true>>(job, strip, warp);
    else if (job.units[0].in_slices == 1)
        run_loader<TensorLoader<1, false>>(job, strip, warp);
    else
        run_loader<TensorLoader<SLICES_PER_LOADER, false>>(job, strip, warp);
}

// For a unit with a ReLU, and no residual but its input.
template <typename Pointwise>
__device__ __forceinline__ void run_common_unit(const chain_job &job, const unit_job &unit,
                                                const Strip &strip, const UnitPlace &place) {
    if (place.index == job.unit_count - 1)
        run_unit<Pointwise, WRITES, true>(job, unit, strip, place);
    else if (unit.output.data || unit.pooled.data)
        run_unit<Pointwise, HANDS_ON | WRITES, true>(job, unit, strip, place);
    else
        run_unit<Pointwise, HANDS_ON, true>(job, unit, strip, place);
}

template <matrix_method METHOD>
__device__ __forceinline__ void compute(const chain_job &job, const Strip &strip,
                                        const UnitPlace &place) {
    // Indexing the kernel's argument by a variable would copy all of it to local memory.
    unit_job unit = job.units[0];
#pragma unroll
    for (int index = 1; index < MAX_CHAIN_UNITS; index++)
        if (index == place.index)
            unit = job.units[index];
#if __CUDA_ARCH__ >= 750
    if (METHOD == MATRIX_MMA) {
        const bool common = !unit.residual.data && unit.relu;
        const bool like_predictor =
            !unit.residual.data && !unit.relu && place.index == job.unit_count - 1;
        if (place.index == 0 && job.loader_warps == 0)
            return run_common_unit<StemThenMma>(job, job.units[0], strip, place);
        if (common && unit.in_slices == 1)
            return run_common_unit<ResidentMma<1>>(job, unit, strip, place);
        if (common && unit.in_slices == 2)
            return run_common_unit<ResidentMma<2>>(job, unit, strip, place);
        if (common && unit.in_slices == 4)
            return run_common_unit<ResidentMma<4>>(job, unit, strip, place);
        if (like_predictor && unit.in_slices == 4)
            return run_unit<ResidentMma<4>, WRITES>(job, unit, strip, place);
        return run_unit<CachedMma, ANY_DUTY>(job, unit, strip, place);
    }
#endif
#if __CUDA_ARCH__ >= 700
    if (METHOD == MATRIX_WMMA)
        return run_unit<PairedWmma, ANY_DUTY>(job, unit, strip, place);
#endif
    run_unit<PortableHalf2, ANY_DUTY>(job, unit, strip, place);
}

template <matrix_method METHOD>
__device__ __forceinline__ void take_part(const chain_job &job, const Strip &strip) {
    const int role = kept_by_all(role_of_warp(job.roles, threadIdx.x / WARP));
    if (role < job.loader_warps)
        return load_input(job, strip, role);
    UnitPlace place = {0, role - job.loader_warps, 0, role - job.loader_warps,
                       strip.top - job.unit_count};
#pragma unroll
    for (int index = 0; index < MAX_CHAIN_UNITS; index++) {
        const unit_job &unit = job.units[index];
        place.scratch += ring_rows(index) * unit.in_slices;
        if (index == place.index && place.slice >= unit.out_slices) {
            place.index++;
            place.slice -= unit.out_slices;
            place.input_ring += ring_rows(index) * unit.in_slices;
            place.first_row++;
        }
    }
    compute<METHOD>(job, strip, place);
}

template <matrix_method METHOD>
__global__ void __launch_bounds__(BOUNDING_WARPS *WARP)
    chain_kernel(const chain_job job, const chain_shares shares) {
    const row_span share = find_share(job, shares);
#pragma unroll 1
    for (int index = share.first / shares.strip_rows; index < shares.strips; index++) {
        const int top = max(share.first - index * shares.strip_rows, 0),
                  bottom = min(share.end - index * shares.strip_rows, job.height);
        if (bottom <= 0)
            return;
        if (top >= bottom)
            continue;
        const Strip strip = find_strip(job, index, top, bottom);
        if (strip.rows)
            take_part<METHOD>(job, strip);
    }
}

template <matrix_method METHOD> void launch(const chain_job *job, gpu_stream stream) {
    const auto kernel = chain_kernel<METHOD>;
    const int threads = job->warps * WARP, shared_bytes = chain_shared_bytes(job, STRIP_CELLS);
    int resident_blocks = 0;
    // If this fails, so does the launch, whose error the caller reads.
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident_blocks, kernel, threads, shared_bytes);
    const chain_shares shares = chain_share_out(job, max_int(resident_blocks, 1));
    kernel<<<shares.blocks, threads, shared_bytes, stream>>>(*job, shares);
}

} // namespace
