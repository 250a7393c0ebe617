// One row of one slice of a strip, as a warp holds it.
#pragma once

#include "platform/gpu/warp.cuh"
#include "stages/detect/cuda/jobs.h"

#include <cuda_fp16.h>
#include <type_traits>

constexpr int LANE_CELLS = STRIP_CELLS / 8, LANE_PAIRS = LANE_CELLS / 2;
constexpr int SLICE_ROW_BYTES = STRIP_CELLS * SLICE_CELL_BYTES;

// In shared memory a lane's values lie as pairs of cells for mma. Otherwise they lie cell by cell,
// which makes a slice's row a plain matrix of cells by channels.
using SharedVector = std::conditional<METHOD_IS_MMA, uint4, uint2>::type;
constexpr int SLICE_ROW_VECTORS = SLICE_ROW_BYTES / sizeof(SharedVector);

// Lane 4g + t has the g-th run of LANE_CELLS, and channels 4t to 4t + 3 in two parts. That is the
// layout of mma's result and of its first operand, so a unit feeds the next with no shuffling.
template <int CELLS> struct LaneCells { half2 at[CELLS][2]; };
using Fragment = LaneCells<LANE_CELLS>;

__device__ __forceinline__ int lane() {
    return threadIdx.x % WARP;
}

__device__ __forceinline__ int lane_first_cell() {
    return lane() / 4 * LANE_CELLS;
}

__device__ __forceinline__ int lane_first_channel() {
    return lane() % 4 * 4;
}

// Keeps a value in a register. The compiler would otherwise work it out again in every step.
__device__ __forceinline__ int kept(int value) {
    return __shfl_sync(ALL_LANES, value, lane());
}

// The same, for a value that all lanes share, so that it stays in the warp's uniform registers.
// For Ampere, ptxas sees that only after a reduction; for later GPUs the shuffle is cheaper.
__device__ __forceinline__ int kept_by_all(int value) {
#if __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ < 900
    return __reduce_max_sync(ALL_LANES, value);
#else
    return __shfl_sync(ALL_LANES, value, 0);
#endif
}

__device__ __forceinline__ half2 as_half2(unsigned bits) {
    half2 value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

__device__ __forceinline__ unsigned as_bits(half2 value) {
    unsigned bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

template <int CELLS>
__device__ __forceinline__ uint4 pair_of(const LaneCells<CELLS> &row, int pair) {
    return make_uint4(as_bits(row.at[2 * pair][0]), as_bits(row.at[2 * pair + 1][0]),
                      as_bits(row.at[2 * pair][1]), as_bits(row.at[2 * pair + 1][1]));
}

template <int CELLS>
__device__ __forceinline__ void set_pair(LaneCells<CELLS> &row, int pair, uint4 bits) {
    row.at[2 * pair][0] = as_half2(bits.x);
    row.at[2 * pair + 1][0] = as_half2(bits.y);
    row.at[2 * pair][1] = as_half2(bits.z);
    row.at[2 * pair + 1][1] = as_half2(bits.w);
}

template <int CELLS> __device__ __forceinline__ LaneCells<CELLS> repeat_pair(uint4 bits) {
    LaneCells<CELLS> row;
#pragma unroll
    for (int pair = 0; pair < CELLS / 2; pair++)
        set_pair(row, pair, bits);
    return row;
}

// The same four channels in every cell.
template <int CELLS = LANE_CELLS>
__device__ __forceinline__ LaneCells<CELLS> spread(uint2 channels) {
    return repeat_pair<CELLS>(make_uint4(channels.x, channels.x, channels.y, channels.y));
}

// A value in two neighbouring registers. As a product's result, the compiler cannot part them.
__device__ __forceinline__ uint2 twice(unsigned bits) {
    uint2 both = make_uint2(bits, bits);
#if __CUDA_ARCH__ >= 750
    asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%2}, {%2}, {%0,%1};"
        : "+r"(both.x), "+r"(both.y)
        : "r"(0));
#endif
    return both;
}

