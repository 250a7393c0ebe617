/* One kernel judges the tiles. With the gate on, a second refreshes those that were woken. */
#include "platform/gpu/warp.cuh"
#include "stages/gate/gate_rule.h"

namespace {

constexpr int COMPARE_THREADS = 64;
constexpr int REFRESH_WARPS = 16;
constexpr int PIECE_BYTES = sizeof(uint4);

/* A gate_tile's arrays, as 16-byte pieces. */
constexpr int BLACK_PIECES = sizeof(gate_tile::black) / PIECE_BYTES;
constexpr int CELL_PIECES = sizeof(gate_tile::gray) / PIECE_BYTES;
constexpr int TILE_PIECES = BLACK_PIECES + 2 * CELL_PIECES;

/* A bit for each tile, each row starting a word: enough for any frame within the limits. */
constexpr int MAX_TILES_ACROSS = SACCADE_MAX_SIDE / TILE_SIDE;
constexpr int MAX_ACTIVE_WORDS =
    SACCADE_MAX_PIXELS / (TILE_SIDE * TILE_SIDE * WARP) + 2 * MAX_TILES_ACROSS;

__device__ __forceinline__ uint4 load_piece(const tile_measures &tiles, int index, int piece) {
    const void *array = tiles.black + index * TILE_SIDE;
    if (piece >= BLACK_PIECES + CELL_PIECES) {
        array = tiles.cell_texture + index * TILE_CELLS;
        piece -= BLACK_PIECES + CELL_PIECES;
    } else if (piece >= BLACK_PIECES) {
        array = tiles.cell_gray + index * TILE_CELLS;
        piece -= BLACK_PIECES;
    }
    return static_cast<const uint4 *>(array)[piece];
}

static_assert(offsetof(gate_tile, edges) == TILE_PIECES * PIECE_BYTES, "edges are the last piece");

union tile_pieces {
    gate_tile tile;
    uint4 pieces[sizeof(gate_tile) / PIECE_BYTES];
};

/* Copies one array's pieces of the block's tiles, from `first` on, to their place in each tile. */
template <int PIECES>
__device__ __forceinline__ void fetch_array(tile_pieces *tiles, int place, const void *array,
                                            int first, int count) {
#pragma unroll
    for (int turn = 0; turn < PIECES; turn++) {
        const int piece = turn * COMPARE_THREADS + threadIdx.x;
        tiles[piece / PIECES].pieces[place + piece % PIECES] =
            static_cast<const uint4 *>(array)[first * PIECES + min(piece, count * PIECES - 1)];
    }
}

/* For each warp. All totals share a word, so that one atomic sum both adds to them and tells the
 * last warp what they are. That one concludes, and clears them. */
__device__ __forceinline__ void add_to_totals(const gate_job &job, uint64_t changed,
                                              uint32_t contrast_sum) {
    constexpr int CHANGED_SHIFT = 32, CHANGED_BITS = 18, WARPS_SHIFT = CHANGED_SHIFT + CHANGED_BITS;
    static_assert(MAX_ACTIVE_WORDS * WARP < 1 << CHANGED_BITS, "no total reaches the next");
    const uint64_t own = uint64_t(1) << WARPS_SHIFT | changed << CHANGED_SHIFT | contrast_sum;
    const uint64_t totals = atomicAdd(&job.state->totals, own) + own;
    if (totals >> WARPS_SHIFT != gridDim.x * (COMPARE_THREADS / WARP))
        return;
    job.state->totals = 0;
    gate_conclude(&job, totals >> CHANGED_SHIFT & ((1 << CHANGED_BITS) - 1), uint32_t(totals));
}

/* A thread for each tile. The tiles pass through shared memory, since threads that each read their
 * own would take a cache line apiece. */
__global__ void __launch_bounds__(COMPARE_THREADS) gate_compare(const gate_job job) {
    constexpr int WHOLE_PIECES = sizeof(gate_tile) / PIECE_BYTES;
    __shared__ tile_pieces now[COMPARE_THREADS], then[COMPARE_THREADS];
    if (gate_skips(&job))
        return;
    const int first = blockIdx.x * COMPARE_THREADS, own = threadIdx.x;
    const int count = min(COMPARE_THREADS, job.tiles.columns * job.tiles.rows - first);
    const int contrast = job.state->contrast;
    now[own].pieces[TILE_PIECES] =
        make_uint4(job.tiles.edges[first + min(own, count - 1)], 0, 0, 0);
    fetch_array<BLACK_PIECES>(now, 0, job.tiles.black, first, count);
    fetch_array<CELL_PIECES>(now, BLACK_PIECES, job.tiles.cell_gray, first, count);
    fetch_array<CELL_PIECES>(now, BLACK_PIECES + CELL_PIECES, job.tiles.cell_texture, first, count);
    fetch_array<WHOLE_PIECES>(then, 0, job.earlier, first, count);
    __syncthreads();
#pragma unroll
    for (int turn = 0; turn < WHOLE_PIECES; turn++) {
        const int piece = turn * COMPARE_THREADS + own;
        if (!job.seen.data && piece < count * WHOLE_PIECES)
            reinterpret_cast<uint4 *>(job.earlier + first)[piece] =
                reinterpret_cast<const uint4 *>(now)[piece];
    }
    gate_verdict verdict = {0, 0};
    if (own < count) {
        verdict = gate_judge(&job, first + own, &now[own].tile, &then[own].tile, contrast);
        job.wakes[first + own] = verdict.wakes;
    }
    const uint32_t changed = __popc(__ballot_sync(ALL_LANES, gate_has_changed(verdict)));
    const uint32_t contrast_sum = warp_sum(verdict.contrast);
    if (threadIdx.x % WARP == 0)
        add_to_totals(job, changed, contrast_sum);
}

/* One block builds the summed-area table, from a bit for each tile. */
__device__ __forceinline__ void sum_active_tiles(const gate_job &job, const gate_state &state) {
    __shared__ uint32_t active[MAX_ACTIVE_WORDS];
    const int columns = job.tiles.columns, rows = job.tiles.rows,
              row_words = divide_up(columns, WARP);
    for (int word = threadIdx.y; word < rows * row_words; word += REFRESH_WARPS) {
        const int column = word % row_words * WARP + threadIdx.x;
        const uint32_t bits = __ballot_sync(
            ALL_LANES, column < columns && (state.is_first || gate_refreshes(&job, &state, column,
                                                                             word / row_words)));
        if (threadIdx.x == 0)
            active[word] = bits;
    }
    __syncthreads();

    for (int own_word = threadIdx.y; own_word < row_words; own_word += REFRESH_WARPS) {
        const int column = own_word * WARP + threadIdx.x;
        if (column >= columns)
            break;
        uint32_t sum = 0;
#pragma unroll 4
        for (int row = 0; row < rows; row++) {
            const uint32_t *words = active + row * row_words;
#pragma unroll 1
            for (int word = 0; word < own_word; word++)
                sum += __popc(words[word]);
            sum += __popc(words[own_word] << (WARP - 1 - threadIdx.x));
            job.active.sums[(row + 1) * (columns + 1) + column + 1] = sum;
        }
        if (column == columns - 1)
            job.exchange->refreshed_tiles = int(sum);
    }
}

/* A warp takes four tiles side by side, so that it moves whole 128-byte lines. */
constexpr int WARP_TILES = 4;
constexpr int TILE_LANES = WARP / WARP_TILES;

__device__ __forceinline__ void refresh_tile(const gate_job &job, int column, int row, int lane) {
    constexpr int ROW_PIECES = TILE_SIDE / PIECE_BYTES, ROW_STEP = TILE_LANES / ROW_PIECES;
    const int index = row * job.tiles.columns + column;
    const int x = column * TILE_SIDE + lane % ROW_PIECES * PIECE_BYTES;
    const int top = row * TILE_SIDE + lane / ROW_PIECES;
    if (x + PIECE_BYTES <= job.gray.width) {
        uint4 pixels[TILE_SIDE / ROW_STEP];
#pragma unroll
        for (int step = 0; step < TILE_SIDE / ROW_STEP; step++)
            pixels[step] = *reinterpret_cast<const uint4 *>(
                plane_row(job.gray, min(top + step * ROW_STEP, job.gray.height - 1)) + x);
#pragma unroll
        for (int step = 0; step < TILE_SIDE / ROW_STEP; step++)
            if (top + step * ROW_STEP < job.gray.height)
                *reinterpret_cast<uint4 *>(plane_row(job.seen, top + step * ROW_STEP) + x) =
                    pixels[step];
    } else {
        /* The bytes past the width stay zeros. */
        for (int y = top; y < min((row + 1) * TILE_SIDE, job.gray.height); y += ROW_STEP)
            for (int ragged = x; ragged < job.gray.width; ragged++)
                plane_row(job.seen, y)[ragged] = plane_row(job.gray, y)[ragged];
    }
    for (int piece = lane; piece < TILE_PIECES; piece += TILE_LANES)
        reinterpret_cast<uint4 *>(job.earlier + index)[piece] = load_piece(job.tiles, index, piece);
    if (lane == 0)
        job.earlier[index].edges = job.tiles.edges[index];
}

__global__ void __launch_bounds__(REFRESH_WARPS *WARP) gate_refresh(const gate_job job) {
    if (gate_skips(&job))
        return;
    const gate_state state = *job.state;
    if (blockIdx.x == 0) {
        sum_active_tiles(job, state);
        return;
    }
    const int index =
        ((blockIdx.x - 1) * REFRESH_WARPS + threadIdx.y) * WARP_TILES + threadIdx.x / TILE_LANES;
    const int column = index % job.tiles.columns, row = index / job.tiles.columns;
    if (row < job.tiles.rows && gate_refreshes(&job, &state, column, row))
        refresh_tile(job, column, row, threadIdx.x % TILE_LANES);
}

} // namespace

void gate_launch(const gate_job *job, gpu_stream stream) {
    const int count = job->tiles.columns * job->tiles.rows;
    gate_compare<<<divide_up(count, COMPARE_THREADS), COMPARE_THREADS, 0, stream>>>(*job);
    if (job->seen.data)
        gate_refresh<<<1 + divide_up(count, REFRESH_WARPS * WARP_TILES), dim3(WARP, REFRESH_WARPS),
                       0, stream>>>(*job);
}
