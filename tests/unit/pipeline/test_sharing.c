/* Several sources on one device: who goes first, who sheds frames, and who is blamed. */
#include "simulation/simulation.h"

#include "platform/os/clock.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <stdio.h>

static const simulated_machine CPU = {.step_ms = 1}, WHOLE_FRAMES = {0}, GPU = {.is_gpu = true};

static scenario scripts[MOST_SOURCES];
static int script_count;
static const simulated_run *run;

static scenario *add(int frames, int period_ms, int deadline_ms, int cost_ms) {
    scripts[script_count] = (scenario){
        .frames = frames, .period_ms = period_ms, .deadline_ms = deadline_ms, .cost_ms = {cost_ms}};
    return &scripts[script_count++];
}

static scenario *begin(int frames, int period_ms, int deadline_ms, int cost_ms) {
    script_count = 0;
    return add(frames, period_ms, deadline_ms, cost_ms);
}

static void play(simulated_machine machine) {
    run = simulate_together(scripts, script_count, machine);
}

static int count_of(int index, saccade_outcome outcome) {
    int count = 0;
    for (int frame = 0; frame < run->counts[index]; frame++)
        count += run->results[index][frame].status == outcome;
    return count;
}

static int detected(int index) {
    return count_of(index, SACCADE_ON_TIME) + count_of(index, SACCADE_LATE);
}

static void assert_all_on_time(int index) {
    assert_int_equal(count_of(index, SACCADE_ON_TIME), scripts[index].frames);
}

static int latency_ms(int index, int frame) {
    return (int)(run->results[index][frame].latency_ns / NS_PER_MS);
}

/* The first has the device when the others arrive, so that all three of those wait. */
TEST(the_earliest_deadline_goes_first) {
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        begin(1, 100, 50, 4);
        add(1, 100, 50, 4);
        add(1, 100, 40, 5)->first_frame_ms = 1;
        add(1, 100, 20, 5)->first_frame_ms = 2;
        add(1, 100, 30, 5)->first_frame_ms = 3;
        play(on_gpu ? GPU : WHOLE_FRAMES);
        /* A GPU has begun the second as well. */
        const int first_done_ms = on_gpu ? 8 : 4;
        assert_int_equal(latency_ms(3, 0), first_done_ms + 5 - 2);
        assert_int_equal(latency_ms(4, 0), first_done_ms + 10 - 3);
        assert_int_equal(latency_ms(2, 0), first_done_ms + 15 - 1);
    }
}

/* Returns how many of the like sources' frames got the GPU before a late and more urgent one. */
static int count_ahead_of_newcomer(int like_count, int deadline_ms) {
    begin(1, 200, deadline_ms, 2)->first_frame_ms = 1;
    for (int index = 0; index < like_count; index++)
        add(1, 200, 100, 2);
    play(GPU);
    return (latency_ms(0, 0) + 1) / 2 - 1;
}

TEST(four_frames_overlap_only_where_over_sixteen_sources_are_about_as_urgent) {
    assert_int_equal(count_ahead_of_newcomer(15, 70), 2);
    assert_int_equal(count_ahead_of_newcomer(16, 70), 4);
    assert_int_equal(count_ahead_of_newcomer(20, 60), 2);
}

TEST(on_the_cpu_an_urgent_frame_cuts_in_between_the_steps_of_a_long_one) {
    begin(20, 100, 100, 50);
    add(200, 10, 4, 2)->first_frame_ms = 3;
    play(CPU);
    assert_all_on_time(0);
    assert_all_on_time(1);
    assert_contains(run->notices, "2 sources add up to a load of 70% on the CPU back end");
    assert_contains(run->notices, "every deadline can be held");
    /* Six frames of the other cut in, which is queueing, not detection. */
    const saccade_result *first = &run->results[0][0];
    assert_int_equal(first->stage_ns[SACCADE_STAGE_DETECT], 50 * NS_PER_MS);
    assert_int_equal(first->stage_ns[SACCADE_STAGE_QUEUE], 12 * NS_PER_MS);
}

TEST(a_miss_names_the_source_that_it_waited_for) {
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        begin(1, 100, 100, 1);
        add(1, 100, 100, 35);
        add(6, 10, 10, 2)->first_frame_ms = 2;
        play(on_gpu ? GPU : WHOLE_FRAMES);
        assert_false(run->said_to_hold[2]);
        assert_contains(run->notices, "2 may miss its deadline of 10000 us");
        int misses = 0;
        for (const saccade_result *result = run->results[2]; result < run->results[2] + 6;
             result++) {
            if (result->status == SACCADE_ON_TIME)
                continue;
            misses++;
            assert_int_equal(result->cause, SACCADE_CAUSE_OTHER_SOURCE);
            assert_string_equal(result->waited_for, "1");
        }
        assert_int_equal(misses, 3);
    }
}

