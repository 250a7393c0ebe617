// The stem: a 3x3 convolution of stride 2 on the gray plane.
#pragma once

#include "stages/detect/cuda/fragment.cuh"

constexpr int WINDOW_WORDS = LANE_PAIRS + 1;
constexpr unsigned PIXEL_OFFSET = 0x64006400; // 1024, twice

// The pixels of a row that a lane's stem cells lie in, with zeros outside the plane.
struct PixelWindow {
    const plane &gray;
    int first;
    unsigned masks[WINDOW_WORDS];

    __device__ PixelWindow(const plane &gray, const Strip &strip)
        : gray(gray), first(2 * (strip.left + lane_first_cell()) - 4) {
#pragma unroll
        for (int word = 0; word < WINDOW_WORDS; word++) {
            const int x = first + 4 * word, inside = x < 0 ? 0 : clamp_int(gray.width - x, 0, 4);
            masks[word] = kept(inside == 4 ? ~0U : (1U << 8 * inside) - 1);
        }
    }

    // Pixels 2 * index and the next, each plus 1024: a byte under that exponent is such a half.
    __device__ __forceinline__ half2 two_pixels(const unsigned (&words)[WINDOW_WORDS],
                                                int index) const {
        return as_half2(
            __byte_perm(words[index / 2] & masks[index / 2], 0x64, index % 2 ? 0x4342 : 0x4140));
    }

    // The words still need their masks, which is left for later so that nothing waits here.
    __device__ __forceinline__ void fetch(int y, unsigned (&words)[WINDOW_WORDS]) const {
        const unsigned *row =
            reinterpret_cast<const unsigned *>(gray.data + (y * int(gray.stride) + first));
#pragma unroll
        for (int word = 0; word < WINDOW_WORDS; word++)
            words[word] = masks[word] && within(y, gray.height) ? __ldg(row + word) : 0;
    }
};

__device__ __forceinline__ const uint16_t *stem_tap(const chain_job &job, int tap, int slice) {
    return job.stem + (tap * job.units[0].in_slices + slice) * SLICE;
}

// A loader for any GPU and any width. Large pixel values mostly cancel, which FP16 would round
// badly. So the outer taps take each pixel less the middle one, which takes the sum of all taps.
struct StemLoader {
    static constexpr int SLICES = SLICES_PER_LOADER;
    const chain_job &job;
    PixelWindow window;
    unsigned words[5][WINDOW_WORDS];
    int first_slice, slices;
    uint2 taps[TAPS + 1];
    half2 floor;

    __device__ StemLoader(const chain_job &job, const Strip &strip, int first_slice)
        : job(job), window(job.gray, strip), first_slice(first_slice),
          slices(min(SLICES, job.units[0].in_slices - first_slice)),
          floor(relu_floor(job.stem_relu)) {
        load_taps(0);
    }

    __device__ __forceinline__ void load_taps(int slice) {
#pragma unroll
        for (int tap = 0; tap <= TAPS; tap++)
            taps[tap] = load_channels(
                stem_tap(job, tap == TAPS / 2 ? STEM_SUM_ROW : tap, first_slice + slice) +
                lane_first_channel());
    }

    __device__ __forceinline__ void fetch_two(int y) {
#pragma unroll
        for (int line = 0; line < 5; line++)
            window.fetch(2 * y - 1 + line, words[line]);
    }

    __device__ __forceinline__ void convolve(int row, int cell, half2 (&sums)[2]) const {
        const half2 middle = __low2half2(window.two_pixels(words[2 * row + 1], cell + 2));
        sums[0] = as_half2(taps[TAPS].x);
        sums[1] = as_half2(taps[TAPS].y);
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            const int x = 2 * cell + 3 + tap % 3;
            const half2 both = __hsub2(window.two_pixels(words[2 * row + tap / 3], x / 2), middle);
            const half2 pixel = tap == TAPS / 2 ? __hsub2(middle, as_half2(PIXEL_OFFSET))
                                : x % 2         ? __high2half2(both)
                                                : __low2half2(both);
            sums[0] = __hfma2(pixel, as_half2(taps[tap].x), sums[0]);
            sums[1] = __hfma2(pixel, as_half2(taps[tap].y), sums[1]);
        }
    }

    __device__ __forceinline__ void store(int row, SharedVector *own) {
#pragma unroll 1
        for (int slice = 0; slice < slices; slice++) {
            if (slices > 1)
                load_taps(slice);
            Fragment sum;
#pragma unroll
            for (int cell = 0; cell < LANE_CELLS; cell++)
                convolve(row, cell, sum.at[cell]);
            raise_to(sum, floor);
            store_shared(own + slice * SLICE_ROW_VECTORS, sum);
        }
    }
};
