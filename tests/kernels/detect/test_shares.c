/* However a chain's rows are shared out, each falls to one block. */
#include "stages/detect/cuda/jobs.h"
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
        job.halo = round_up(job.unit_count, 2);
        job.activity.tiles.sums = round % 2 ? &sums : NULL;
        const chain_shares shares = chain_share_out(&job, random_between(&seed, 1, 20));
        const int strips = divide_up(job.width, STRIP_CELLS - 2 * job.halo);
        const int rows = (strips - 1) * shares.strip_rows + job.height;
        assert_true(shares.strip_rows >= job.height);
        assert_int_equal(shares.strip_rows % 2 + shares.block_rows % 2, 0);
        assert_int_equal(shares.blocks, divide_up(rows, shares.block_rows));
    }
}

TEST(a_large_ungated_chain_fills_each_sm_once) {
    const chain_job job = {
        .unit_count = 2, .width = 240, .height = 136, .halo = 2, .sm_count = 8, .warps = 9};
    assert_int_equal(chain_share_out(&job, 2).blocks, 16);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_cover_every_strip_in_even_rows_and_none_lies_past_the_last),
        cmocka_unit_test(a_large_ungated_chain_fills_each_sm_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
