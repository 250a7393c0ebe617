/* Binarize and gradient in one pass over the gray plane.
 *
 * A thread takes a run of 16 pixels down a few rows of cells, a warp 15 tiles side by side, and a
 * block their whole height. The first and last lanes only lend their pixels to their neighbours.
 * Sums of pixels are dot products, which run beside the integer unit instead of queueing for it. */
#include "stages/binarize/binarize.h"
#include "stages/binarize/otsu_cuda.h"

namespace {

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr int RUN = 16;
constexpr int RUN_WORDS = RUN / 4;
constexpr int RUN_PAIRS = RUN / 2;
constexpr int BLOCK_RUNS = WARP - 2;
constexpr int BLOCK_TILES = BLOCK_RUNS * RUN / TILE_SIDE;
constexpr int THREAD_CELLS = 2; /* down. More share the start of their column sums. */
constexpr int BLOC20 = CELLS_ACROSS / THREAD_CELLS;
constexpr int BLOCK_THREADS = BLOC20 * WARP;
constexpr int RESIDENT_WARPS = 20;
constexpr uint32_t EACH_BYTE = 0x01010101;

/* sum + the four unsigned bytes times their weights */
__device__ __forceinline__ uint32_t dot_bytes(uint32_t bytes, uint32_t weights, uint32_t sum) {
#if __CUDA_ARCH__ >= 610
    return __dp4a(bytes, weights, sum);
#else
#pragma unroll
    for (int shift = 0; shift < 32; shift += 8)
        sum += (bytes >> shift & 255) * (weights >> shift & 255);
    return sum;
#endif
}

/* sum - the chosen halves of a pair, each of which is below 32768 */
__device__ __forceinline__ int subtract_halves(int sum, uint32_t pair, bool low, bool high) {
#if __CUDA_ARCH__ >= 610
    return __dp2a_lo(int(pair), (low ? 0x00ff : 0) | (high ? 0xff00 : 0), sum);
#else
    return sum - (low ? pair & 0xffff : 0) - (high ? pair >> 16 : 0);
#endif
}

/* __byte_perm would spend an instruction on masking a selector that is not a constant. */
__device__ __forceinline__ uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
    uint32_t picked;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(selector));
    return picked;
}

struct run {
    uint32_t words[RUN_WORDS];
};

/* Where a thread's pixels are. The picture's edges become byte selectors, so that they cost the
 * loop over rows nothing. */
struct lane_view {
    int x, inside;         /* the run's start, and how many of its pixels are in the picture */
    const uint8_t *pixels; /* the nearest run in the picture, in row 0 */
    const uint8_t *edge;   /* the pixel that stands in for those outside, in row 0 */
    uint32_t weights[RUN_WORDS]; /* a byte of 1 for each pixel inside */
    uint32_t pair_selectors[RUN_PAIRS];
    uint32_t left_selector, right_selectors[RUN_WORDS];
};

__device__ __forceinline__ lane_view view_lane(const plane &gray) {
    lane_view view;
    view.x = (int(blockIdx.x) * BLOCK_RUNS + int(threadIdx.x) - 1) * RUN;
    view.inside = view.x < 0 ? 0 : clamp_int(gray.width - view.x, 0, RUN);
    const int nearest = clamp_int(view.x, 0, (gray.width - 1) / RUN * RUN);
    view.pixels = gray.data + nearest;
    view.edge = gray.data + (view.x < 0 ? 0 : min(nearest + RUN, gray.width) - 1);
    view.left_selector = view.x == 0 ? 0x6544 : 0x6543;
#pragma unroll
    for (int word = 0; word < RUN_WORDS; word++) {
        const int count = clamp_int(view.inside - 4 * word, 0, 4);
        view.weights[word] = __funnelshift_lc(EACH_BYTE, 0, 8 * count);
        const unsigned last = gray.width - 1 - view.x - 4 * word;
        view.right_selectors[word] = 0x4321 - (last < 4 ? 1 << 4 * last : 0);
    }
    /* Byte 4 is the edge pixel, and byte 5 is zero. */
#pragma unroll
    for (int pair = 0; pair < RUN_PAIRS; pair++) {
        const uint32_t both = pair % 2 ? 0x5352 : 0x5150, first = pair % 2 ? 0x5452 : 0x5450;
        view.pair_selectors[pair] = 2 * pair + 1 < view.inside ? both
                                    : 2 * pair < view.inside   ? first
                                                               : 0x5454;
    }
    return view;
}