TEST(a_source_that_is_too_slow_for_itself_blames_no_other) {
    begin(100, 10, 10, 25);
    add(10, 100, 100, 1);
    play(CPU);
    assert_all_on_time(1);
    for (int frame = 0; frame < 100; frame++)
        assert_int_not_equal(run->results[0][frame].cause, SACCADE_CAUSE_OTHER_SOURCE);
}

/* Plain EDF would serve the flood for as long as it lasts. */
TEST(a_flood_sheds_its_own_frames_under_every_policy_and_gets_what_is_left) {
    for (int policy = OVERLOAD_DROP; policy <= OVERLOAD_QUEUE; policy += OVERLOAD_QUEUE)
        for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
            scenario *flood = begin(1900, 1, 1, 2);
            flood->policy = policy;
            flood->camera = true;
            add(19, 100, 100, 30);
            add(38, 50, 50, 10);
            play(on_gpu ? GPU : CPU);
            assert_all_on_time(1);
            assert_all_on_time(2);
            assert_contains(run->notices, "that is more than its deadline");
            assert_in_range(detected(0), 425, 480);
        }
}

TEST(a_source_that_passes_its_stated_rate_gets_that_rate_and_no_right_to_more) {
    begin(1900, 1, 6, 4)->stated_period_ms = 40;
    add(38, 50, 50, 35);
    play(CPU);
    assert_all_on_time(1);
    assert_in_range(detected(0), 1900 / 40, 1900 * 3 / 10 / 4 + 2);
}

TEST(of_like_sources_that_do_not_all_fit_the_last_sheds_frames) {
    begin(100, 20, 20, 8);
    add(100, 20, 20, 8);
    add(100, 20, 20, 8);
    play(CPU);
    assert_all_on_time(0);
    assert_all_on_time(1);
    assert_in_range(detected(2), 45, 55);
    assert_contains(run->notices, "a load of 120%");
    assert_contains(run->notices, "2 may miss its deadline");
}

TEST(a_source_that_grows_too_dear_loses_its_place_and_not_the_others) {
    scenario *growing = begin(190, 10, 10, 2);
    for (int frame = 20; frame < 190; frame++)
        growing->fates[frame].cost_factor = 7;
    add(38, 50, 50, 20);
    play(CPU);
    assert_true(run->said_to_hold[0]);
    assert_in_range(count_of(1, SACCADE_ON_TIME), 36, 38);
    for (int frame = 10; frame < 38; frame++)
        assert_int_equal(run->results[1][frame].status, SACCADE_ON_TIME);
}

TEST(the_place_of_a_source_that_ends_goes_to_one_that_fits) {
    begin(10, 20, 20, 8);
    add(100, 20, 20, 8);
    add(100, 20, 20, 8);
    add(1900, 1, 1, 2)->camera = true;
    play(CPU);
    assert_all_on_time(1);
    assert_false(run->said_to_hold[2]);
    for (int frame = 15; frame < 100; frame++)
        assert_int_equal(run->results[2][frame].status, SACCADE_ON_TIME);
}

TEST(unpaced_sources_take_turns_in_the_time_that_is_left) {
    begin(600, 10, 10, 2)->unpaced = true;
    add(200, 10, 10, 6)->unpaced = true;
    add(100, 20, 20, 5);
    play(CPU);
    assert_all_on_time(2);
    assert_int_equal(detected(0), 600);
    assert_int_equal(detected(1), 200);
    /* The cheaper has more turns, and no more time. */
    assert_in_range(run->results[1][100].capture_ns, run->results[0][100].capture_ns,
                    run->results[0][310].capture_ns);
}

TEST(a_source_that_is_unplugged_leaves_the_others_running) {
    scenario *camera = begin(50, 10, 10, 2);
    camera->camera = camera->fates[7].unplugged = true;
    add(50, 10, 10, 2);
    play(CPU);
    assert_all_on_time(1);
    assert_int_equal(run->counts[0], 8);
    assert_int_equal(run->results[0][7].status, SACCADE_FAILED);
    assert_int_equal(run->results[0][7].cause, SACCADE_CAUSE_SOURCE_LOST);
    assert_int_equal(run->ending.status, SACCADE_ERROR_INPUT);
    assert_string_equal(run->ending.message, "0: it was unplugged");
    assert_contains(run->notices, "0: it was unplugged");
}

