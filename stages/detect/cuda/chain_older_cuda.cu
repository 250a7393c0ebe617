// The chain kernel for GPUs before sm_75: on Volta's tensor cores, or on none.
#include "stages/detect/cuda/jobs.h"

constexpr int STRIP_CELLS = NARROW_CELLS;
// Volta's matrices take twice the registers, and would spill under the tighter bound.
#if __CUDA_ARCH__ >= 750
constexpr int BOUNDING_WARPS = NARROW_RESIDENT_WARPS;
#else
constexpr int BOUNDING_WARPS = MAX_CHAIN_WARPS;
#endif
constexpr bool METHOD_IS_MMA = false;

#include "stages/detect/cuda/chain_kernel.cuh"

#if __CUDA_ARCH__ >= 700
#include <mma.h>
#endif

namespace {

#if __CUDA_ARCH__ >= 700
// wmma hides which lane has which product, so those pass through a row of scratch. The weights of
// RESIDENT_SLICES stay in registers; with 0, any count of them comes from the cache.
template <int RESIDENT_SLICES> struct Wmma : RingReader {
    static constexpr int HALVES = STRIP_CELLS / SLICE; // of a row, as square matrices
    template <typename Use, typename Layout = void>
    using Matrix = nvcuda::wmma::fragment<Use, SLICE, SLICE, SLICE, half, Layout>;
    using Products = Matrix<nvcuda::wmma::accumulator>;
    using Cells = Matrix<nvcuda::wmma::matrix_a, nvcuda::wmma::row_major>;
    using Weights = Matrix<nvcuda::wmma::matrix_b, nvcuda::wmma::col_major>;

    const half *own_weights;
    int in_slices;
    SharedVector *scratch;
    Weights resident[RESIDENT_SLICES ? RESIDENT_SLICES : 1];

    __device__ Wmma(const unit_job &unit, const UnitPlace &place)
        : RingReader(unit, place), own_weights(reinterpret_cast<const half *>(unit.pointwise) +
                                               slice * SLICE * unit.in_slices * SLICE),
          in_slices(unit.in_slices), scratch(shared_vectors() + place.scratch * SLICE_ROW_VECTORS) {
#pragma unroll
        for (int in = 0; in != RESIDENT_SLICES; in++)
            load(resident[in], in);
    }

    __device__ __forceinline__ void load(Weights &weights, int in) const {
        nvcuda::wmma::load_matrix_sync(weights, own_weights + in * SLICE, in_slices * SLICE);
    }

    __device__ __forceinline__ void add_slice(Products (&products)[HALVES], int in,
                                              const Weights &weights) const {
        const half *row = reinterpret_cast<const half *>(input - lane() + in * SLICE_ROW_VECTORS);
#pragma unroll
        for (int side = 0; side < HALVES; side++) {
            Cells cells;
            nvcuda::wmma::load_matrix_sync(cells, row + side * SLICE * SLICE, SLICE);
            nvcuda::wmma::mma_sync(products[side], cells, weights, products[side]);
        }
    }

    __device__ __forceinline__ void add(Fragment &sum) {
        input = ring.next();
        Products products[HALVES];
#pragma unroll
        for (int side = 0; side < HALVES; side++)
            nvcuda::wmma::fill_fragment(products[side], __float2half(0));
#pragma unroll
        for (int in = 0; in != RESIDENT_SLICES; in++)
            add_slice(products, in, resident[in]);
        for (int in = 0; !RESIDENT_SLICES && in < in_slices; in++) {
            load(resident[0], in);
            add_slice(products, in, resident[0]);
        }
#pragma unroll
        for (int side = 0; side < HALVES; side++)
            nvcuda::wmma::store_matrix_sync(reinterpret_cast<half *>(scratch) +
                                                side * SLICE * SLICE,
                                            products[side], SLICE, nvcuda::wmma::mem_row_major);
        __syncwarp();
        add_to(sum, load_shared(scratch + lane()));
    }
};
#endif

struct WithoutFront {
    static __device__ __forceinline__ void load(const chain_job &job, const Strip &strip,
                                                int warp) {
        load_input(job, strip, warp);
    }
};

struct WmmaUnits : WithoutFront {
    static __device__ __forceinline__ void run(const chain_job &job, const unit_job &unit,
                                               const Strip &strip, const UnitPlace &place) {
#if __CUDA_ARCH__ >= 700
        if (unit.in_slices == 1)
            run_unit<Wmma<1>, false, ANY_DUTY>(job, unit, strip, place);
        else if (unit.in_slices == 4)
            run_unit<Wmma<4>, false, ANY_DUTY>(job, unit, strip, place);
        else
            run_unit<Wmma<0>, false, ANY_DUTY>(job, unit, strip, place);
#else
        __trap(); // the host never picks this method here
#endif
    }
};

struct PortableHalf2 : RingReader {
    const uint16_t *weights;
    int in_slices;

    __device__ PortableHalf2(const unit_job &unit, const UnitPlace &place)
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

struct PortableUnits : WithoutFront {
    static __device__ __forceinline__ void run(const chain_job &job, const unit_job &unit,
                                               const Strip &strip, const UnitPlace &place) {
        run_unit<PortableHalf2, false, ANY_DUTY>(job, unit, strip, place);
    }
};

} // namespace

void older_chain_launch(const chain_job *job, gpu_stream stream) {
    if (job->method == MATRIX_WMMA)
        launch<WmmaUnits>(job, stream);
    else
        launch<PortableUnits>(job, stream);
}