/* One instruction, where the compiler would split the pointer up again and take three. */
__device__ __forceinline__ const uint8_t *in_row(const plane &gray, const uint8_t *in_first,
                                                 int y) {
    const uint8_t *address;
    asm("mad.wide.u32 %0, %1, %2, %3;"
        : "=l"(address)
        : "r"(clamp_int(y, 0, gray.height - 1)), "r"(uint32_t(gray.stride)), "l"(in_first));
    return address;
}

__device__ __forceinline__ run load_run(const plane &gray, const lane_view &view, int y) {
    const uint4 loaded = __ldg(reinterpret_cast<const uint4 *>(in_row(gray, view.pixels, y)));
    return {{loaded.x, loaded.y, loaded.z, loaded.w}};
}

/* Adds a row to the sums of the run's columns, two to a word, or takes it away. */
__device__ __forceinline__ void add_row(const plane &gray, const lane_view &view, int y, int sign,
                                        uint32_t (&columns)[RUN_PAIRS]) {
    const run row = load_run(gray, view, y);
    const uint32_t edge = __ldg(in_row(gray, view.edge, y));
#pragma unroll
    for (int pair = 0; pair < RUN_PAIRS; pair++)
        columns[pair] += sign * pick_bytes(row.words[pair / 2], edge, view.pair_selectors[pair]);
}

/* Shifts in a 1 if the pixel, times its weight, stays below the limit. */
__device__ __forceinline__ uint32_t push_black(uint32_t bits, const run &row, int pixel,
                                               uint32_t weight, int minus_limit) {
    return __funnelshift_l(dot_bytes(row.words[pixel / 4], weight << 8 * (pixel % 4), minus_limit),
                           bits, 1);
}

/* The windows of a pair of pixels share seven pairs of columns, and each has one column more. */
__device__ __forceinline__ uint32_t adaptive_bits(const run &row,
                                                  const uint32_t (&columns)[RUN_PAIRS]) {
    constexpr int REACH = RUN_PAIRS / 2;
    uint32_t pairs[RUN_PAIRS + 2 * REACH];
#pragma unroll
    for (int pair = 0; pair < REACH; pair++) {
        pairs[pair] = __shfl_up_sync(ALL_LANES, columns[REACH + pair], 1);
        pairs[REACH + pair] = columns[pair];
        pairs[2 * REACH + pair] = columns[REACH + pair];
        pairs[3 * REACH + pair] = __shfl_down_sync(ALL_LANES, columns[pair], 1);
    }
    uint32_t shared = 0, bits = 0;
#pragma unroll
    for (int pair = RUN_PAIRS; pair < RUN_PAIRS + 2 * REACH - 1; pair++)
        shared += pairs[pair];
#pragma unroll
    for (int pair = RUN_PAIRS - 1; pair >= 0; pair--) {
        const int rest = subtract_halves(ADAPTIVE_AREA * ADAPTIVE_MARGIN, shared, true, true);
        bits = push_black(bits, row, 2 * pair + 1, ADAPTIVE_AREA,
                          subtract_halves(rest, pairs[pair + 2 * REACH], true, false));
        bits = push_black(bits, row, 2 * pair, ADAPTIVE_AREA,
                          subtract_halves(rest, pairs[pair], false, true));
        shared += pairs[pair] - pairs[pair + 2 * REACH - 1];
    }
    return bits;
}

__device__ __forceinline__ uint32_t fixed_bits(const run &row, int threshold) {
    uint32_t bits = 0;
#pragma unroll
    for (int pixel = RUN - 1; pixel >= 0; pixel--)
        bits = push_black(bits, row, pixel, 1, -threshold);
    return bits;
}

/* |gx| and |gy| of each pixel. */
struct run_slopes {
    run across, down;
};

__device__ __forceinline__ run_slopes slopes_of(const lane_view &view, const run &above,
                                                const run &row, const run &below) {
    const uint32_t before = __shfl_up_sync(ALL_LANES, row.words[RUN_WORDS - 1], 1);
    const uint32_t after = __shfl_down_sync(ALL_LANES, row.words[0], 1);
    run_slopes slopes;
#pragma unroll
    for (int word = 0; word < RUN_WORDS; word++) {
        const uint32_t left = word ? pick_bytes(row.words[word - 1], row.words[word], 0x6543)
                                   : pick_bytes(before, row.words[0], view.left_selector);
        const uint32_t right =
            pick_bytes(row.words[word], word + 1 < RUN_WORDS ? row.words[word + 1] : after,
                       view.right_selectors[word]);
        slopes.across.words[word] = __vabsdiffu4(left, right);
        slopes.down.words[word] = __vabsdiffu4(above.words[word], below.words[word]);
    }
    return slopes;
}

