// The 3x3 depthwise convolution for one slice of channels, a row at a time.
#pragma once

#include "stages/detect/cuda/fragment.cuh"

// A row of input adds to three rows of output, so only two partial sums are kept. With USES_MMA,
// tensor cores take the middle taps as diagonal matrices. For the side taps that is slower, since
// their cells would first have to change registers.
template <bool USES_MMA, bool RELU> struct Depthwise {
    enum {
        LEFT,
        MIDDLE,
        RIGHT
    };

    unsigned taps[TAPS][2];
    uint2 bias;
    Fragment above, level;

    __device__ Depthwise(const uint16_t *weights, int channels) : above{}, level{} {
        const int column = lane() / 4;
        const unsigned diagonal = column / 2 == lane() % 4 ? 0xffffU << column % 2 * 16 : 0;
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            const uint2 both = load_channels(weights + tap * channels);
            const bool is_matrix = USES_MMA && tap % 3 == MIDDLE;
            taps[tap][0] = is_matrix ? kept(both.x & diagonal) : both.x;
            taps[tap][1] = is_matrix ? kept(both.y & diagonal) : both.y;
        }
        bias = load_channels(weights + TAPS * channels);
    }

    // Adds one tap to one part of a row. `cells` begins to the left of the lane's own.
    __device__ __forceinline__ void add_tap(Fragment &sum, int part, const half2 *cells, int row,
                                            int column) const {
        const unsigned tap = taps[3 * row + column][part];
#if __CUDA_ARCH__ >= 750
        if (USES_MMA && column == MIDDLE) {
#pragma unroll
            for (int pair = 0; pair < LANE_PAIRS; pair++)
                multiply_add(sum, pair, part, cells + MIDDLE + 2 * pair, tap);
            return;
        }
#endif
#pragma unroll
        for (int cell = 0; cell < LANE_CELLS; cell++) {
            half2 &own = sum.at[cell][part];
            own = RELU && row == 2 && column == RIGHT
                      ? multiply_add_relu(cells[cell + column], as_half2(tap), own)
                      : __hfma2(cells[cell + column], as_half2(tap), own);
        }
    }

    // Returns the finished row above this one. The strip's outermost cells come out wrong.
    __device__ __forceinline__ Fragment take(const Fragment &row) {
        Fragment finished = above;
        above = level;
        level = spread(bias);
#pragma unroll
        for (int part = 0; part < 2; part++) {
            half2 cells[LANE_CELLS + 2];
#pragma unroll
            for (int cell = 0; cell < LANE_CELLS; cell++)
                cells[cell + 1] = row.at[cell][part];
            cells[0] = as_half2(__shfl_up_sync(ALL_LANES, as_bits(cells[LANE_CELLS]), 4));
            cells[LANE_CELLS + 1] = as_half2(__shfl_down_sync(ALL_LANES, as_bits(cells[1]), 4));
            // The middle taps go first, as they wait for no shuffle. After the bias they go last,
            // as an mma would need a copy of it.
            constexpr int ORDER[3] = {MIDDLE, LEFT, RIGHT};
#pragma unroll
            for (int turn = 0; turn < 3; turn++) {
                add_tap(finished, part, cells, 2, ORDER[turn]);
                add_tap(above, part, cells, 1, ORDER[turn]);
                add_tap(level, part, cells, 0, ORDER[2 - turn]);
            }
        }
        return finished;
    }
};
