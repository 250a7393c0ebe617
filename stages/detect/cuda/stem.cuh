// The stem: a 3x3 convolution of stride 2 on the gray plane.
#pragma once

#include "stages/detect/cuda/fragment.cuh"

constexpr int WINDOW_WORDS = LANE_PAIRS + 1;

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

#if __CUDA_ARCH__ >= 750
// One slice as a product of depth 16: lanes 4g, 4g + 1 and 4g + 2 each bring one row of pixels.
struct MmaStem {
    PixelWindow window;
    int pixel_row;
    unsigned words[WINDOW_WORDS];
    uint2 weights[2];
    Fragment bias;
    half2 floor;

    __device__ MmaStem(const chain_job &job, const Strip &strip, int first_row)
        : window(job.gray, strip), pixel_row(2 * first_row - 1 + min(lane() % 4, 2)),
          bias(spread_for_mma(load_channels(stem_tap(job, TAPS, 0) + lane_first_channel()))),
          floor(relu_floor(job.stem_relu)) {
        window.fetch(pixel_row, words);
#pragma unroll
        for (int part = 0; part < 2; part++) {
            unsigned taps[3] = {};
#pragma unroll
            for (int column = 0; column < 3; column++)
                if (lane() % 4 < 3)
                    taps[column] = __ldg(stem_tap(job, lane() % 4 * 3 + column, 0) +
                                         lane_weight_channel(part));
            weights[part] = make_uint2(taps[0] << 16, taps[1] | taps[2] << 16);
        }
    }

    // Pixels 2 * index and the next. A byte under the exponent of 1024 is a half of 1024 more.
    __device__ __forceinline__ unsigned two_pixels(int index) const {
        const unsigned word = words[index / 2] & window.masks[index / 2];
        return as_bits(__hsub2(as_half2(__byte_perm(word, 0x64, index % 2 ? 0x4342 : 0x4140)),
                               as_half2(0x64006400)));
    }

    __device__ __forceinline__ Fragment next_row() {
        Fragment sum = bias;
#pragma unroll
        for (int pair = 0; pair < LANE_PAIRS; pair++) {
            const unsigned middle = two_pixels(2 * pair + 2);
            const uint4 pixels =
                make_uint4(two_pixels(2 * pair + 1), middle, middle, two_pixels(2 * pair + 3));
            multiply_add(sum, pair, 0, pixels, weights[0]);
            multiply_add(sum, pair, 1, pixels, weights[1]);
        }
        window.fetch(pixel_row += 2, words);
        raise_to(sum, floor);
        return sum;
    }
};
#endif

// A loader for any GPU and any width. It sums in FP32, as the large pixel values mostly cancel.
struct StemLoader {
    const chain_job &job;
    PixelWindow window;
    unsigned words[5][WINDOW_WORDS];
    int first_slice, slices;

    __device__ StemLoader(const chain_job &job, const Strip &strip, int first_slice)
        : job(job), window(job.gray, strip), first_slice(first_slice),
          slices(min(SLICES_PER_LOADER, job.units[0].in_slices - first_slice)) {}

    __device__ __forceinline__ void fetch_two(int y) {
#pragma unroll
        for (int line = 0; line < 5; line++)
            window.fetch(2 * y - 1 + line, words[line]);
    }

    __device__ __forceinline__ float2 weights(int tap, int slice, int part) const {
        return __half22float2(__ldg(
            reinterpret_cast<const half2 *>(stem_tap(job, tap, slice) + lane_first_channel()) +
            part));
    }

    __device__ __forceinline__ half2 convolve(int row, int slice, int cell, int part) const {
        float2 sum = weights(TAPS, slice, part);
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            const int x = 2 * cell + 3 + tap % 3;
            const float pixel =
                (words[2 * row + tap / 3][x / 4] & window.masks[x / 4]) >> x % 4 * 8 & 0xff;
            const float2 factors = weights(tap, slice, part);
            sum = make_float2(fmaf(pixel, factors.x, sum.x), fmaf(pixel, factors.y, sum.y));
        }
        return __float22half2_rn(sum);
    }

    __device__ __forceinline__ void store(int row, uint4 *own) const {
#pragma unroll 1
        for (int slice = 0; slice < slices; slice++) {
            Fragment sum;
#pragma unroll
            for (int index = 0; index < 2 * LANE_CELLS; index++)
                sum.at[index % LANE_CELLS][index / LANE_CELLS] =
                    convolve(row, first_slice + slice, index % LANE_CELLS, index / LANE_CELLS);
            raise_to(sum, relu_floor(job.stem_relu));
            store_shared(own + slice * SLICE_ROW_VECTORS, sum);
        }
    }
};
