/* Reads a plane's words and bytes, in few instructions. */
#pragma once

#include "platform/gpu/warp.cuh"
#include "platform/image/tiles.h"

constexpr uint32_t EACH_BYTE = 0x01010101;

/* __byte_perm would spend an instruction on masking a selector that is not a constant. */
static __device__ __forceinline__ uint32_t pick_bytes(uint32_t low, uint32_t high,
                                                      uint32_t selector) {
    uint32_t picked;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(selector));
    return picked;
}

/* Reads down a column of words. Counting words in 32 bits saves the sums of wide addresses. */
template <typename Word> struct column_reader {
    const Word *words;
    int first, last, step;

    __device__ __forceinline__ column_reader(const plane &gray, int x)
        : words(reinterpret_cast<const Word *>(gray.data)), first(unsigned(x) / sizeof(Word)),
          step(int(gray.stride / sizeof(Word))) {
        last = first + (gray.height - 1) * step;
    }

    __device__ __forceinline__ Word inside(int y) const {
        return __ldg(words + (first + y * step));
    }

    __device__ __forceinline__ const Word *nearest_address(int y) const {
        return words + min(max(first + y * step, first), last);
    }

    __device__ __forceinline__ Word nearest(int y) const {
        return __ldg(nearest_address(y));
    }
};
