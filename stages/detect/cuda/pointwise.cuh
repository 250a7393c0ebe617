// The 1x1 convolution for one slice of output channels: what its methods share. Each
// call of `add` takes the next row. `own_input` is then that row's input for the same slice.
#pragma once

#include "stages/detect/cuda/fragment.cuh"

// Where a warp stands in its chain. Places in shared memory count rows of a slice.
struct UnitPlace {
    int index, slice;
    int input_ring, scratch;
    int first_row;
};

struct RingReader {
    static constexpr bool USES_MMA = false;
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
