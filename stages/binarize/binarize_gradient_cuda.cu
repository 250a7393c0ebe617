/* Binarize and gradient in one pass over the gray plane.
 *
 * A thread takes a run of 16 pixels down a few rows of cells, a warp 15 tiles side by side, and a
 * block their whole height. The first and last lanes only lend their pixels to their neighbours.
 * Sums of pixels are dot products, which run beside the integer unit instead of queueing for it.
 * Where tensor cores can take the adaptive threshold, the grid's first blocks do that instead. */
#include "stages/binarize/adaptive_mma.cuh"
#include "stages/binarize/binarize.h"
#include "stages/binarize/otsu_cuda.h"

namespace {

constexpr int RUN = 16;
constexpr int RUN_WORDS = RUN / 4;
constexpr int RUN_PAIRS = RUN / 2;
constexpr int BLOCK_RUNS = WARP - 2;
constexpr int BLOCK_TILES = BLOCK_RUNS * RUN / TILE_SIDE;

/* What finds the black pixels. */
enum black_method {
    BY_THRESHOLD,
    BY_COLUMN_SUMS,
    BY_MMA
};

#if __CUDA_ARCH__ >= 900
constexpr int MOST_WARPS = 20;
#else
constexpr int MOST_WARPS = 16; /* more would spill on Orin */
#endif

/* The cells that a thread goes down. More share the start of their column sums. */
template <black_method METHOD> constexpr int THREAD_CELLS = METHOD == BY_COLUMN_SUMS ? 2 : 1;
template <black_method METHOD> constexpr int BLOCK_WARPS = CELLS_ACROSS / THREAD_CELLS<METHOD>;
template <black_method METHOD>
constexpr int RESIDENT_WARPS = METHOD == BY_COLUMN_SUMS ? 20 : MOST_WARPS;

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

struct run {
    uint32_t words[RUN_WORDS];
};

/* Where a thread's pixels are. The picture's edges become byte selectors, so that they cost the
 * loop over rows nothing. */
struct lane_view {
    int x, inside; /* the run's start, and how many of its pixels are in the picture */
    column_reader<uint4> pixels; /* the nearest run in the picture */
    int edge;                    /* that run's pixel which stands in for those outside */
    uint32_t weights[RUN_WORDS]; /* a byte of 1 for each pixel that counts */
    uint32_t pair_selectors[RUN_PAIRS];
    uint32_t left_selector, right_selectors[RUN_WORDS];
    /* Hidden from the compiler, so that inverting bits is a product, and spares the integer unit.
     */
    uint32_t minus_one;
};

/* Unless RAGGED, a run is inside or outside as a whole. The caller drops the sums of one outside.
 */
template <bool RAGGED> __device__ __forceinline__ lane_view view_lane(const plane &gray) {
    const int x = (int(blockIdx.x) * BLOCK_RUNS + int(threadIdx.x) - 1) * RUN;
    const int inside = x < 0 || x >= gray.width ? 0 : RAGGED ? min(gray.width - x, RUN) : RUN;
    const int nearest = clamp_int(x, 0, (gray.width - 1) & -RUN);
    lane_view view = {x, inside, {gray, nearest}, x < 0 ? 0 : min(RUN, gray.width - nearest) - 1};
    view.minus_one = -gray.height >> 31;
    view.left_selector = view.x == 0 ? 0x6544 : 0x6543;
#pragma unroll
    for (int word = 0; word < RUN_WORDS; word++) {
        const int count = clamp_int(view.inside - 4 * word, 0, 4);
        view.weights[word] = RAGGED ? __funnelshift_lc(EACH_BYTE, 0, 8 * count) : EACH_BYTE;
        const unsigned last = gray.width - 1 - view.x - 4 * word;
        const bool ends_row = RAGGED ? last < 4 : word == RUN_WORDS - 1 && last == 3;
        view.right_selectors[word] = 0x4321 - (ends_row ? 1 << 4 * last : 0);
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

__device__ __forceinline__ run run_of(uint4 loaded) {
    return {{loaded.x, loaded.y, loaded.z, loaded.w}};
}

/* Adds a row to the sums of the run's columns, two to a word, or takes it away. */
__device__ __forceinline__ void add_row(const lane_view &view, int y, int sign,
                                        uint32_t (&columns)[RUN_PAIRS]) {
    const uint4 *address = view.pixels.nearest_address(y);
    const run row = run_of(__ldg(address));
    const uint32_t edge = __ldg(reinterpret_cast<const uint8_t *>(address) + view.edge);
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
            const uint32_t gap = __vabsdiffu4(a, b * view.minus_one + view.minus_one);
            gray[cell] = dot_bytes(row.words[word], weights, gray[cell]);
            slopes[cell] = dot_bytes(a, weights, dot_bytes(b, weights, slopes[cell]));
            gaps[cell] = dot_bytes(gap, weights, gaps[cell]);
            /* A pixel is no edge if its gap is at least 255 - EDGE_MAGNITUDE, and `a` is small. */
            const uint32_t lowered = __vabsdiffu4(gap, (127 - EDGE_MAGNITUDE) * EACH_BYTE);
            flat_x128 = dot_bytes(lowered & ~a & 128 * EACH_BYTE, weights, flat_x128);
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

template <black_method METHOD>
__device__ __forceinline__ void store_measures(const tile_measures &tiles, int tile_row,
                                               const block_measures &measures) {
    constexpr int WARPS = BLOCK_WARPS<METHOD>;
    const int thread = threadIdx.y * WARP + threadIdx.x;
    const int count = min(BLOCK_TILES, tiles.columns - int(blockIdx.x) * BLOCK_TILES);
    const int first = tile_row * tiles.columns + blockIdx.x * BLOCK_TILES;
#pragma unroll
    for (int turn = 0; turn < (BLOCK_TILES + WARPS - 1) / WARPS; turn++) {
        const int tile = turn * WARPS + threadIdx.y;
        if (METHOD != BY_MMA && tile < count)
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

template <black_method METHOD>
__device__ __forceinline__ bool draws(const binarize_job &job, const plane &magnitude) {
    return METHOD != BY_MMA && (job.binary.data || magnitude.data);
}

/* Only with CAREFUL can it draw, or meet a cell or a run that the picture's edge cuts. */
template <black_method METHOD, bool CAREFUL>
__device__ __forceinline__ void measure(const binarize_job &job, const plane &magnitude, int top,
                                        block_measures &measures) {
    constexpr bool SUMS_COLUMNS = METHOD == BY_COLUMN_SUMS;
    const plane &gray = job.gray;
    const lane_view view = view_lane<CAREFUL>(gray);
    const int tile = (threadIdx.x - 1) % WARP / 2, half = (threadIdx.x - 1) % 2;
    const int threshold = METHOD == BY_THRESHOLD && job.method == BINARIZE_OTSU
                              ? job.tiles.otsu->threshold
                              : clamp_int(job.threshold, 0, 255);

    uint32_t columns[RUN_PAIRS] = {};
    if (SUMS_COLUMNS) {
#pragma unroll
        for (int dy = -ADAPTIVE_RADIUS - 1; dy < ADAPTIVE_RADIUS; dy++)
            add_row(view, top + dy, 1, columns);
    }

    run above = run_of(view.pixels.nearest(top - 1)), row = run_of(view.pixels.nearest(top));
#pragma unroll 1
    for (int cell = 0; cell < THREAD_CELLS<METHOD>; cell++) {
        const int first = top + cell * CELL_SIDE,
                  cell_row = threadIdx.y * THREAD_CELLS<METHOD> + cell;
        const int rows = CAREFUL ? clamp_int(gray.height - first, 0, CELL_SIDE) : CELL_SIDE;
        cell_sums sums;
#pragma unroll(CAREFUL ? 1 : CELL_SIDE)
        for (int dy = 0; dy < CELL_SIDE; dy++) {
            const int y = first + dy;
            const run below = run_of(CAREFUL || dy == CELL_SIDE - 1 ? view.pixels.nearest(y + 1)
                                                                    : view.pixels.inside(y + 1));
            if (SUMS_COLUMNS) {
                add_row(view, y + ADAPTIVE_RADIUS, 1, columns);
                add_row(view, y - ADAPTIVE_RADIUS - 1, -1, columns);
            }
            uint32_t bits = SUMS_COLUMNS ? adaptive_bits(row, columns) : fixed_bits(row, threshold);
            const run_slopes slopes = slopes_of(view, above, row, below);
            bits &= dy < rows ? (1 << view.inside) - 1 : 0;
            if (dy < rows)
                sums.add(view, row, slopes);
            if (CAREFUL && tile < BLOCK_TILES && draws<METHOD>(job, magnitude) && dy < rows)
                draw_run(job.binary, magnitude, view, y, bits, slopes);
            if (METHOD != BY_MMA)
                reinterpret_cast<uint16_t *>(
                    &measures.black[tile][cell_row * CELL_SIDE + dy])[half] = uint16_t(bits);
            above = row;
            row = below;
        }
        if (!view.inside)
            sums = cell_sums();
        const int left = min(view.inside, CELL_SIDE) * rows, all = view.inside * rows;
        measures.cell_gradient[tile][cell_row][half] =
            sums.gradient(0, left) | sums.gradient(1, all - left) << 16;
        measures.cell_gray[tile][cell_row][half] = sums.gray[0] | sums.gray[1] << 16;
        measures.edges[tile][cell_row][half] = all - sums.flat_x128 / 128;
    }
}

/* The shuffle tells the compiler that all lanes take the same branches. */
__device__ __forceinline__ unsigned this_warp() {
    return __shfl_sync(ALL_LANES, threadIdx.y, 0);
}

template <black_method METHOD>
__global__ void __launch_bounds__(BLOCK_WARPS<METHOD> *WARP,
                                  RESIDENT_WARPS<METHOD> / BLOCK_WARPS<METHOD>)
    binarize_gradient(const binarize_job job, const plane magnitude, const int strip_block_rows) {
    __shared__ block_measures measures;
    constexpr int THREAD_ROWS = THREAD_CELLS<METHOD> * CELL_SIDE;
    const int tile_row = blockIdx.y - strip_block_rows, block_row = blockIdx.y;
    if (METHOD == BY_MMA && HAS_MMA && tile_row < 0) {
        binarize_strip(job.gray, job.tiles,
                       (block_row * gridDim.x + blockIdx.x) * BLOCK_WARPS<METHOD> + this_warp());
        return;
    }
    const int top = tile_row * TILE_SIDE + this_warp() * THREAD_ROWS;
    const bool cuts_run =
        job.gray.width % RUN && int(blockIdx.x + 1) * BLOCK_RUNS * RUN + RUN > job.gray.width;
    if (draws<METHOD>(job, magnitude) || cuts_run || top + THREAD_ROWS > job.gray.height)
        measure<METHOD, true>(job, magnitude, top, measures);
    else
        measure<METHOD, false>(job, magnitude, top, measures);
    __syncthreads();
    store_measures<METHOD>(job.tiles, tile_row, measures);
}

template <black_method METHOD>
void launch(const binarize_job &job, const plane &magnitude, gpu_stream stream) {
    const int across = divide_up(job.tiles.columns, BLOCK_TILES);
    const int strips =
        divide_up(job.tiles.columns, STRIP_TILES) * divide_up(job.tiles.rows, STRIP_ROWS);
    const int strip_block_rows =
        METHOD == BY_MMA ? divide_up(strips, across * BLOCK_WARPS<METHOD>) : 0;
    const dim3 grid(across, strip_block_rows + job.tiles.rows), block(WARP, BLOCK_WARPS<METHOD>);
    binarize_gradient<METHOD><<<grid, block, 0, stream>>>(job, magnitude, strip_block_rows);
}

/* A new GPU may be running code that was compiled for an older one. */
bool has_mma() {
    cudaFuncAttributes compiled;
    return cudaFuncGetAttributes(&compiled, binarize_gradient<BY_MMA>) == cudaSuccess &&
           compiled.ptxVersion >= 80;
}

} // namespace

void binarize_gradient_launch(const binarize_job *job, plane magnitude, gpu_stream stream) {
    if (job->method == BINARIZE_OTSU)
        otsu_launch(job->gray, job->tiles.otsu, stream);
    if (job->method != BINARIZE_ADAPTIVE)
        launch<BY_THRESHOLD>(*job, magnitude, stream);
    else if (job->binary.data || magnitude.data || !has_mma())
        launch<BY_COLUMN_SUMS>(*job, magnitude, stream);
    else
        launch<BY_MMA>(*job, magnitude, stream);
}
