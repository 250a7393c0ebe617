// The warps that make a chain's input from pixels: the stem, one unit and its pool, all of one
// slice. That tensor is as large as any, and so never reaches memory.
#pragma once

#include "stages/detect/cuda/depthwise.cuh"
#include "stages/detect/cuda/pixel_ring.cuh"
#include "stages/detect/cuda/pointwise.cuh"

#if __CUDA_ARCH__ >= 750
// Warp w makes pair w of each lane, from four cells of stride 2. It computes their two neighbours
// too, where a unit would take them from other lanes, and so adds nothing to the strip's halo.
template <bool MMA_TAPS> struct Front {
    static constexpr int CELLS = 4, BEFORE = CELLS, AFTER = CELLS + 1;
    using Row = LaneCells<CELLS + 2>; // the lane's own, then BEFORE and AFTER

    int x;                        // of the first cell
    int pixel_address, pixel_row; // of the lane's pixels, for row 0
    unsigned selectors[2];        // that raise a word's former and latter two pixels
    uint2 stem[2];
    Row pointwise_bias;
    half2 stem_floor;
    SliceWeights pointwise;
    Depthwise<MMA_TAPS, true, CELLS> depthwise;

    __device__ Front(const chain_job &job, const Strip &strip, const PixelRing &pixels, int warp)
        : x(kept(2 * (strip.left + lane_first_cell() + 2 * warp))),
          pixel_address(kept(pixels.column(2 * x))),
          pixel_row(kept(min(lane() % 4, 2) - 1)), stem{stem_matrix(job, 0), stem_matrix(job, 1)},
          pointwise_bias(spread_for_mma<CELLS + 2>(
              load_channels(job.front.taps + (TAPS + 1) * SLICE + lane_first_channel()))),
          stem_floor(relu_floor(job.stem_relu)),
          depthwise(job.front.taps + lane_first_channel(), SLICE) {
        selectors[0] = kept(lane() % 4 < 3 ? 0x4140 : 0x4545);
        selectors[1] = kept(lane() % 4 < 3 ? 0x4342 : 0x4545);
        pointwise.load(job.front, 0, 0);
    }

    // As two halves whose sum it is.
    static __device__ __forceinline__ unsigned split(float value) {
        const half rough = __float2half(value);
        return as_bits(__halves2half2(rough, __float2half(value - __half2float(rough))));
    }

    // The stem is a product of depth 16, in which lanes 4g to 4g + 2 each bring a row of pixels,
    // raised by 1024. Lane 4g + 3 brings that offset alone, and its weights take it away again and
    // add the bias. They do so in each half of the depth, as a GPU may round between those.
    static __device__ __forceinline__ uint2 stem_matrix(const chain_job &job, int part) {
        const half *own = reinterpret_cast<const half *>(job.stem) + lane_weight_channel(part);
        const int row = min(lane() % 4, 2);
        float left = 0, others = 0;
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
            (tap % 3 ? others : left) += __half2float(__ldg(own + tap * SLICE));
        const float bias = __half2float(__ldg(own + TAPS * SLICE));
        const auto tap = [&](int column) { return __ldg(own + (3 * row + column) * SLICE); };
        const uint2 taps = make_uint2(as_bits(__halves2half2(__ushort_as_half(0), tap(0))),
                                      as_bits(__halves2half2(tap(1), tap(2))));
        return lane() % 4 < 3 ? taps : make_uint2(split(-left), split(bias / 1024 - others));
    }

    static __device__ constexpr int offset_of(int cell) {
        return cell == BEFORE ? -1 : cell == AFTER ? CELLS : cell;
    }

    __device__ __forceinline__ Row products_of(int y) const {
        const uint8_t *own = PixelRing::at(pixel_address, 2 * y + pixel_row);
        const uint2 middle = *reinterpret_cast<const uint2 *>(own);
        const unsigned words[] = {*reinterpret_cast<const unsigned *>(own - 4), middle.x, middle.y,
                                  *reinterpret_cast<const unsigned *>(own + 8)};
        // The two pixels from twice `offset` on.
        const auto two_pixels = [&](int offset) {
            unsigned raised;
            asm("prmt.b32 %0, %1, 0x64, %2;"
                : "=r"(raised)
                : "r"(words[(offset + 2) / 2]), "r"(selectors[(offset + 2) % 2]));
            return raised;
        };
        Row sum = {}, products = pointwise_bias;
#pragma unroll
        for (int pair = 0; pair <= CELLS / 2; pair++) {
            const int first = offset_of(2 * pair), second = offset_of(2 * pair + 1);
            const uint4 window = make_uint4(two_pixels(first - 1), two_pixels(second - 1),
                                            two_pixels(first), two_pixels(second));
            multiply_add(sum, pair, 0, window, stem[0]);
            multiply_add(sum, pair, 1, window, stem[1]);
        }
        raise_to(sum, stem_floor);
        pointwise.add(products, sum);
        return products;
    }

    // The tensor's sides fall between lanes, so only a neighbour can lie outside them and matter.
    __device__ __forceinline__ void zero_beside(const chain_job &job, Row &row) const {
        if (x == 0)
            row.at[BEFORE][0] = row.at[BEFORE][1] = as_half2(0);
        if (x + CELLS == 2 * job.width)
            row.at[AFTER][0] = row.at[AFTER][1] = as_half2(0);
    }

    // Returns the row above, pooled across.
    __device__ __forceinline__ LaneCells<2> take(const Row &row) {
#pragma unroll
        for (int index = 0; index < 2 * (CELLS + 2); index++)
            depthwise.held[index % 2][offset_of(index / 2) + 1] = row.at[index / 2][index % 2];
        const LaneCells<CELLS> finished = depthwise.finish();
        depthwise.advance();
        LaneCells<2> pooled;
#pragma unroll
        for (int index = 0; index < 4; index++)
            pooled.at[index / 2][index % 2] = larger(finished.at[index / 2 * 2][index % 2],
                                                     finished.at[index / 2 * 2 + 1][index % 2]);
        return pooled;
    }

    // The lane's pair of pooled row y, which is right if the call before was for the row before.
    __device__ __forceinline__ uint4 pool(const chain_job &job, int y, int plain_rows) {
        Row upper = products_of(2 * y + 1), lower = products_of(2 * y + 2);
        if (!within(y, plain_rows)) {
            zero_beside(job, upper);
            zero_beside(job, lower);
            if (!within(y, job.height - 1)) {
                upper = y < 0 ? Row{} : upper;
                lower = y < 0 ? lower : Row{};
            }
        }
        LaneCells<2> pooled = take(upper);
        const LaneCells<2> below = take(lower);
#pragma unroll
        for (int index = 0; index < 4; index++) {
            half2 &own = pooled.at[index / 2][index % 2];
            own = larger(own, below.at[index / 2][index % 2]);
        }
        return pair_of(pooled, 0);
    }
};

