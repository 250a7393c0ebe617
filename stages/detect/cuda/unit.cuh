// A warp that computes one slice of one unit, a row a step, with its weights in registers.
#pragma once

#include "stages/detect/cuda/depthwise.cuh"
#include "stages/detect/cuda/pointwise.cuh"

// Writes the block's own rows of a unit's output, and of its pooled output, to global memory. It
// keeps indices, as pointers would take twice the registers.
struct TensorWriter {
    static constexpr int PAIR_WORDS = PAIR_VALUES / 2;
    const unit_job &unit;
    int output, pooled;           // of the lane's first vector, and of its first word
    int output_step, pooled_step; // 0 if there is no such tensor
    int owned;                    // a bit for each pair
    half2 upper[LANE_PAIRS][2];

    __device__ TensorWriter(const chain_job &job, const unit_job &unit, const Strip &strip,
                            int slice)
        : unit(unit), owned(0), upper{} {
        const int x = strip.left + lane_first_cell();
#pragma unroll
        for (int pair = 0; pair < LANE_PAIRS; pair++)
            if (within(lane_first_cell() + 2 * pair - job.halo,
                       cells_owned(STRIP_CELLS, job.halo)) &&
                x + 2 * pair < job.width)
                owned |= 1 << pair;
        owned = kept(owned);
        output = vector_index(unit.output, slice, x, strip.top);
        output_step = kept_by_all(unit.output.data ? row_vectors(unit.output) : 0);
        pooled = 4 * vector_index(unit.pooled, slice, x >> 1, strip.top >> 1) + (x >> 1 & 1);
        pooled_step = kept_by_all(unit.pooled.data ? 4 * row_vectors(unit.pooled) : 0);
    }

    __device__ __forceinline__ void write(const Fragment &row, int y) {
        if (output_step) {
            uint4 *own = reinterpret_cast<uint4 *>(unit.output.data) + output;
#pragma unroll
            for (int pair = 0; pair < LANE_PAIRS; pair++)
                if (owned >> pair & 1)
                    own[4 * pair] = pair_of(row, pair);
            output += output_step;
        }
        if (!pooled_step)
            return;
        if (y % 2 == 0) {
#pragma unroll
            for (int index = 0; index < 2 * LANE_PAIRS; index++)
                upper[index / 2][index % 2] = across(row, index / 2, index % 2);
            return;
        }
        unsigned *words = reinterpret_cast<unsigned *>(unit.pooled.data);
        unsigned *own[2] = {words + pooled, words + (pooled + (pooled & 1 ? PAIR_WORDS - 1 : 1))};
#pragma unroll
        for (int index = 0; index < 2 * LANE_PAIRS; index++) {
            const int pair = index / 2, part = index % 2;
            const half2 largest = larger(across(row, pair, part), upper[pair][part]);
            if (owned >> pair & 1)
                own[pair % 2][pair / 2 * PAIR_WORDS + 2 * part] = as_bits(largest);
        }
        pooled += pooled_step;
    }

    // For a warp that has one part of the channels, as the row's first.
    __device__ __forceinline__ void write_part(const Fragment &row, int part) {
        uint2 *own = reinterpret_cast<uint2 *>(unit.output.data) + (2 * output + part);
#pragma unroll
        for (int pair = 0; pair < LANE_PAIRS; pair++)
            if (owned >> pair & 1)
                own[8 * pair] = make_uint2(pair_of(row, pair).x, pair_of(row, pair).y);
        output += output_step;
    }

    static __device__ __forceinline__ half2 across(const Fragment &row, int pair, int part) {
        return larger(row.at[2 * pair][part], row.at[2 * pair + 1][part]);
    }
};

__device__ __forceinline__ void add_tensor_row(Fragment &sum, const half_tensor &tensor, int slice,
                                               int x, int y) {
    Fragment row = {};
#pragma unroll
    for (int pair = 0; pair < LANE_PAIRS; pair++)
        if (within(x + 2 * pair, tensor.width) && within(y, tensor.height))
            set_pair(row, pair,
                     __ldg(reinterpret_cast<const uint4 *>(tensor.data) +
                           vector_index(tensor, slice, x + 2 * pair, y)));
    add_to(sum, row);
}