/* A saturating sum of bytes takes seven instructions. But with gap = |a + b - 255|, which takes
 * two, min(a + b, 255) is (a + b + 255 - gap) / 2, and a dot product can sum each term. */
struct cell_sums {
    uint32_t gray[2] = {}, slopes[2] = {}, gaps[2] = {};
    uint32_t flat_x128 = 0;

    __device__ __forceinline__ void add(const lane_view &view, const run &row,
                                        const run_slopes &of_row) {
#pragma unroll
        for (int word = 0; word < RUN_WORDS; word++) {
            const int cell = word / 2;
            const uint32_t weights = view.weights[word];
            const uint32_t a = of_row.across.words[word], b = of_row.down.words[word];
            const uint32_t gap = __vabsdiffu4(a, ~b);
            gray[cell] = dot_bytes(row.words[word], weights, gray[cell]);
            slopes[cell] = dot_bytes(a, weights, dot_bytes(b, weights, slopes[cell]));
            gaps[cell] = dot_bytes(gap, weights, gaps[cell]);
            /* A pixel is no edge if its gap is at least 255 - EDGE_MAGNITUDE, and `a` is small. */
            const uint32_t carried = (gap & 127 * EACH_BYTE) + (EDGE_MAGNITUDE + 1) * EACH_BYTE;
            flat_x128 = dot_bytes(carried & gap & ~a & 128 * EACH_BYTE, weights, flat_x128);
        }
    }

    __device__ __forceinline__ uint32_t gradient(int cell, int pixels) const {
        return (slopes[cell] + 255 * pixels - gaps[cell]) / 2;
    }
};

/* Planes are for dumps, which are rare and may have any alignment. */
__device__ __forceinline__ void draw_run(const plane &binary, const plane &magnitude,
                                         const lane_view &view, int y, uint32_t bits,
                                         const run_slopes &slopes) {
#pragma unroll
    for (int pixel = 0; pixel < RUN; pixel++) {
        if (pixel < view.inside && binary.data)
            plane_row(binary, y)[view.x + pixel] = bits >> pixel & 1 ? 0 : 255;
        if (pixel < view.inside && magnitude.data)
            plane_row(magnitude, y)[view.x + pixel] =
                uint8_t(__vaddus4(slopes.across.words[pixel / 4], slopes.down.words[pixel / 4]) >>
                        8 * (pixel % 4));
    }
}

/* A block's results, gathered so that they leave in whole sectors. The two lanes that own no run
 * write to a spare tile, which saves a branch. */
struct __align__(16) block_measures {
    uint32_t cell_gradient[BLOCK_TILES + 1][CELLS_ACROSS][2];
    uint32_t cell_gray[BLOCK_TILES + 1][CELLS_ACROSS][2];
    uint32_t edges[BLOCK_TILES + 1][CELLS_ACROSS][2];
    /* One more row spreads the tiles over the banks. */
    uint32_t black[BLOCK_TILES + 1][TILE_SIDE + 1];
};

__device__ __forceinline__ void store_measures(const tile_measures &tiles,
                                               const block_measures &measures) {
    const int thread = threadIdx.y * WARP + threadIdx.x;
    const int count = min(BLOCK_TILES, tiles.columns - int(blockIdx.x) * BLOCK_TILES);
    const int first = blockIdx.y * tiles.columns + blockIdx.x * BLOCK_TILES;
#pragma unroll
    for (int turn = 0; turn < (BLOCK_TILES + BLOC20 - 1) / BLOC20; turn++) {
        const int tile = turn * BLOC20 + threadIdx.y;
        if (tile < count)
            tiles.black[(first + tile) * TILE_SIDE + threadIdx.x] =
                measures.black[tile][threadIdx.x];
    }

    constexpr int TILE_VECTORS = TILE_CELLS * sizeof(uint16_t) / sizeof(uint4);
    if (thread < count * TILE_VECTORS) {
        const int vector = first * TILE_VECTORS + thread;
        const uint4 gradient = reinterpret_cast<const uint4 *>(measures.cell_gradient)[thread];
        reinterpret_cast<uint4 *>(tiles.cell_gradient)[vector] = gradient;
        reinterpret_cast<uint4 *>(tiles.cell_texture)[vector] = gradient;
        reinterpret_cast<uint4 *>(tiles.cell_gray)[vector] =
            reinterpret_cast<const uint4 *>(measures.cell_gray)[thread];
    }
    if (thread < count) {
        uint32_t edges = 0;
#pragma unroll
        for (int row = 0; row < CELLS_ACROSS; row++)
            edges += measures.edges[thread][row][0] + measures.edges[thread][row][1];
        tiles.edges[first + thread] = uint16_t(edges);
    }
}