TEST(a_caller_that_does_not_collect_is_blamed_and_hears_of_every_frame) {
    scenario *camera = begin(400, 10, 10, 2);
    camera->camera = true;
    camera->fates[0].caller_ms = 3005;
    play((simulated_machine){.own_thread = true});
    assert_int_equal(run->counts[0], 400);
    for (int frame = 3; frame <= 300; frame++) {
        assert_int_equal(run->results[0][frame].status, SACCADE_DROPPED);
        assert_int_equal(run->results[0][frame].cause, SACCADE_CAUSE_SINK);
    }
    assert_int_equal(run->results[0][399].status, SACCADE_ON_TIME);
}

static void assert_misses_blame(int index, const char *stage) {
    for (const saccade_result *result = run->results[index];
         result < run->results[index] + run->counts[index]; result++)
        if (result->status != SACCADE_ON_TIME) {
            assert_int_equal(result->cause, SACCADE_CAUSE_USER_STAGE);
            assert_string_equal(result->waited_for, stage);
        }
}

TEST(a_stage_of_three_periods_costs_only_its_own_frames_and_is_blamed) {
    for (int variant = 0; variant < 8; variant++) {
        scenario *slow = begin(60, 20, 20, 4);
        slow->boxes_stage_ms = 1;
        slow->results_stage_ms = 60;
        slow->camera = variant & 1;
        slow->policy = variant & 2 ? OVERLOAD_QUEUE : OVERLOAD_DROP;
        add(60, 20, 20, 8);
        play(variant & 4 ? GPU : CPU);
        assert_all_on_time(1);
        assert_true(run->said_to_hold[1] && !run->said_to_hold[0]);
        assert_contains(run->notices, "takes 65000 us (61000 us of it in your stages)");
        assert_true(detected(0) >= 15 && !count_of(0, SACCADE_ON_TIME));
        assert_misses_blame(0, "late");
    }
}

TEST(a_stuck_stage_fails_its_frame_and_sheds_the_next_until_it_returns) {
    scenario *camera = begin(400, 20, 20, 2);
    camera->camera = true;
    camera->boxes_stage_ms = 1;
    camera->fates[10].stage_stalled_ms = 7000;
    add(400, 20, 20, 8);
    play(CPU);
    assert_all_on_time(1);
    assert_int_equal(run->results[0][10].status, SACCADE_FAILED);
    assert_int_equal(count_of(0, SACCADE_DROPPED), 350);
    assert_int_equal(count_of(0, SACCADE_ON_TIME), 49);
    assert_misses_blame(0, "early");
    assert_contains(run->notices, "0: stage early: it has not returned after 5 s");
}

TEST(an_unpaced_file_waits_for_its_stage_however_long) {
    scenario *file = begin(3, 20, 20, 2);
    file->unpaced = true;
    file->results_stage_ms = 30000;
    add(100, 20, 20, 8);
    play(CPU);
    assert_all_on_time(1);
    assert_int_equal(detected(0), 3);
}

TEST(degrade_leaves_room_for_a_stage) {
    scenario *script = begin(50, 20, 20, 12);
    memcpy(script->cost_ms, (int[]){12, 7, 3, 2, 1}, sizeof script->cost_ms);
    script->policy = OVERLOAD_DEGRADE;
    script->results_stage_ms = 10;
    play(CPU);
    assert_all_on_time(0);
    assert_int_equal(run->results[0][49].level, 1);
}

enum {
    RUN_MS = 1200
};

static void add_at_random(uint64_t *seed, bool behaves) {
    const int period_ms = behaves ? random_between(seed, 10, 100) : random_between(seed, 1, 12);
    const int cost_ms =
        behaves ? random_between(seed, 1, period_ms / 4) : random_between(seed, 1, 12);
    scenario *script =
        add(RUN_MS / period_ms, period_ms,
            random_between(seed, behaves ? period_ms / 2 : 1, 2 * period_ms), cost_ms);
    script->policy = random_between(seed, 0, 1) ? OVERLOAD_DROP : OVERLOAD_QUEUE;
    script->camera = random_between(seed, 0, 1);
    script->first_frame_ms = random_between(seed, 0, period_ms);
    if (!behaves && !random_between(seed, 0, 2))
        script->stated_period_ms = random_between(seed, 20, 100);
    const int longest_stage_ms = behaves ? period_ms / 4 : 3 * period_ms;
    if (!random_between(seed, 0, 4))
        script->boxes_stage_ms = random_between(seed, 1, longest_stage_ms);
    if (!random_between(seed, 0, 2))
        script->results_stage_ms = random_between(seed, 1, longest_stage_ms);
}