// A bit for each of the lane's cells, from x, that lies in the tensor.
__device__ __forceinline__ int cells_inside(int x, int width) {
    int inside = 0;
#pragma unroll
    for (int cell = 0; cell < LANE_CELLS; cell++)
        inside |= within(x + cell, width) << cell;
    return inside;
}

// The depthwise convolution pads with zeros, not with the pointwise bias.
__device__ __forceinline__ void zero_outside(Fragment &row, int inside) {
#pragma unroll
    for (int index = 0; index < 2 * LANE_CELLS; index++)
        if (!(inside & 1 << index / 2))
            row.at[index / 2][index % 2] = as_half2(0);
}

// What a unit's warps may have to do. The common cases leave out the rest, for its registers.
enum Duties {
    HANDS_ON = 1,
    WRITES = 2,
    ANY_DUTY = 7,
    WRITES_PART = 8
};

// With RELU the unit is known to have one, which then comes free with its last tap. Without,
// it has none, unless it has ANY_DUTY.
template <typename Pointwise, bool MMA_TAPS, int DUTIES, bool RELU = false>
__device__ __forceinline__ void run_unit(const chain_job &job, const unit_job &unit,
                                         const Strip &strip, const UnitPlace &place) {
    const int channels = unit.out_slices * SLICE, x = strip.left + lane_first_cell();
    const uint16_t *taps = unit.taps + place.slice * SLICE + lane_first_channel();
    const Fragment pointwise_bias =
        spread_for_mma(load_channels(taps + (TAPS + 1) * channels, place.part));
    Pointwise pointwise(unit, place);
    Depthwise<MMA_TAPS, RELU> depthwise(taps, channels, place.part);
    // All warps load at the start of a step. Those that hand on leave work to hide that behind.
    constexpr bool DEFERS = DUTIES & HANDS_ON && DUTIES != ANY_DUTY;
    TensorWriter writer(job, unit, strip, place.slice);
    Ring output(place.input_ring + ring_rows(place.index) * unit.in_slices, unit.out_slices,
                place.slice, ring_rows(1), 0);

    const int delay = STEPS_PER_UNIT * place.index + 1,
              count = strip.rows + 2 * (job.unit_count - place.index);
    const bool at_side = strip.left < 0 || strip.left + STRIP_CELLS > job.width;
    const bool hands_on = DUTIES == ANY_DUTY ? place.index < job.unit_count - 1 : DUTIES & HANDS_ON;
    const bool adds_input = DUTIES != WRITES_PART && kept_by_all(unit.adds_input);
    const int plain_rows = kept_by_all(at_side ? 0 : job.height),
              end_row = kept_by_all(place.first_row + count);
    const half2 floor = relu_floor(unit.relu);
    const int inside = kept(cells_inside(x, job.width));

    strip.idle(delay + (job.front.taps ? FRONT_STEPS : 0));
#pragma unroll 1
    for (int y = place.first_row; y < end_row; y++) {
        if (DEFERS)
            depthwise.advance();
        Fragment products = pointwise_bias;
        pointwise.add(products);
        if (adds_input)
            add_to(depthwise.level, pointwise.own_input());
        if (!within(y, plain_rows))
            zero_outside(products, within(y, job.height) ? inside : 0);
        if (DUTIES == ANY_DUTY && unit.residual.data)
            add_tensor_row(depthwise.above, unit.residual, place.slice, x, y - 1);
        depthwise.template hold<DUTIES == WRITES_PART ? 1 : 2>(products);
        Fragment finished = depthwise.finish();
        if (!DEFERS)
            depthwise.advance();
        if (DUTIES == ANY_DUTY)
            raise_to(finished, floor);
        if (hands_on)
            store_shared(output.next(), finished);
        strip.end_step();
        if (DUTIES & WRITES && within(y - 1 - strip.top, strip.rows))
            writer.write(finished, y - 1);
        if (DUTIES == WRITES_PART && within(y - 1 - strip.top, strip.rows))
            writer.write_part(finished, place.part);
    }
    strip.idle(strip.steps - delay - count);
}
