// Units on tensor cores that are fed from registers, from sm_75.
#pragma once

#include "stages/detect/cuda/chain_kernel.cuh"
#include "stages/detect/cuda/front.cuh"
#include "stages/detect/cuda/unit.cuh"

#if __CUDA_ARCH__ >= 750
// The weights stay in registers for the whole strip.
template <int IN_SLICES> struct ResidentMma : RingReader {
    SliceWeights weights[IN_SLICES];

    __device__ ResidentMma(const unit_job &unit, const UnitPlace &place) : RingReader(unit, place) {
#pragma unroll
        for (int in = 0; in < IN_SLICES; in++)
            weights[in].load(unit, slice, in, place.part);
    }

    __device__ __forceinline__ void add(Fragment &sum) {
        input = ring.next();
        Fragment rows[IN_SLICES];
#pragma unroll
        for (int in = 0; in < IN_SLICES; in++)
            rows[in] = load_shared(input + in * SLICE_ROW_VECTORS);
#pragma unroll
        for (int in = 0; in < IN_SLICES; in++)
            weights[in].add(sum, rows[in]);
    }
};

// For any other width, they come from the cache.
struct CachedMma : RingReader {
    const unit_job &unit;

    __device__ CachedMma(const unit_job &unit, const UnitPlace &place)
        : RingReader(unit, place), unit(unit) {}

    __device__ __forceinline__ void add(Fragment &sum) {
        input = ring.next();
#pragma unroll 2
        for (int in = 0; in < unit.in_slices; in++) {
            SliceWeights weights;
            weights.load(unit, slice, in);
            weights.add(sum, load_shared(input + in * SLICE_ROW_VECTORS));
        }
    }
};

// For a unit with a ReLU, and no residual but its input.
template <typename Pointwise, bool MMA_TAPS>
__device__ __forceinline__ void run_common_unit(const chain_job &job, const unit_job &unit,
                                                const Strip &strip, const UnitPlace &place) {
    if (place.index == job.unit_count - 1)
        run_unit<Pointwise, MMA_TAPS, WRITES, true>(job, unit, strip, place);
    else if (unit.output.data || unit.pooled.data)
        run_unit<Pointwise, MMA_TAPS, HANDS_ON | WRITES, true>(job, unit, strip, place);
    else
        run_unit<Pointwise, MMA_TAPS, HANDS_ON, true>(job, unit, strip, place);
}

#endif

template <tap_place PLACE> struct MmaUnits {
    static constexpr bool MMA_TAPS = PLACE == TAPS_ON_TENSOR_CORES;

    static __device__ __forceinline__ void load(const chain_job &job, const Strip &strip,
                                                int warp) {
#if __CUDA_ARCH__ >= 750
        if (job.front.taps)
            run_front<MMA_TAPS>(job, strip, warp);
        else
            load_input(job, strip, warp);
#endif
    }

    static __device__ __forceinline__ void run(const chain_job &job, const unit_job &unit,
                                               const Strip &strip, const UnitPlace &place) {
#if __CUDA_ARCH__ >= 750
        const bool common = !unit.residual.data && unit.relu;
        const bool like_predictor =
            !unit.residual.data && !unit.relu && place.index == job.unit_count - 1;
        if (job.halves_last && place.index == job.unit_count - 1) {
            UnitPlace half = place;
            half.part = place.slice;
            half.slice = 0;
            return run_unit<ResidentMma<4>, MMA_TAPS, WRITES_PART>(job, unit, strip, half);
        }
        if (common && unit.in_slices == 1)
            return run_common_unit<ResidentMma<1>, MMA_TAPS>(job, unit, strip, place);
        if (common && unit.in_slices == 2)
            return run_common_unit<ResidentMma<2>, MMA_TAPS>(job, unit, strip, place);
        if (common && unit.in_slices == 4)
            return run_common_unit<ResidentMma<4>, MMA_TAPS>(job, unit, strip, place);
        if (like_predictor && unit.in_slices == 4)
            return run_unit<ResidentMma<4>, MMA_TAPS, WRITES>(job, unit, strip, place);
        run_unit<CachedMma, MMA_TAPS, ANY_DUTY>(job, unit, strip, place);
#else
        __trap(); // the host never picks this method here
#endif
    }
};

static void launch_mma(const chain_job *job, gpu_stream stream) {
    if (job->taps == TAPS_ON_HALF2)
        launch<MmaUnits<TAPS_ON_HALF2>>(job, stream);
    else
        launch<MmaUnits<TAPS_ON_TENSOR_CORES>>(job, stream);
}
