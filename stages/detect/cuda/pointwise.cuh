// The 1x1 convolution for one slice of output channels: what its methods share. Each
// call of `add` takes the next row. `own_input` is then that row's input for the same slice.
#pragma once

#include "stages/detect/cuda/fragment.cuh"

// Where a warp stands in its chain. Places in shared memory count rows of a slice.
struct UnitPlace {
    int index, slice;
    int input_ring, scratch;
    int first_row;
    int part; // the one that it computes, if two warps share the slice; else 0
};

struct RingReader {
    Ring ring;
    const SharedVector *input;
    int slice;

    __device__ RingReader(const unit_job &unit, const UnitPlace &place)
        : ring(place.input_ring, unit.in_slices, 0, ring_rows(place.index),
               place.index ? 0 : place.first_row & 1),
          slice(place.slice) {}

    __device__ __forceinline__ Fragment own_input() const {
        return load_shared(input + slice * SLICE_ROW_VECTORS);
    }
};

#if __CUDA_ARCH__ >= 750
// From one slice of inputs to one of outputs, as mma takes them.
struct SliceWeights {
    uint2 parts[2];

    __device__ __forceinline__ void load(const unit_job &unit, int out_slice, int in_slice,
                                         int first_part = 0) {
#pragma unroll
        for (int part = 0; part < 2; part++) {
            const int out = out_slice * SLICE + lane_weight_channel(part ^ first_part);
            parts[part] = load_channels(unit.pointwise + (out * unit.in_slices + in_slice) * SLICE +
                                        lane_first_channel());
        }
    }

    template <int CELLS>
    __device__ __forceinline__ void add(LaneCells<CELLS> &sum,
                                        const LaneCells<CELLS> &input) const {
#pragma unroll
        for (int index = 0; index < CELLS; index++)
            multiply_add(sum, index / 2, index % 2, pair_of(input, index / 2), parts[index % 2]);
    }
};
#endif
