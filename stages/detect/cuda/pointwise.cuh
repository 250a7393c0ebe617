// The 1x1 convolution for one slice of output channels, in each way that a GPU can do it. Each
// call of `add` takes the next row. `own_input` is then that row's input for the same slice.
#pragma once

#include "stages/detect/cuda/stem.cuh"

#if __CUDA_ARCH__ >= 700
#include <mma.h>
#endif

// Where a warp stands in its chain. Places in shared memory count rows of a slice.
struct UnitPlace {
    int index, slice;
    int input_ring, scratch;
    int first_row;
};

struct RingReader {
    static constexpr bool USES_MMA = false;
    Ring ring;
    const uint4 *input;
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
#endif

#if __CUDA_ARCH__ >= 700
// wmma hides its layout, but a row in shared memory is a plain matrix of 16 pairs of cells.
struct PairedWmma : RingReader {
    const half *weights;
    int in_slices;
    uint4 *scratch;

    __device__ PairedWmma(const chain_job &, const Strip &, const unit_job &unit,
                          const UnitPlace &place)
        : RingReader(unit, place), weights(reinterpret_cast<const half *>(unit.paired) +
                                           slice * unit.in_slices * PAIR_VALUES * PAIR_VALUES),
          in_slices(unit.in_slices), scratch(shared_vectors() + place.scratch * SLICE_ROW_VECTORS) {
    }

    __device__ __forceinline__ void add(Fragment &sum) {
        using namespace nvcuda::wmma;
        constexpr int SIDE = 16;
        input = ring.next();
        fragment<accumulator, SIDE, SIDE, SIDE, half> products[2];
        fill_fragment(products[0], __float2half(0));
        fill_fragment(products[1], __float2half(0));
        for (int step = 0; step < 2 * in_slices; step++) {
            const int in = step / 2, first = step % 2 * SIDE;
            fragment<matrix_a, SIDE, SIDE, SIDE, half, row_major> cells;
            load_matrix_sync(
                cells,
                reinterpret_cast<const half *>(input - lane() + in * SLICE_ROW_VECTORS) + first,
                PAIR_VALUES);
#pragma unroll
            for (int side = 0; side < 2; side++) {
                fragment<matrix_b, SIDE, SIDE, SIDE, half, col_major> factors;
                load_matrix_sync(factors,
                                 weights + (in * PAIR_VALUES + side * SIDE) * PAIR_VALUES + first,
                                 PAIR_VALUES);
                mma_sync(products[side], cells, factors, products[side]);
            }
        }
        store_matrix_sync(reinterpret_cast<half *>(scratch), products[0], PAIR_VALUES,
                          mem_row_major);
        store_matrix_sync(reinterpret_cast<half *>(scratch) + SIDE, products[1], PAIR_VALUES,
                          mem_row_major);
        __syncwarp();
        add_to(sum, load_shared(scratch + lane()));
    }
};
#endif

struct PortableHalf2 : RingReader {
    const uint16_t *weights;
    int in_slices;

    __device__ PortableHalf2(const chain_job &, const Strip &, const unit_job &unit,
                             const UnitPlace &place)
        : RingReader(unit, place),
          weights(unit.pointwise + (slice * SLICE + lane_first_channel()) * unit.in_slices * SLICE),
          in_slices(unit.in_slices) {}

    __device__ __forceinline__ void add(Fragment &sum) {
        input = ring.next();
#pragma unroll
        for (int part = 0; part < 2; part++) {
            // For each cell and output channel, the sums over even and over odd input channels.
            Fragment dots = {};
            for (int quad = 0; quad < 4 * in_slices; quad++) {
                const Fragment cells =
                    load_shared(input - lane() % 4 + quad / 4 * SLICE_ROW_VECTORS + quad % 4);
#pragma unroll
                for (int out = 0; out < 2; out++) {
                    const uint2 factors =
                        load_channels(weights + (2 * part + out) * in_slices * SLICE + 4 * quad);
#pragma unroll
                    for (int cell = 0; cell < LANE_CELLS; cell++)
                        dots.at[cell][out] = __hfma2(
                            cells.at[cell][0], as_half2(factors.x),
                            __hfma2(cells.at[cell][1], as_half2(factors.y), dots.at[cell][out]));
                }
            }
#pragma unroll
            for (int cell = 0; cell < LANE_CELLS; cell++) {
                const half2 even = __lows2half2(dots.at[cell][0], dots.at[cell][1]);
                const half2 odd = __highs2half2(dots.at[cell][0], dots.at[cell][1]);
                sum.at[cell][part] = __hadd2(sum.at[cell][part], __hadd2(even, odd));
            }
        }
    }
};