// As spread, for the first term of an mma. The compiler would otherwise copy each value to two
// registers in every step.
template <int CELLS = LANE_CELLS>
__device__ __forceinline__ LaneCells<CELLS> spread_for_mma(uint2 channels) {
    const uint2 first = twice(channels.x), second = twice(channels.y);
    return repeat_pair<CELLS>(make_uint4(first.x, first.y, second.x, second.y));
}

// `own` is this lane's place in a slice's row.
__device__ __forceinline__ Fragment load_shared(const uint4 *own) {
    Fragment row;
#pragma unroll
    for (int pair = 0; pair < LANE_PAIRS; pair++)
        set_pair(row, pair, own[pair * WARP]);
    return row;
}

__device__ __forceinline__ void store_shared(uint4 *own, const Fragment &row) {
#pragma unroll
    for (int pair = 0; pair < LANE_PAIRS; pair++)
        own[pair * WARP] = pair_of(row, pair);
}

__device__ __forceinline__ Fragment load_shared(const uint2 *own) {
    Fragment row;
#pragma unroll
    for (int cell = 0; cell < LANE_CELLS; cell++) {
        const uint2 bits = own[cell * WARP];
        row.at[cell][0] = as_half2(bits.x);
        row.at[cell][1] = as_half2(bits.y);
    }
    return row;
}

__device__ __forceinline__ void store_shared(uint2 *own, const Fragment &row) {
#pragma unroll
    for (int cell = 0; cell < LANE_CELLS; cell++)
        own[cell * WARP] = make_uint2(as_bits(row.at[cell][0]), as_bits(row.at[cell][1]));
}

// The block's shared memory.
__device__ __forceinline__ SharedVector *shared_vectors() {
    extern __shared__ __align__(32) uint4 vectors[];
    return reinterpret_cast<SharedVector *>(vectors);
}

// A lane's place in a ring of rows, in which some are written while another is read.
struct Ring {
    int lane_address;
    int offset, row_bytes, bytes;

    __device__ Ring(int first_slice_row, int slices, int slice, int rows, int first)
        : lane_address(kept(__cvta_generic_to_shared(
              shared_vectors() + (first_slice_row + slice) * SLICE_ROW_VECTORS + lane()))),
          offset(first * slices * SLICE_ROW_BYTES), row_bytes(slices * SLICE_ROW_BYTES),
          bytes(rows * row_bytes) {}

    __device__ __forceinline__ SharedVector *next() {
        SharedVector *own =
            static_cast<SharedVector *>(__cvta_shared_to_generic(unsigned(lane_address + offset)));
        offset = offset + row_bytes == bytes ? 0 : offset + row_bytes;
        return own;
    }
};

__device__ __forceinline__ void add_to(Fragment &sum, const Fragment &other) {
#pragma unroll
    for (int index = 0; index < 2 * LANE_CELLS; index++)
        sum.at[index / 2][index % 2] =
            __hadd2(sum.at[index / 2][index % 2], other.at[index / 2][index % 2]);
}

__device__ __forceinline__ half2 larger(half2 first, half2 second) {
#if __CUDA_ARCH__ >= 800
    return __hmax2(first, second);
#else
    return __floats2half2_rn(fmaxf(__low2float(first), __low2float(second)),
                             fmaxf(__high2float(first), __high2float(second)));
#endif
}

__device__ __forceinline__ half2 multiply_add_relu(half2 first, half2 second, half2 sum) {
#if __CUDA_ARCH__ >= 800
    return __hfma2_relu(first, second, sum);
#else
    const half2 value = __hfma2(first, second, sum);
    return __hmul2(value, __hgt2(value, as_half2(0)));
#endif
}

// A ReLU with no branch: the floor is zero, or minus infinity.
__device__ __forceinline__ half2 relu_floor(bool relu) {
    return as_half2(kept_by_all(relu ? 0 : 0xfc00fc00));
}