template <bool MMA_TAPS>
__device__ __forceinline__ void run_front(const chain_job &job, const Strip &strip, int warp) {
    constexpr int AHEAD = PixelRing::GROUPS_AHEAD;
    const int first = strip.top - job.unit_count,
              end = kept_by_all(strip.top + strip.rows + job.unit_count);
    const bool at_side = strip.left <= 0 || strip.left + STRIP_CELLS >= job.width;
    const int plain_rows = kept_by_all(at_side ? 0 : job.height - 1);
    const PixelRing pixels(job, strip, warp * WARP + lane());
    const bool fetches = kept_by_all(warp * WARP < PixelRing::GROUP_ROWS * PixelRing::ROW_PIECES);
#pragma unroll 1
    for (int group = first - 2; group < first + AHEAD - 1; group++)
        pixels.fetch(job.gray, group);
    Front<MMA_TAPS> front(job, strip, pixels, warp);
    Ring ring(0, 1, 0, ring_rows(0), first & 1 ? 0 : ring_rows(0) - 1);
    ring.lane_address = kept(ring.lane_address + warp * WARP * sizeof(uint4));
    pixels.wait<AHEAD - 1>();
    strip.end_step();
    // The row before the first only starts the depthwise sums.
#pragma unroll 1
    for (int y = first - 1; y < end; y++) {
        if (fetches) {
            pixels.fetch(job.gray, y + AHEAD);
            pixels.copy_out(job.gray_copy, strip, y);
        }
        *reinterpret_cast<uint4 *>(ring.next()) = front.pool(job, y, plain_rows);
        pixels.wait<AHEAD - 1>();
        strip.end_step();
    }
    pixels.wait<0>();
    strip.idle(strip.steps - (end - first));
}
#endif
