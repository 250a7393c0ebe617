/* When live frames came, and when a file's frames play. */
#include "platform/os/clock.h"
#include "stages/capture/timing/arrival.h"
#include "stages/capture/timing/media_clock.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#define PERIOD_NS (40 * NS_PER_MS)

enum {
    FRAMES = 200
};

/* A sender and a reader that meet through a queue of any length. */
typedef struct {
    bool stamped, states_rate;
    int64_t period_ns, jitter_ns, work_ns;
    int held_frame; /* the reader is stopped before this one, while it works or while it waits */
    int64_t held_ns;
    bool held_waiting;
    int first_lost, lost_count;
} link_script;

typedef struct {
    int64_t worst_error_ns;
    uint64_t lost;
    event_batch events;
} link_outcome;

static const link_outcome *play(link_script script, uint64_t seed) {
    static link_outcome outcome;
    outcome = (link_outcome){0};
    arrival_clock clock = {.stated_period_ns = script.states_rate ? PERIOD_NS : 0,
                           .counts_gaps = true};
    int64_t free_ns = NS_PER_S;
    for (int frame = 0; frame < FRAMES; frame++) {
        if (frame >= script.first_lost && frame < script.first_lost + script.lost_count)
            continue;
        const int64_t due_ns = NS_PER_S + frame * script.period_ns;
        const int64_t came_ns = due_ns + script.jitter_ns * random_between(&seed, 0, 100) / 100;
        const int64_t back_ns = free_ns + (frame == script.held_frame ? script.held_ns : 0);
        const int64_t now_ns = came_ns > back_ns ? came_ns : back_ns;
        const frame_sighting seen = {
            .now_ns = now_ns,
            .waited_ns = now_ns - (script.held_waiting ? free_ns : back_ns),
            .more_waiting = now_ns > due_ns + script.period_ns + script.jitter_ns,
            .media_ns = script.stamped ? due_ns : SACCADE_NOT_MEASURED};
        const frame_arrival arrival = arrival_add(&clock, seen, &outcome.events);
        assert_true(arrival.time_ns <= now_ns);
        if (llabs(arrival.time_ns - came_ns) > outcome.worst_error_ns)
            outcome.worst_error_ns = llabs(arrival.time_ns - came_ns);
        outcome.lost += arrival.lost;
        free_ns = now_ns + script.work_ns;
    }
    return &outcome;
}

TEST(a_backlog_keeps_its_times_of_arrival_and_loses_nothing) {
    for (uint64_t round = 0; round < 400; round++) {
        uint64_t seed = round;
        const link_script script = {.stamped = round & 1,
                                    .states_rate = true,
                                    .held_waiting = round & 2,
                                    .period_ns = PERIOD_NS,
                                    .jitter_ns = NS_PER_MS * random_between(&seed, 0, 3),
                                    .work_ns = NS_PER_MS * random_between(&seed, 1, 80),
                                    .held_frame = random_between(&seed, 1, 100),
                                    .held_ns = NS_PER_MS * random_between(&seed, 0, 3000)};
        const link_outcome *outcome = play(script, seed);
        assert_in_range(outcome->worst_error_ns, 0, PERIOD_NS + script.jitter_ns);
        assert_int_equal(outcome->lost, 0);
    }
}

TEST(frames_that_never_came_are_counted) {
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        const bool stamped = round & 1;
        const link_script script = {.stamped = stamped,
                                    .states_rate = round & 2,
                                    .period_ns = PERIOD_NS,
                                    .jitter_ns = NS_PER_MS,
                                    .work_ns = 5 * NS_PER_MS,
                                    .first_lost = random_between(&seed, 10, 100),
                                    .lost_count = random_between(&seed, stamped ? 1 : 14, 60)};
        assert_in_range(play(script, seed)->lost, script.lost_count - 2 * !stamped,
                        script.lost_count + 2 * !stamped);
    }
}

TEST(a_source_that_is_slower_than_it_states_is_named_and_loses_nothing) {
    const link_outcome *outcome = play(
        (link_script){.states_rate = true, .period_ns = 3 * PERIOD_NS, .work_ns = NS_PER_MS}, 1);
    assert_true(outcome->worst_error_ns == 0 && outcome->lost == 0);
    assert_int_equal(outcome->events.count, 1);
    assert_string_equal(outcome->events.events[0].kind, "slow_source");
}

TEST(a_backlog_of_no_known_rate_is_unaccounted) {
    const link_outcome *outcome =
        play((link_script){.period_ns = PERIOD_NS, .work_ns = 2 * PERIOD_NS}, 1);
    assert_int_equal(outcome->events.count, 1);
    assert_string_equal(outcome->events.events[0].kind, "unaccounted");
}

static int64_t play_stamps(const int64_t *stamps_ns) {
    media_clock clock = {.period_ns = PERIOD_NS, .longest_step_ns = 3600 * NS_PER_S};
    for (int frame = 0; frame < FRAMES; frame++)
        media_clock_add(&clock, stamps_ns[frame],
                        frame + 1 < FRAMES ? stamps_ns[frame + 1] : NO_STAMP);
    return clock.time_ns;
}

TEST(a_stray_timestamp_is_passed_over_and_a_pause_is_kept) {
    int64_t stamps_ns[FRAMES];
    uint64_t seed = 1;
    for (int odd = 0; odd < FRAMES; odd++) {
        const int64_t jump_ns = NS_PER_S * random_between(&seed, 5, 3000);
        for (int sign = -1; sign <= 1; sign += 2) {
            for (int frame = 0; frame < FRAMES; frame++)
                stamps_ns[frame] = frame * PERIOD_NS + (frame == odd ? sign * jump_ns : 0);
            assert_int_equal(play_stamps(stamps_ns), (FRAMES - 1) * PERIOD_NS);
        }
        for (int frame = 0; frame < FRAMES; frame++)
            stamps_ns[frame] = frame * PERIOD_NS + (frame >= odd ? jump_ns : 0);
        if (odd > 1 && odd < FRAMES - 1)
            assert_int_equal(play_stamps(stamps_ns), (FRAMES - 1) * PERIOD_NS + jump_ns);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backlog_keeps_its_times_of_arrival_and_loses_nothing),
        cmocka_unit_test(frames_that_never_came_are_counted),
        cmocka_unit_test(a_source_that_is_slower_than_it_states_is_named_and_loses_nothing),
        cmocka_unit_test(a_backlog_of_no_known_rate_is_unaccounted),
        cmocka_unit_test(a_stray_timestamp_is_passed_over_and_a_pause_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
