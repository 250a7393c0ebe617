/* What the kernels of every stage know of a warp. */
#pragma once

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;

/* Every lane gets the sum. */
template <typename Number> __device__ __forceinline__ Number warp_sum(Number value) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}
