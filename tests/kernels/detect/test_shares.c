/* However a chain's rows are shared out, each falls to one block. */
#include "stages/detect/cuda/shares.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

TEST(blocks_cover_every_strip_in_even_rows_and_none_lies_past_the_last) {
    uint64_t seed = 1;
    uint32_t sums = 0;
    for (int round = 0; round < 2000; round++) {
        chain_job job = {.unit_count = random_between(&seed, 1, MAX_CHAIN_UNITS),
                         .width = random_between(&seed, 1, round % 3 ? 100 : 8192),
                         .height = random_between(&seed, 1, round % 5 ? 100 : 2048),
                         .sm_count = random_between(&seed, 1, 132),
                         .warps = random_between(&seed, 1, MAX_CHAIN_WARPS)};
        job.loader_warps = random_between(&seed, 0, 1);
        job.halo = round_up(job.unit_count, 2);
        job.strip_cells = round % 7 ? NARROW_CELLS : WIDE_CELLS;
        job.activity.tiles.sums = round % 2 ? &sums : NULL;
        const chain_shares shares = chain_share_out(&job, random_between(&seed, 1, 20));
        const int strips = divide_up(job.width, cells_owned(job.strip_cells, job.halo));
        const int rows = shares.lead_rows + (strips - 1) * shares.strip_rows + job.height;
        assert_int_equal(shares.strip_rows % 2 + shares.block_rows % 2 + shares.piece_rows % 2, 0);
        assert_int_equal(shares.strips, strips);
        if (job.activity.tiles.sums) {
            assert_true(shares.blocks > 0 && shares.block_rows == 0);
            assert_true(shares.piece_rows * STRIP_PIECES >= job.height);
        } else {
            assert_true(shares.strip_rows >= job.height);
            assert_true(shares.lead_rows % 2 == 0 && shares.lead_rows < shares.block_rows);
            assert_int_equal(shares.blocks, divide_up(rows, shares.block_rows));
        }
    }
}

TEST(a_large_ungated_chain_fills_each_sm_once) {
    const chain_job job = {.unit_count = 2,
                           .width = 240,
                           .height = 136,
                           .strip_cells = NARROW_CELLS,
                           .halo = 2,
                           .sm_count = 8,
                           .warps = 9};
    assert_int_equal(chain_share_out(&job, 2).blocks, 16);
}

/* At stride 4 of 1080p on 8 SMs, with units of these many slices. */
static chain_job job_of(int first, int second, int third) {
    chain_job job = {.unit_count = 3,
                     .units = {{.in_slices = 4, .out_slices = first},
                               {.in_slices = first, .out_slices = second},
                               {.in_slices = second, .out_slices = third}},
                     .width = 480,
                     .height = 272,
                     .halo = 4,
                     .sm_count = 8,
                     .method = MATRIX_MMA};
    chain_set_width(&job, NARROW_CELLS);
    return job;
}

TEST(strips_are_wide_only_where_a_block_fills_an_sm_and_halos_shrink) {
    static uint16_t values[1];
    const chain_job large = job_of(4, 4, 4), small = job_of(4, 2, 1);
    chain_job enlarging = large, crowded = job_of(4, 4, 7), slim = large, older = large;
    enlarging.coarse.data = crowded.coarse.data = values;
    slim.width = 20;
    older.method = MATRIX_WMMA;
    assert_int_equal(chain_best_width(&large), WIDE_CELLS);
    assert_int_equal(chain_best_width(&enlarging), WIDE_CELLS);
    assert_int_equal(chain_best_width(&small), NARROW_CELLS);
    assert_int_equal(chain_best_width(&crowded), NARROW_CELLS);
    assert_int_equal(chain_best_width(&slim), NARROW_CELLS);
    assert_int_equal(chain_best_width(&older), NARROW_CELLS);
}

TEST(the_blocks_at_the_sides_take_fewer_rows) {
    chain_job job = job_of(4, 4, 4);
    chain_set_width(&job, WIDE_CELLS);
    const chain_shares shares = chain_share_out(&job, 1);
    const int end = (shares.strips - 1) * shares.strip_rows + job.height;
    assert_int_equal(shares.blocks, 8);
    assert_in_range(shares.block_rows - first_row_of_block(shares, 1), 12, 20);
    assert_in_range(first_row_of_block(shares, 8) - end, 12, 20 + 2 * shares.blocks);
}