/* Only with CAREFUL can it draw, or meet the picture's last row. */
template <bool ADAPTIVE, bool CAREFUL>
__device__ __forceinline__ void measure(const binarize_job &job, const plane &magnitude,
                                        block_measures &measures) {
    const plane &gray = job.gray;
    const lane_view view = view_lane(gray);
    const int tile = (threadIdx.x - 1) % WARP / 2, half = (threadIdx.x - 1) % 2;
    const int top = blockIdx.y * TILE_SIDE + threadIdx.y * THREAD_CELLS * CELL_SIDE;
    const int threshold = !ADAPTIVE && job.method == BINARIZE_OTSU
                              ? job.tiles.otsu->threshold
                              : clamp_int(job.threshold, 0, 255);

    uint32_t columns[RUN_PAIRS] = {};
    if (ADAPTIVE) {
#pragma unroll
        for (int dy = -ADAPTIVE_RADIUS - 1; dy < ADAPTIVE_RADIUS; dy++)
            add_row(gray, view, top + dy, 1, columns);
    }

    run above = load_run(gray, view, top - 1), row = load_run(gray, view, top);
#pragma unroll 1
    for (int cell = 0; cell < THREAD_CELLS; cell++) {
        const int first = top + cell * CELL_SIDE, cell_row = threadIdx.y * THREAD_CELLS + cell;
        const int rows = CAREFUL ? clamp_int(gray.height - first, 0, CELL_SIDE) : CELL_SIDE;
        cell_sums sums;
#pragma unroll(CAREFUL ? 1 : CELL_SIDE)
        for (int dy = 0; dy < CELL_SIDE; dy++) {
            const int y = first + dy;
            const run below = load_run(gray, view, y + 1);
            if (ADAPTIVE) {
                add_row(gray, view, y + ADAPTIVE_RADIUS, 1, columns);
                add_row(gray, view, y - ADAPTIVE_RADIUS - 1, -1, columns);
            }
            uint32_t bits = ADAPTIVE ? adaptive_bits(row, columns) : fixed_bits(row, threshold);
            const run_slopes slopes = slopes_of(view, above, row, below);
            bits &= dy < rows ? (1 << view.inside) - 1 : 0;
            if (dy < rows)
                sums.add(view, row, slopes);
            if (CAREFUL && tile < BLOCK_TILES && (job.binary.data || magnitude.data) && dy < rows)
                draw_run(job.binary, magnitude, view, y, bits, slopes);
            reinterpret_cast<uint16_t *>(&measures.black[tile][cell_row * CELL_SIDE + dy])[half] =
                uint16_t(bits);
            above = row;
            row = below;
        }
        const int left = min(view.inside, CELL_SIDE) * rows, all = view.inside * rows;
        measures.cell_gradient[tile][cell_row][half] =
            sums.gradient(0, left) | sums.gradient(1, all - left) << 16;
        measures.cell_gray[tile][cell_row][half] = sums.gray[0] | sums.gray[1] << 16;
        measures.edges[tile][cell_row][half] = all - sums.flat_x128 / 128;
    }
}

template <bool ADAPTIVE>
__global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_WARPS / BLOC20)
    binarize_gradient(const binarize_job job, const plane magnitude) {
    __shared__ block_measures measures;
    if (job.binary.data || magnitude.data || int(blockIdx.y + 1) * TILE_SIDE > job.gray.height)
        measure<ADAPTIVE, true>(job, magnitude, measures);
    else
        measure<ADAPTIVE, false>(job, magnitude, measures);
    __syncthreads();
    store_measures(job.tiles, measures);
}

} // namespace

void binarize_gradient_launch(const binarize_job *job, plane magnitude, gpu_stream stream) {
    if (job->method == BINARIZE_OTSU)
        otsu_launch(job->gray, job->tiles.otsu, stream);
    const auto kernel =
        job->method == BINARIZE_ADAPTIVE ? binarize_gradient<true> : binarize_gradient<false>;
    const dim3 grid(divide_up(job->tiles.columns, BLOCK_TILES), job->tiles.rows);
    kernel<<<grid, dim3(WARP, BLOC20), 0, stream>>>(*job, magnitude);
}
