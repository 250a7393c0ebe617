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
        const int rows = (strips - 1) * shares.strip_rows + job.height;
        assert_true(shares.strip_rows >= job.height);
        assert_int_equal(shares.strip_rows % 2 + shares.block_rows % 2, 0);
        assert_int_equal(shares.strips, strips);
        if (shares.block_rows)
            assert_int_equal(shares.blocks, divide_up(rows, shares.block_rows));
        else
            assert_true(job.activity.tiles.sums && shares.blocks > 0 && shares.gap_rows % 2 == 0);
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

TEST(strips_are_wide_only_where_registers_allow_and_halos_shrink) {
    static uint16_t values[1];
    const chain_job alone = job_of(4, 4, 4), paired = job_of(4, 4, 1);
    chain_job enlarging = alone, crowded = job_of(4, 4, 7), slim = alone, older = alone,
              stem = paired;
    enlarging.coarse.data = crowded.coarse.data = values;
    slim.width = 20;
    older.method = MATRIX_WMMA;
    stem.stem = values;
    assert_int_equal(chain_best_width(&alone), WIDE_CELLS);
    assert_int_equal(chain_best_width(&stem), WIDE_CELLS);
    assert_int_equal(chain_best_width(&enlarging), WIDE_CELLS);
    assert_int_equal(chain_best_width(&paired), NARROW_CELLS);
    assert_int_equal(chain_best_width(&crowded), NARROW_CELLS);
    assert_int_equal(chain_best_width(&slim), NARROW_CELLS);
    assert_int_equal(chain_best_width(&older), NARROW_CELLS);
}

enum {
    MOST_STRIPS = 12
};

/* How many of a strip's due rows lie in a share. */
static int rows_taken(row_span share, row_span due, int origin) {
    return max_int(min_int(share.end, origin + due.end) - max_int(share.first, origin + due.first),
                   0);
}

TEST(each_due_row_falls_to_one_block_and_no_block_gets_more_than_its_share) {
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        const int height = random_between(&seed, 1, 80);
        const chain_shares shares = {.strips = random_between(&seed, 1, MOST_STRIPS),
                                     .strip_rows = round_up(height, 2),
                                     .gap_rows = 2 * random_between(&seed, 0, 9),
                                     .blocks = random_between(&seed, 1, 40)};
        row_span due[MOST_STRIPS] = {0};
        int left = 0, cost = 0, end = 0;
        for (row_span *span = due; span < due + shares.strips; span++) {
            span->first = random_between(&seed, 0, height) / 2 * 2;
            span->end =
                min_int(span->first + 2 * max_int(random_between(&seed, -20, 40), 0), height);
            left += span->end - span->first;
            cost += span->end > span->first ? span->end - span->first + 1 + shares.gap_rows : 0;
        }
        for (int block = 0; block < shares.blocks; block++) {
            const row_span share = share_of_due_rows(shares, due, block);
            if (share.first == share.end)
                continue;
            assert_true(share.first >= end && share.first % 2 == 0);
            assert_true(share.end % 2 == 0 || share.end % shares.strip_rows == height);
            end = share.end;
            int taken = 0;
            for (int strip = 0; strip < shares.strips; strip++)
                taken += rows_taken(share, due[strip], strip * shares.strip_rows);
            assert_in_range(taken, 1, cost / shares.blocks + 2);
            left -= taken;
        }
        assert_int_equal(left, 0);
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
        cmocka_unit_test(strips_are_wide_only_where_registers_allow_and_halos_shrink),
        cmocka_unit_test(each_due_row_falls_to_one_block_and_no_block_gets_more_than_its_share),
        cmocka_unit_test(every_role_is_dealt_to_one_warp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
