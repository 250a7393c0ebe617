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

static const gate_doubt_terms AT_HALF_SIZE = {
    .from_score = 0.3F, .to_score = 0.8F, .across = 0.5F, .down = 0.5F};

/* What the next frame refreshes for a face of this score. */
static tile_box doubted_after(gate_schedule *schedule, float score) {
    const saccade_face face = {.x = 200, .y = 20, .width = 100, .height = 120, .score = score};
    gate_doubts_note(&schedule->doubts, &face, 1, AT_HALF_SIZE);
    return order(schedule, 0).doubted[0];
}

TEST(a_face_near_the_threshold_is_refreshed_for_as_long_as_its_score_moves) {
    gate_schedule schedule = {.period_ns = NS_PER_S};
    assert_int_equal(doubted_after(&schedule, 0.2F).right, 0);
    for (int frame = 0; frame < 20; frame++) {
        const tile_box tiles = doubted_after(&schedule, frame % 2 ? 0.5F : 0.6F);
        assert_memory_equal(&tiles, (&(tile_box){2, 0, 6, 4}), sizeof tiles);
    }
    for (int frame = 1; frame < 20; frame++)
        assert_int_equal(doubted_after(&schedule, 0.505F).right > 0, frame < 4);
    assert_true(doubted_after(&schedule, 0.6F).right > 0);
    assert_int_equal(doubted_after(&schedule, 0.9F).right, 0);
}

TEST(a_doubted_face_that_vanishes_is_looked_for_a_little_longer) {
    gate_schedule schedule = {.period_ns = NS_PER_S};
    doubted_after(&schedule, 0.5F);
    for (int frame = 1; frame < 20; frame++)
        assert_int_equal(doubted_after(&schedule, 0.1F).right > 0, frame < 4);
    assert_int_equal(schedule.doubts.count, 0);
}

TEST(of_many_doubts_the_best_are_kept_wherever_they_lie) {
    gate_schedule schedule = {.period_ns = NS_PER_S};
    saccade_face faces[3 * GATE_MOST_DOUBTS];
    for (int index = 0; index < (int)COUNT_OF(faces); index++)
        faces[index] = (saccade_face){
            .x = 640.0F * (float)index, .y = -1e6F, .width = 20, .height = 1e7F, .score = 0.5F};
    gate_doubts_note(&schedule.doubts, faces, COUNT_OF(faces), AT_HALF_SIZE);
    const tile_box last = order(&schedule, 0).doubted[GATE_MOST_DOUBTS - 1];
    assert_int_equal(last.right, 10 * (GATE_MOST_DOUBTS - 1) + 1);
    assert_true(last.top == 0 && last.bottom >= SACCADE_MAX_SIDE / TILE_SIDE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_row_outlives_the_period_however_frames_come),
        cmocka_unit_test(a_steady_stream_takes_each_row_once_a_period),
        cmocka_unit_test(a_stuck_clock_still_sweeps),
        cmocka_unit_test(gaps_steps_back_and_no_period_refresh_all),
        cmocka_unit_test(a_face_near_the_threshold_is_refreshed_for_as_long_as_its_score_moves),
        cmocka_unit_test(a_doubted_face_that_vanishes_is_looked_for_a_little_longer),
        cmocka_unit_test(of_many_doubts_the_best_are_kept_wherever_they_lie),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
