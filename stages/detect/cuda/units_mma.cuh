// Units on tensor cores that are fed from registers, from sm_75.
#pragma once

#include "stages/detect/cuda/stem.cuh"
#include "stages/detect/cuda/unit.cuh"

#if __CUDA_ARCH__ >= 750
struct SliceWeights {
    uint2 parts[2];

    __device__ __forceinline__ void load(const unit_job &unit, int out_slice, int in_slice) {
#pragma unroll
        for (int part = 0; part < 2; part++) {
            const int out = out_slice * SLICE + lane_weight_channel(part);
            parts[part] = load_channels(unit.pointwise + (out * unit.in_slices + in_slice) * SLICE +
                                        lane_first_channel());
        }
    }

    __device__ __forceinline__ void add(Fragment &sum, const Fragment &input) const {
#pragma unroll
        for (int index = 0; index < 2 * LANE_PAIRS; index++)
            multiply_add(sum, index / 2, index % 2, pair_of(input, index / 2), parts[index % 2]);
    }
};

// The weights stay in registers for the whole strip.
template <int IN_SLICES> struct ResidentMma : RingReader {
    static constexpr bool USES_MMA = true;
    SliceWeights weights[IN_SLICES];

    __device__ ResidentMma(const chain_job &, const Strip &, const unit_job &unit,
                           const UnitPlace &place)
        : RingReader(unit, place) {
#pragma unroll
        for (int in = 0; in < IN_SLICES; in++)
            weights[in].load(unit, slice, in);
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
    static constexpr bool USES_MMA = true;
    const unit_job &unit;

    __device__ CachedMma(const chain_job &, const Strip &, const unit_job &unit,
                         const UnitPlace &place)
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

// A stem of one slice costs less to compute here than to pass through shared memory.
struct StemThenMma {
    static constexpr bool USES_MMA = true;
    MmaStem stem;
    SliceWeights weights;
    Fragment input;

    __device__ StemThenMma(const chain_job &job, const Strip &strip, const unit_job &unit,
                           const UnitPlace &place)
        : stem(job, strip, place.first_row) {
        weights.load(unit, place.slice, 0);
    }

    __device__ __forceinline__ void add(Fragment &sum) {
        input = stem.next_row();
        weights.add(sum, input);
    }

    __device__ __forceinline__ Fragment own_input() const {
        return input;
    }
};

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

#endif

struct MmaUnits {
    static __device__ __forceinline__ void run(const chain_job &job, const unit_job &unit,
                                               const Strip &strip, const UnitPlace &place) {
#if __CUDA_ARCH__ >= 750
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
        run_unit<CachedMma, ANY_DUTY>(job, unit, strip, place);
#else
        __trap(); // the host never picks this method here
#endif
    }
};
