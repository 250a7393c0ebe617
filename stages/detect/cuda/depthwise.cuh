// The 3x3 depthwise convolution for one slice of channels, a row at a time.
#pragma once

#include "stages/detect/cuda/fragment.cuh"

// A row of input adds to three rows of output, so only two partial sums are kept. With MMA_TAPS,
// tensor cores take the middle taps as diagonal matrices. For the side taps that is slower, since
// their cells would first have to change registers.
template <bool MMA_TAPS, bool RELU, int CELLS = LANE_CELLS> struct Depthwise {
    using Row = LaneCells<CELLS>;
    enum {
        LEFT,
        MIDDLE,
        RIGHT
    };

    unsigned taps[TAPS][2];
    uint2 bias;
    Row above, level;
    half2 held[2][CELLS + 2]; // each part of the latest row, from the left of the lane's own cells

    static __device__ constexpr bool is_matrix(int column) {
        return MMA_TAPS && column == MIDDLE;
    }

    __device__ Depthwise(const uint16_t *weights, int channels, int first_part = 0)
        : above{}, level{}, held{} {
        const int column = lane() / 4;
        const unsigned diagonal = column / 2 == lane() % 4 ? 0xffffU << column % 2 * 16 : 0;
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            const uint2 both = load_channels(weights + tap * channels, first_part);
            taps[tap][0] = is_matrix(tap % 3) ? kept(both.x & diagonal) : both.x;
            taps[tap][1] = is_matrix(tap % 3) ? kept(both.y & diagonal) : both.y;
        }
        bias = load_channels(weights + TAPS * channels, first_part);
    }

    // Adds one tap of the held row to one part of a sum.
    __device__ __forceinline__ void add_tap(Row &sum, int part, int row, int column) const {
        const unsigned tap = taps[3 * row + column][part];
        const half2 *cells = held[part] + column;
#if __CUDA_ARCH__ >= 750
        if (is_matrix(column)) {
#pragma unroll
            for (int pair = 0; pair < CELLS / 2; pair++)
                multiply_add(sum, pair, part, cells + 2 * pair, tap);
            return;
        }
#endif
#pragma unroll
        for (int cell = 0; cell < CELLS; cell++) {
            half2 &own = sum.at[cell][part];
            own = RELU && row == 2 && column == RIGHT
                      ? multiply_add_relu(cells[cell], as_half2(tap), own)
                      : __hfma2(cells[cell], as_half2(tap), own);
        }
    }

    // Takes the next row. The strip's outermost cells get wrong neighbours.
    template <int PARTS> __device__ __forceinline__ void hold(const Row &row) {
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
            half2 *cells = held[part];
#pragma unroll
            for (int cell = 0; cell < CELLS; cell++)
                cells[cell + 1] = row.at[cell][part];
            cells[0] = as_half2(__shfl_up_sync(ALL_LANES, as_bits(cells[CELLS]), 4));
            cells[CELLS + 1] = as_half2(__shfl_down_sync(ALL_LANES, as_bits(cells[1]), 4));
        }
    }

    // The row above the held one. The middle taps go first, as they wait for no shuffle.
    __device__ __forceinline__ Row finish() const {
        Row finished = above;
#pragma unroll
        for (int part = 0; part < 2; part++) {
            add_tap(finished, part, 2, MIDDLE);
            add_tap(finished, part, 2, LEFT);
            add_tap(finished, part, 2, RIGHT);
        }
        return finished;
    }

    // Adds the held row to the two that are unfinished. After the bias the middle tap goes last, as
    // an mma would need a copy of it.
    __device__ __forceinline__ void advance() {
        constexpr int ORDER[3] = {MIDDLE, LEFT, RIGHT};
        above = level;
        level = spread<CELLS>(bias);
#pragma unroll
        for (int part = 0; part < 2; part++)
#pragma unroll
            for (int turn = 0; turn < 3; turn++) {
                add_tap(above, part, 1, ORDER[turn]);
                add_tap(level, part, 0, ORDER[2 - turn]);
            }
    }
};