template <int CELLS> __device__ __forceinline__ void raise_to(LaneCells<CELLS> &row, half2 floor) {
#pragma unroll
    for (int index = 0; index < 2 * CELLS; index++) {
        half2 &value = row.at[index / 2][index % 2];
#if __CUDA_ARCH__ >= 800
        value = __hmax2(value, floor);
#else
        value = __hmul2(value, __hgt2(value, floor));
#endif
    }
}

__device__ __forceinline__ uint2 load_channels(const uint16_t *address) {
    return __ldg(reinterpret_cast<const uint2 *>(address));
}

// The same, with `first_part` first.
__device__ __forceinline__ uint2 load_channels(const uint16_t *address, int first_part) {
    const uint2 parts = load_channels(address);
    return first_part ? make_uint2(parts.y, parts.x) : parts;
}

// In 16-byte vectors. A tensor of 8192 x 8192 pixels still fits an int.
__device__ __forceinline__ int row_vectors(const half_tensor &tensor) {
    return ((tensor.width + 1) >> 1) * 4;
}

// This lane's vector for the pair at the even cell x, which may lie outside the tensor.
__device__ __forceinline__ int vector_index(const half_tensor &tensor, int slice, int x, int y) {
    return (slice * tensor.height + y) * row_vectors(tensor) + (x >> 1) * 4 + lane() % 4;
}

__device__ __forceinline__ bool within(int value, int count) {
    return static_cast<unsigned>(value) < static_cast<unsigned>(count);
}

#if __CUDA_ARCH__ >= 750
// sum += cells x weights, for two cells a lane and one part of the channels.
template <int CELLS>
__device__ __forceinline__ void multiply_add(LaneCells<CELLS> &sum, int pair, int part, uint4 cells,
                                             uint2 weights) {
    unsigned first = as_bits(sum.at[2 * pair][part]), second = as_bits(sum.at[2 * pair + 1][part]);
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, "
        "{%0,%1};"
        : "+r"(first), "+r"(second)
        : "r"(cells.x), "r"(cells.y), "r"(cells.z), "r"(cells.w), "r"(weights.x), "r"(weights.y));
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%6}, {%0,%1};\n"
        "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%4,%5}, {%7}, {%0,%1};"
        : "+r"(first), "+r"(second)
        : "r"(cells.x), "r"(cells.y), "r"(cells.z), "r"(cells.w), "r"(weights.x), "r"(weights.y));
#endif
    sum.at[2 * pair][part] = as_half2(first);
    sum.at[2 * pair + 1][part] = as_half2(second);
}

// The same for a product of depth 8, whose two cells hold one part each.
template <int CELLS>
__device__ __forceinline__ void multiply_add(LaneCells<CELLS> &sum, int pair, int part,
                                             const half2 *cells, unsigned weights) {
    unsigned first = as_bits(sum.at[2 * pair][part]), second = as_bits(sum.at[2 * pair + 1][part]);
    asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%0,%1};"
        : "+r"(first), "+r"(second)
        : "r"(as_bits(cells[0])), "r"(as_bits(cells[1])), "r"(weights));
    sum.at[2 * pair][part] = as_half2(first);
    sum.at[2 * pair + 1][part] = as_half2(second);
}

// The output channel whose weights this lane gives to mma, so that results land as in Fragment.
__device__ __forceinline__ int lane_weight_channel(int part) {
    const int column = lane() / 4;
    return column / 2 * 4 + part * 2 + column % 2;
}
#endif

// What a block computes, and the beat that its warps keep. By step s the loaders have written row
// top - units + s. Each unit takes the row that was ready for it in the step before, and writes
// the one above it.
struct Strip {
    int left, top, rows;
    int steps;

    // Warps meet here from different code, which __syncthreads() does not allow.
    __device__ __forceinline__ void end_step() const {
#if __CUDA_ARCH__ >= 700
        asm volatile("barrier.sync 0;" ::: "memory");
#else
        asm volatile("bar.sync 0;" ::: "memory");
#endif
    }

    __device__ __forceinline__ void idle(int count) const {
#pragma unroll 1
        for (; count > 0; count--)
            end_step();
    }
};