static simulated_machine begin_at_random(uint64_t *seed) {
    script_count = 0;
    for (int count = random_between(seed, 2, 8); count > 0; count--)
        add_at_random(seed, random_between(seed, 0, 2));
    simulated_machine machine = {.is_gpu = random_between(seed, 0, 1)};
    machine.step_ms = random_between(seed, 0, 3);
    machine.own_thread = random_between(seed, 0, 1);
    return machine;
}

/* A source ends and a heavier one fits, in the first three; two frames start together, in the next
 * two; spare frames come between those of a source that is behind, in the last. */
static const uint64_t RARE_SEEDS[] = {0x8e7952169853c1c4, 0x23122b4cfcad4662, 0xde81500e02318e07,
                                      0x8a8a34ff33613719, 0xac7c4f107f705244, 0x1be00c3c8c1fa7cd};

typedef struct {
    int promises, beside_overload, with_stages;
} promise_counts;

static void check_promises(int round, promise_counts *counts) {
    bool overloaded = false;
    for (int index = 0; index < script_count; index++)
        overloaded |= count_of(index, SACCADE_ON_TIME) < scripts[index].frames / 2;
    for (int index = 0; index < script_count; index++) {
        if (!run->said_to_hold[index] || scripts[index].stated_period_ms)
            continue;
        if (count_of(index, SACCADE_ON_TIME) != scripts[index].frames)
            fail_msg("round %d: source %d has %d of %d on time", round, index,
                     count_of(index, SACCADE_ON_TIME), scripts[index].frames);
        counts->promises++;
        counts->with_stages += scripts[index].boxes_stage_ms || scripts[index].results_stage_ms;
        counts->beside_overload += overloaded;
    }
}

TEST(a_deadline_that_is_said_to_hold_does_whatever_the_others_do) {
    promise_counts counts = {0};
    const uint64_t rare_count = sizeof RARE_SEEDS / sizeof *RARE_SEEDS;
    for (uint64_t round = 0, seed = 1; round < 250 + rare_count; round++) {
        if (round >= 250)
            seed = RARE_SEEDS[round - 250];
        play(begin_at_random(&seed));
        check_promises((int)round, &counts);
    }
    assert_true(counts.promises > 300 && counts.beside_overload > 150 && counts.with_stages > 80);
}

/* Its next frame often comes while the last one runs, and so cannot yet ask for the GPU. */
TEST(a_heavy_source_with_a_deadline_of_several_periods_holds_on_a_gpu) {
    int promises = 0;
    for (uint64_t round = 0, seed = 3; round < 200; round++) {
        const int period_ms = random_between(&seed, 8, 40),
                  deadline_ms = random_between(&seed, 2 * period_ms, 3 * period_ms),
                  cost_ms = random_between(&seed, period_ms / 2, period_ms * 85 / 100);
        begin(RUN_MS / period_ms, period_ms, deadline_ms, cost_ms)->policy = OVERLOAD_QUEUE;
        for (int count = random_between(&seed, 1, 3); count > 0; count--)
            add_at_random(&seed, random_between(&seed, 0, 1));
        play(GPU);
        check_promises((int)round, &(promise_counts){0});
        promises += run->said_to_hold[0];
    }
    assert_true(promises > 50);
}

TEST(a_crowd_keeps_its_promises_too) {
    promise_counts counts = {0};
    for (uint64_t round = 0, seed = 4; round < 40; round++) {
        script_count = 0;
        for (int count = random_between(&seed, 17, MOST_SOURCES - 2); count > 0; count--) {
            const int period_ms = random_between(&seed, 60, 90);
            add(RUN_MS / period_ms, period_ms, period_ms, random_between(&seed, 1, 3))
                ->first_frame_ms = round % 2 ? 0 : random_between(&seed, 0, period_ms);
        }
        for (int count = random_between(&seed, 0, 2); count > 0; count--)
            add(RUN_MS / 4, 4, 80, random_between(&seed, 2, 5))->policy = OVERLOAD_DROP;
        play(GPU);
        check_promises((int)round, &counts);
    }
    assert_true(counts.promises > 500 && counts.beside_overload > 150);
}

static void add_faults(uint64_t *seed, scenario *script) {
    script->decode_ms = random_between(seed, 0, 3);
    for (frame_fate *fate = script->fates + 1; fate < script->fates + script->frames; fate++) {
        int *const DELAYS[] = {&fate->bytes_late_ms, &fate->overslept_ms, &fate->stalled_ms,
                               &fate->caller_ms, &fate->stage_stalled_ms};
        const int fault = random_between(seed, 0, 200);
        if (fault < 5)
            *DELAYS[fault] = random_between(seed, 1, 60);
        fate->lost = fault == 7;
        fate->corrupt = fault == 5;
        fate->stage_fails = fault == 6;
    }
}