TEST(two_warps_share_a_wide_predictor_of_one_slice) {
    static uint16_t values[1];
    for (int slices = 1; slices <= 2; slices++) {
        chain_job job = job_of(4, 4, slices);
        job.units[2].output.data = values;
        chain_set_width(&job, WIDE_CELLS);
        assert_int_equal(job.halves_last, slices == 1);
        assert_int_equal(job.warps, job.loader_warps + 4 + 4 + 2);
        chain_set_width(&job, NARROW_CELLS);
        assert_false(job.halves_last);
    }
}

enum {
    MOST_STRIPS = 12
};

static piece_set random_pieces(uint64_t *seed) {
    piece_set pieces = 0;
    for (int runs = random_between(seed, 0, 4); runs > 0; runs--)
        pieces |= ~(piece_set)0 >> random_between(seed, 40, STRIP_PIECES - 1)
                                       << random_between(seed, 0, STRIP_PIECES - 1);
    return pieces;
}

TEST(only_gaps_that_cost_less_than_a_start_are_bridged) {
    const chain_shares shares = {.piece_rows = 4, .start_rows = 11};
    assert_int_equal(bridge_gaps(shares, 0), 0);
    assert_int_equal(bridge_gaps(shares, 0x0913), 0x0f1f);
    assert_int_equal(bridge_gaps(shares, (piece_set)5 << 61), (piece_set)7 << 61);
}

TEST(each_due_piece_falls_to_one_block_and_no_block_gets_more_than_its_share) {
    uint64_t seed = 2;
    for (int round = 0; round < 500; round++) {
        const chain_shares shares = {.strips = random_between(&seed, 1, MOST_STRIPS),
                                     .piece_rows = 2 * random_between(&seed, 1, 4),
                                     .start_rows = random_between(&seed, 0, 18),
                                     .blocks = random_between(&seed, 1, 40)};
        piece_set due[MOST_STRIPS] = {0}, taken[MOST_STRIPS] = {0};
        int before[MOST_STRIPS + 1] = {0};
        for (int strip = 0; strip < shares.strips; strip++) {
            const piece_set near = random_pieces(&seed);
            due[strip] = bridge_gaps(shares, near);
            assert_int_equal(near & ~due[strip], 0);
            before[strip + 1] = before[strip] + cost_of_pieces(shares, due[strip]);
        }
        const int total = before[shares.strips];
        for (int block = 0; block < shares.blocks; block++) {
            int rows = 0;
            for (int index = 0; index < shares.strips * STRIP_PIECES; index++) {
                const int strip = index / STRIP_PIECES, piece = index % STRIP_PIECES;
                if (!piece_falls_to(shares, block, due[strip], piece, before[strip], total))
                    continue;
                assert_false(taken[strip] >> piece & 1);
                taken[strip] |= (piece_set)1 << piece;
                rows += shares.piece_rows;
            }
            assert_in_range(rows, 0, total / shares.blocks + shares.piece_rows);
        }
        assert_memory_equal(taken, due, sizeof due);
    }
}

TEST(every_role_is_dealt_to_one_warp) {
    uint64_t seed = 3;
    for (int round = 0; round < 500; round++) {
        chain_job job = {.warps = MAX_CHANNELS / SLICE / SLICES_PER_LOADER};
        for (; job.unit_count < MAX_CHAIN_UNITS && job.warps < MAX_CHAIN_WARPS; job.unit_count++) {
            unit_job *unit = &job.units[job.unit_count];
            unit->in_slices = random_between(&seed, 1, MAX_CHANNELS / SLICE);
            unit->out_slices = random_between(&seed, 1, min_int(6, MAX_CHAIN_WARPS - job.warps));
            job.warps += unit->out_slices;
        }
        chain_set_width(&job, NARROW_CELLS);
        unsigned dealt = 0;
        for (int warp = 0; warp < job.warps; warp++)
            dealt |= 1U << role_of_warp(job.roles, warp);
        assert_int_equal(dealt, (1U << job.warps) - 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_cover_every_strip_in_even_rows_and_none_lies_past_the_last),
        cmocka_unit_test(a_large_ungated_chain_fills_each_sm_once),
        cmocka_unit_test(strips_are_wide_only_where_a_block_fills_an_sm_and_halos_shrink),
        cmocka_unit_test(the_blocks_at_the_sides_take_fewer_rows),
        cmocka_unit_test(two_warps_share_a_wide_predictor_of_one_slice),
        cmocka_unit_test(only_gaps_that_cost_less_than_a_start_are_bridged),
        cmocka_unit_test(each_due_piece_falls_to_one_block_and_no_block_gets_more_than_its_share),
        cmocka_unit_test(every_role_is_dealt_to_one_warp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
