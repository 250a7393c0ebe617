/* The adaptive threshold on integer tensor cores, from sm_80 on.
 *
 * A warp takes a strip of tiles, and climbs its rows. A row is a matrix with a column for
 * each 16 pixels, which also holds the 8 on either side. A band of ones times that matrix sums the
 * row's share of every window. So one product adds the row that enters the windows, one takes away
 * the row that leaves, and a third weighs the pixels themselves. The sign is the answer. */
#pragma once

#include "stages/binarize/pixel_bytes.cuh"

namespace {

#if __CUDA_ARCH__ >= 800
constexpr bool HAS_MMA = true;
#else
constexpr bool HAS_MMA = false;
#endif

/* A warp's tiles, across and down. More rows share a start, but spread less evenly over the SMs. */
constexpr int STRIP_TILES = 4, STRIP_ROWS = 2;
constexpr int SPAN = 16;      /* the pixels of a column of the matrix */
constexpr int SPAN_REACH = 8; /* and its further ones on each side */

static_assert(ADAPTIVE_RADIUS <= SPAN_REACH && ADAPTIVE_AREA < 256, "a window fits the matrices");

/* A lane's share of each matrix. mma calls lane / 4 its group. Lane % 4 is its results' tile. */
struct __align__(16) band {
    uint32_t words[4];
};

struct window_sums {
    int values[4]; /* a pixel of each of its tile's two spans, then the next but one of each */
};

/* Of a lane's eight, from the span's first pixel. */
constexpr __host__ __device__ int first_pixel(int lane) {
    return lane % 4 * 8 - SPAN_REACH;
}

struct lane_bands {
    band entering[WARP], leaving[WARP], own[WARP];
};

/* The results are dealt to the groups in the order that gather_rows undoes. */
constexpr lane_bands weigh_pixels() {
    lane_bands bands = {};
    for (int lane = 0; lane < WARP; lane++)
        for (int weight = 0; weight < 16; weight++) {
            const int word = weight / 4, byte = weight % 4, group = lane / 4;
            const int result = group / 2 * 4 + word % 2 * 2 + group % 2;
            const int distance = first_pixel(lane) + word / 2 * 4 + byte - result;
            const uint32_t in_window = distance >= -ADAPTIVE_RADIUS && distance <= ADAPTIVE_RADIUS;
            bands.entering[lane].words[word] |= in_window * uint8_t(-1) << 8 * byte;
            bands.leaving[lane].words[word] |= in_window << 8 * byte;
            bands.own[lane].words[word] |= uint32_t(distance ? 0 : ADAPTIVE_AREA) << 8 * byte;
        }
    return bands;
}

__device__ const lane_bands BANDS = weigh_pixels();

#define MULTIPLY_ADD(WEIGHT_TYPE)                                                                  \
    asm("mma.sync.aligned.m16n8k32.row.col.s32." WEIGHT_TYPE ".u8.s32 {%0, %1, %2, %3}, "          \
        "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                            \
        : "+r"(sums.values[0]), "+r"(sums.values[1]), "+r"(sums.values[2]), "+r"(sums.values[3])   \
        : "r"(weights.words[0]), "r"(weights.words[1]), "r"(weights.words[2]),                     \
          "r"(weights.words[3]), "r"(row.x), "r"(row.y))

template <bool SIGNED_WEIGHTS>
__device__ __forceinline__ window_sums multiply_add(const band &weights, uint2 row,
                                                    window_sums sums) {
    if (SIGNED_WEIGHTS)
        MULTIPLY_ADD("s8");
    else
        MULTIPLY_ADD("u8");
    return sums;
}

#undef MULTIPLY_ADD

/* A lane's eight pixels of any row, from `x` on. Only with AT_EDGE may some lie outside. */
template <bool AT_EDGE> struct strip_reader {
    const int start; /* of the nearest eight in the picture */
    const column_reader<uint2> column;
    uint32_t selectors = 0;

    __device__ __forceinline__ strip_reader(const plane &gray, int x)
        : start(AT_EDGE ? clamp_int(x, 0, (gray.width - 1) & -8) : x), column(gray, start) {
#pragma unroll
        for (int pixel = 0; pixel < 8; pixel++)
            selectors |= uint32_t(clamp_int(x + pixel, 0, gray.width - 1) - start) << 4 * pixel;
    }

    __device__ __forceinline__ uint2 operator()(int y) const {
        if (!AT_EDGE)
            return column.inside(y);
        const uint2 near = column.nearest(y);
        return make_uint2(pick_bytes(near.x, near.y, selectors),
                          pick_bytes(near.x, near.y, selectors >> 16));
    }
};

/* The first word where `kept` has ones, and elsewhere the second. */
__device__ __forceinline__ uint32_t merge_bits(uint32_t first, uint32_t second, uint32_t kept) {
    uint32_t merged;
    asm("lop3.b32 %0, %1, %2, %3, 0xe4;" : "=r"(merged) : "r"(first), "r"(second), "r"(kept));
    return merged;
}

/* Swaps the places of a word's bits `distance` apart with those of lanes `groups` apart. */
__device__ __forceinline__ uint32_t swap_with_groups(uint32_t word, int distance, int groups) {
    const bool is_upper = threadIdx.x & 4 * groups;
    const uint32_t other = __shfl_xor_sync(ALL_LANES, word, 4 * groups);
    if (distance == 8)
        return pick_bytes(word, other, is_upper ? 0x3715 : 0x6240);
    const uint32_t lower = UINT32_MAX / ((1u << distance) + 1), kept = is_upper ? ~lower : lower;
    const uint32_t moved = __funnelshift_l(other, other, is_upper ? -distance : distance);
    return merge_bits(word, moved, kept);
}

/* From the signs of two pixels in each of sixteen rows, to those of sixteen in each of two. */
__device__ __forceinline__ uint32_t gather_rows(uint32_t upper_signs, uint32_t lower_signs) {
    const uint32_t both = merge_bits(lower_signs, upper_signs >> 1, 0xaaaaaaaa);
    return swap_with_groups(swap_with_groups(swap_with_groups(both, 1, 1), 4, 2), 8, 4);
}

/* A lane stores two rows in each half of its tile. */
template <bool AT_EDGE>
__device__ __forceinline__ void store_black(const plane &gray, const tile_measures &tiles,
                                            int column, int tile_row,
                                            const uint32_t (&signs)[2][4]) {
    const int group = threadIdx.x / 4, top = tile_row * TILE_SIDE;
    uint32_t black[2][2];
#pragma unroll
    for (int row = 0; row < 2; row++) {
        const uint32_t left = gather_rows(signs[0][row], signs[0][2 + row]),
                       right = gather_rows(signs[1][row], signs[1][2 + row]);
        black[0][row] = __byte_perm(left, right, 0x5410);
        black[1][row] = __byte_perm(left, right, 0x7632);
    }
#pragma unroll
    for (int half = 0; half < 2; half++) {
        const int y = half * TILE_SIDE / 2 + 2 * group;
        const uint32_t inside = __funnelshift_lc(~0u, 0, gray.width - column * TILE_SIDE);
#pragma unroll
        for (int row = 0; AT_EDGE && row < 2; row++)
            black[half][row] &= top + y + row < gray.height ? inside : 0;
        if (!AT_EDGE || column < tiles.columns)
            *reinterpret_cast<uint2 *>(tiles.black +
                                       ((tile_row * tiles.columns + column) * TILE_SIDE + y)) =
                make_uint2(black[half][0], black[half][1]);
    }
}

/* By one warp: the black pixels of STRIP_TILES tiles from `first` on, in these rows of tiles. */
template <bool AT_EDGE>
__device__ __forceinline__ void climb_strip(const plane &gray, const tile_measures &tiles,
                                            int first, int first_row, int end_row) {
    const int group = threadIdx.x / 4, column = first + threadIdx.x % 4;
    const strip_reader<AT_EDGE> read(gray,
                                     first * TILE_SIDE + group * SPAN + first_pixel(threadIdx.x));
    constexpr int MARGIN = ADAPTIVE_AREA * ADAPTIVE_MARGIN, KEPT_ROWS = 16;
    uint2 kept[KEPT_ROWS]; /* row y is at y % KEPT_ROWS */
#pragma unroll
    for (int y = ADAPTIVE_RADIUS - 1; y >= -ADAPTIVE_RADIUS; y--)
        kept[y & (KEPT_ROWS - 1)] = read(end_row * TILE_SIDE + y);
    const band entering = BANDS.entering[threadIdx.x], leaving = BANDS.leaving[threadIdx.x],
               own = BANDS.own[threadIdx.x];
    window_sums minus_limits = {{MARGIN, MARGIN, MARGIN, MARGIN}};
#pragma unroll
    for (int y = ADAPTIVE_RADIUS - 1; y >= -ADAPTIVE_RADIUS; y--)
        minus_limits = multiply_add<true>(entering, kept[y & (KEPT_ROWS - 1)], minus_limits);

#pragma unroll 1
    for (int tile_row = end_row - 1; tile_row >= first_row; tile_row--) {
        const int top = tile_row * TILE_SIDE;
        uint32_t signs[2][4] = {}; /* two bits a result; for each span, of every fourth row */
#pragma unroll
        for (int y = TILE_SIDE - 1; y >= 0; y--) {
            const uint2 row = kept[(y - ADAPTIVE_RADIUS) & (KEPT_ROWS - 1)] =
                read(top + y - ADAPTIVE_RADIUS);
            minus_limits = multiply_add<true>(entering, row, minus_limits);
            const window_sums excess = multiply_add<false>(own, kept[y % KEPT_ROWS], minus_limits);
            minus_limits =
                multiply_add<true>(leaving, kept[(y + ADAPTIVE_RADIUS) % KEPT_ROWS], minus_limits);
#pragma unroll
            for (int span = 0; span < 2; span++)
                asm("cvt.pack.sat.s2.s32.b32 %0, %1, %2, %0;"
                    : "+r"(signs[span][y % 4])
                    : "r"(excess.values[2 + span]), "r"(excess.values[span]));
        }
        store_black<AT_EDGE>(gray, tiles, column, tile_row, signs);
    }
}

__device__ __forceinline__ void binarize_strip(const plane &gray, const tile_measures &tiles,
                                               int strip) {
    const int across = divide_up(tiles.columns, STRIP_TILES);
    const int first = unsigned(strip) % across * STRIP_TILES;
    const int first_row = unsigned(strip) / across * STRIP_ROWS;
    const int end_row = min(first_row + STRIP_ROWS, tiles.rows);
    if (first_row >= end_row)
        return;
    if (first == 0 || (first + STRIP_TILES) * TILE_SIDE + SPAN_REACH > gray.width ||
        first_row == 0 || end_row * TILE_SIDE + ADAPTIVE_RADIUS > gray.height)
        climb_strip<true>(gray, tiles, first, first_row, end_row);
    else
        climb_strip<false>(gray, tiles, first, first_row, end_row);
}

} // namespace