static void check_result(int index, const saccade_result *result) {
    const scenario *script = &scripts[index];
    const frame_fate *fate = &script->fates[result->frame];
    const bool has_stages = script->boxes_stage_ms || script->results_stage_ms,
               blames_stage = result->cause == SACCADE_CAUSE_USER_STAGE;
    assert_true(has_stages || !blames_stage);
    assert_int_equal(result->cause == SACCADE_CAUSE_OTHER_SOURCE || blames_stage,
                     result->waited_for != NULL);
    assert_true(!result->waited_for || *result->waited_for - '0' != index);
    assert_int_equal(result->status == SACCADE_ON_TIME, result->cause == SACCADE_CAUSE_NONE);
    if (result->status == SACCADE_DROPPED || result->status == SACCADE_FAILED) {
        assert_true(script->policy != OVERLOAD_QUEUE || script->camera || fate->lost ||
                    fate->corrupt || (fate->stage_fails && blames_stage));
        return;
    }
    assert_false(has_stages && fate->stage_fails);
    int64_t sum_ns = run->user_ns[index][result->frame];
    assert_true(sum_ns >= NS_PER_MS * (script->boxes_stage_ms + script->results_stage_ms));
    for (int stage = 0; stage < SACCADE_STAGE_COUNT; stage++)
        sum_ns += later_ns(result->stage_ns[stage], 0);
    assert_int_equal(sum_ns, result->latency_ns);
    assert_int_equal(result->status == SACCADE_LATE, sum_ns > script->deadline_ms * NS_PER_MS);
}

TEST(every_frame_of_every_source_is_accounted_for_and_none_starves) {
    for (uint64_t round = 0, seed = 2; round < 150; round++) {
        const simulated_machine machine = begin_at_random(&seed);
        for (int index = 0; index < script_count; index++)
            add_faults(&seed, &scripts[index]);
        play(machine);
        assert_int_equal(run->ending.status, SACCADE_END);
        for (int index = 0; index < script_count; index++) {
            assert_int_equal(run->counts[index], scripts[index].frames);
            assert_true(detected(index) > 1);
            for (int frame = 0; frame < run->counts[index]; frame++)
                check_result(index, &run->results[index][frame]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_earliest_deadline_goes_first),
        cmocka_unit_test(four_frames_overlap_only_where_over_sixteen_sources_are_about_as_urgent),
        cmocka_unit_test(on_the_cpu_an_urgent_frame_cuts_in_between_the_steps_of_a_long_one),
        cmocka_unit_test(a_miss_names_the_source_that_it_waited_for),
        cmocka_unit_test(a_source_that_is_too_slow_for_itself_blames_no_other),
        cmocka_unit_test(a_flood_sheds_its_own_frames_under_every_policy_and_gets_what_is_left),
        cmocka_unit_test(a_source_that_passes_its_stated_rate_gets_that_rate_and_no_right_to_more),
        cmocka_unit_test(of_like_sources_that_do_not_all_fit_the_last_sheds_frames),
        cmocka_unit_test(a_source_that_grows_too_dear_loses_its_place_and_not_the_others),
        cmocka_unit_test(the_place_of_a_source_that_ends_goes_to_one_that_fits),
        cmocka_unit_test(unpaced_sources_take_turns_in_the_time_that_is_left),
        cmocka_unit_test(a_source_that_is_unplugged_leaves_the_others_running),
        cmocka_unit_test(a_caller_that_does_not_collect_is_blamed_and_hears_of_every_frame),
        cmocka_unit_test(a_stage_of_three_periods_costs_only_its_own_frames_and_is_blamed),
        cmocka_unit_test(a_stuck_stage_fails_its_frame_and_sheds_the_next_until_it_returns),
        cmocka_unit_test(an_unpaced_file_waits_for_its_stage_however_long),
        cmocka_unit_test(degrade_leaves_room_for_a_stage),
        cmocka_unit_test(a_deadline_that_is_said_to_hold_does_whatever_the_others_do),
        cmocka_unit_test(a_heavy_source_with_a_deadline_of_several_periods_holds_on_a_gpu),
        cmocka_unit_test(a_crowd_keeps_its_promises_too),
        cmocka_unit_test(every_frame_of_every_source_is_accounted_for_and_none_starves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
