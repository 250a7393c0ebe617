#include "platform/os/clock.h"
#include "stages/gate/gate.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

enum {
    ROWS = 34
};

static gate_exchange order(gate_schedule *schedule, int64_t time_ns) {
    gate_exchange orders = {0};
    gate_order(schedule, ROWS, time_ns, &orders);
    return orders;
}

TEST(no_row_outlives_the_period_however_frames_come) {
    uint64_t seed = 1;
    for (int rows = 1; rows <= ROWS; rows += 3) {
        gate_schedule schedule = {.period_ns = NS_PER_S};
        int64_t refreshed_ns[ROWS] = {0}, time_ns = -5 * NS_PER_S;
        for (int frame = 0; frame < 2000; frame++) {
            time_ns += random_between(&seed, 0, frame % 50 ? 40 : 1500) * NS_PER_MS;
            gate_exchange orders;
            gate_order(&schedule, rows, time_ns, &orders);
            assert_in_range(orders.band_first, 0, rows - 1);
            assert_in_range(orders.band_end, orders.band_first, orders.band_first + rows);
            for (int row = orders.band_first; row < orders.band_end; row++)
                refreshed_ns[row % rows] = time_ns;
            for (int row = 0; row < rows; row++) {
                if (orders.refresh_all)
                    refreshed_ns[row] = time_ns;
                assert_in_range(time_ns - refreshed_ns[row], 0, NS_PER_S - 1);
            }
        }
    }
}

TEST(a_steady_stream_takes_each_row_once_a_period) {
    gate_schedule schedule = {.period_ns = NS_PER_S};
    assert_true(order(&schedule, 0).refresh_all);
    int rows_taken = 0;
    for (int frame = 1; frame <= 300; frame++) {
        const gate_exchange orders = order(&schedule, frame * NS_PER_S / 30);
        assert_false(orders.refresh_all);
        assert_int_equal(orders.band_first, rows_taken % ROWS);
        const bool due = frame % 6 == 0;
        assert_in_range(orders.band_end - orders.band_first, due ? 6 : 0, due ? 7 : 0);
        rows_taken += orders.band_end - orders.band_first;
    }
    assert_int_equal(rows_taken, 10 * ROWS);
}

TEST(a_stuck_clock_still_sweeps) {
    gate_schedule schedule = {.period_ns = NS_PER_S};
    order(&schedule, 77);
    static const int EDGES[] = {0, 6, 13, 20, 27, ROWS};
    for (int frame = 0; frame < 10; frame++) {
        const gate_exchange orders = order(&schedule, 77);
        assert_int_equal(orders.band_first, EDGES[frame % 5]);
        assert_int_equal(orders.band_end, EDGES[frame % 5 + 1]);
    }
}

TEST(gaps_steps_back_and_no_period_refresh_all) {
    gate_schedule schedule = {.period_ns = NS_PER_S};
    order(&schedule, 0);
    assert_true(order(&schedule, NS_PER_S).refresh_all);
    assert_true(order(&schedule, NS_PER_S - 1).refresh_all);
    assert_false(order(&schedule, NS_PER_S).refresh_all);
    assert_true(order(&schedule, INT64_MIN).refresh_all);
    assert_true(order(&schedule, INT64_MAX).refresh_all);

    schedule = (gate_schedule){0};
    order(&schedule, 0);
    assert_true(order(&schedule, 0).refresh_all);
    assert_true(order(&schedule, 1).refresh_all);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_row_outlives_the_period_however_frames_come),
        cmocka_unit_test(a_steady_stream_takes_each_row_once_a_period),
        cmocka_unit_test(a_stuck_clock_still_sweeps),
        cmocka_unit_test(gaps_steps_back_and_no_period_refresh_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
