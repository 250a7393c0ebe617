/* The overload policies and the causes of misses, against timelines worked out on paper. */
#include "simulation/simulation.h"

#include "platform/os/clock.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <stdio.h>

static scenario script;

static void begin(int policy, int frames, int period_ms, int deadline_ms, int cost_ms) {
    script = (scenario){.policy = policy,
                        .frames = frames,
                        .period_ms = period_ms,
                        .deadline_ms = deadline_ms,
                        .cost_ms = {cost_ms}};
}

/* Each frame as its latency in ms, or x if dropped and ! if failed; then the cause of a miss. */
static const char *story(void) {
    static const char *const CAUSES[SACCADE_CAUSE_COUNT] = {"",    "source",  "queue", "decode",
                                                            "gpu", "cpu",     "host",  "sink",
                                                            "bad", "stopped", "lost",  "other"};
    static char text[1000];
    const saccade_result *results = simulate(&script);
    int used = 0;
    for (const saccade_result *result = results; result < results + script.frames; result++) {
        char latency[24] = "x";
        if (result->status == SACCADE_FAILED)
            latency[0] = '!';
        else if (result->status != SACCADE_DROPPED)
            snprintf(latency, sizeof latency, "%d", (int)(result->latency_ns / NS_PER_MS));
        used += snprintf(text + used, sizeof text - (size_t)used, "%s%s%s%s", used ? " " : "",
                         latency, result->cause ? ":" : "", CAUSES[result->cause]);
    }
    return text;
}

/* The detector is free at 23, 46, 69 and 92 ms, and takes the frames of 20, 40, 60 and 90 ms. */
TEST(drop_takes_the_newest_frame) {
    begin(OVERLOAD_DROP, 10, 10, 30, 23);
    assert_string_equal(story(), "23 x:queue 26 x:queue 29 x:queue 32:queue x:queue x:queue 25");
}

TEST(queue_keeps_every_frame_and_its_lag_grows) {
    begin(OVERLOAD_QUEUE, 1000, 10, 30, 23);
    const saccade_result *results = simulate(&script);
    for (int frame = 0; frame < script.frames; frame++) {
        assert_int_equal(results[frame].latency_ns, (23 + 13 * frame) * NS_PER_MS);
        assert_int_equal(results[frame].stage_ns[SACCADE_STAGE_QUEUE], NS_PER_MS * 13 * frame);
        assert_int_equal(results[frame].cause, frame ? SACCADE_CAUSE_QUEUEING : SACCADE_CAUSE_NONE);
    }
}

TEST(an_unpaced_source_waits_and_loses_nothing) {
    begin(OVERLOAD_DROP, 4, 10, 30, 23);
    script.unpaced = true;
    script.decode_ms = 2;
    script.caller_ms = 100;
    assert_string_equal(story(), "25 25 25 25");
}

/* Each frame after the stall wins back 6 ms. */
TEST(a_stall_shows_in_every_frame_that_it_delays) {
    begin(OVERLOAD_QUEUE, 8, 10, 10, 4);
    script.fates[1].stalled_ms = 25;
    assert_string_equal(story(), "4 29:cpu 23:queue 17:queue 11:queue 5 4 4");
}

TEST(the_detectors_own_delays_are_told_apart) {
    begin(OVERLOAD_DROP, 7, 20, 10, 4);
    script.fates[1].preempted_ms = 9;
    script.fates[3].gpu_ms = 9;
    script.fates[5].corrupt = true;
    assert_string_equal(story(), "4 13:host 4 13:gpu 4 !:bad 4");
}

TEST(the_cause_is_what_grew_and_not_what_is_longest) {
    begin(OVERLOAD_DROP, 3, 40, 22, 20);
    script.fates[2].bytes_late_ms = 3;
    assert_string_equal(story(), "20 20 23:source");
}

/* Frame 1 arrives at 55 ms, and with it all up to frame 5. */
TEST(a_stalled_source_is_blamed_for_what_it_delays_or_overtakes) {
    begin(OVERLOAD_DROP, 8, 10, 10, 4);
    script.fates[1].bytes_late_ms = 45;
    assert_string_equal(story(), "4 49:source x:source x:source x:source 13:source 7 4");
    script.policy = OVERLOAD_QUEUE;
    assert_string_equal(story(),
                        "4 49:source 43:source 37:source 31:source 25:queue 19:queue 13:queue");
}

TEST(frames_slept_through_are_the_hosts_doing) {
    begin(OVERLOAD_DROP, 7, 10, 10, 4);
    script.fates[1].overslept_ms = 48;
    assert_string_equal(story(), "4 x:host x:host x:host x:host 12:host 6");
}

/* Decodes start at 0, 23, 46 and 69 ms. */
TEST(a_slow_decoder_skips_to_the_newest_frame) {
    begin(OVERLOAD_DROP, 7, 10, 10, 4);
    script.decode_ms = 23;
    assert_string_equal(story(),
                        "27:decode x:decode 30:decode x:decode 33:decode x:decode 36:decode");
}

/* The caller is back at 59 ms. */
TEST(a_slow_caller_is_blamed_for_drops) {
    begin(OVERLOAD_DROP, 7, 10, 10, 4);
    script.fates[1].caller_ms = 45;
    assert_string_equal(story(), "4 4 x:sink x:sink x:sink 13:sink 7");
}

TEST(a_slow_caller_is_blamed_for_the_whole_queue_that_it_builds) {
    begin(OVERLOAD_QUEUE, 300, 10, 10, 4);
    script.caller_ms = 16;
    const saccade_result *results = simulate(&script);
    for (int frame = 1; frame < script.frames; frame++) {
        assert_int_equal(results[frame].latency_ns, (4 + 10 * frame) * NS_PER_MS);
        assert_int_equal(results[frame].cause, SACCADE_CAUSE_SINK);
    }
}

/* The timeline of drop_takes_the_newest_frame, 12 ms later. */
TEST(a_cameras_readout_is_not_blamed_for_a_slow_detector) {
    begin(OVERLOAD_DROP, 10, 10, 42, 23);
    script.camera = true;
    script.readout_ms = 12;
    assert_string_equal(story(), "35 x:queue 38 x:queue 41 x:queue 44:queue x:queue x:queue 37");
}

TEST(a_cameras_losses_are_its_own) {
    begin(OVERLOAD_DROP, 6, 10, 20, 4);
    script.camera = true;
    script.readout_ms = 6;
    script.fates[1].lost = script.fates[2].lost = script.fates[5].lost = true;
    assert_string_equal(story(), "10 x:lost x:lost 10 10 x:lost");
}

/* Of six slots, one is kept to capture into. The detector is free again at 75 ms. */
TEST(a_camera_overflows_a_queue) {
    begin(OVERLOAD_QUEUE, 10, 10, 100, 4);
    script.camera = true;
    script.fates[0].stalled_ms = 71;
    assert_string_equal(story(), "75 69 63 57 51 x:queue x:queue x:queue 15 9");
}

TEST(a_caller_away_for_more_frames_than_the_backlog_has_entries_hears_of_each) {
    for (int camera = 0; camera < 2; camera++) {
        begin(OVERLOAD_DROP, 1900, 10, 10, 2);
        script.camera = camera;
        script.fates[0].caller_ms = 18001;
        script.fates[1200].lost = script.fates[1300].corrupt = camera;
        const saccade_result *results = simulate(&script);
        for (int frame = 1; frame < 1800; frame++) {
            assert_int_equal(results[frame].capture_ns, NS_PER_MS * 10 * frame);
            assert_int_not_equal(results[frame].status, SACCADE_ON_TIME);
            assert_int_equal(results[frame].cause, SACCADE_CAUSE_SINK);
        }
        assert_int_equal(results[1899].status, SACCADE_ON_TIME);
    }
}

static void begin_degrade(int frames, int period_ms, int deadline_ms) {
    begin(OVERLOAD_DEGRADE, frames, period_ms, deadline_ms, 20);
    memcpy(script.cost_ms, (int[]){20, 12, 6, 3, 2}, sizeof script.cost_ms);
}

/* Twice the sustainable rate, and 0.6 of a frame's time. Level 1 would fit, but not the rate. */
TEST(degrade_steps_down_before_the_first_miss) {
    begin_degrade(200, 10, 12);
    const saccade_result *results = simulate(&script);
    for (int frame = 0; frame < script.frames; frame++) {
        assert_int_equal(results[frame].level, 2);
        assert_int_equal(results[frame].status, SACCADE_ON_TIME);
    }
}

/* Frames 10 to 29 cost double. After n cheap ones the load is 1 + 0.95^n, and level 0 fits in 65%
 * of 40 ms from n = 24, which is frame 54. The fifteenth such frame is 68. */
TEST(degrade_steps_up_only_after_room_has_lasted) {
    begin_degrade(100, 40, 40);
    for (int frame = 10; frame < 30; frame++)
        script.fates[frame].cost_factor = 2;
    const saccade_result *results = simulate(&script);
    for (int frame = 0; frame < script.frames; frame++) {
        assert_int_equal(results[frame].level, frame > 10 && frame < 68);
        assert_int_equal(results[frame].status, SACCADE_ON_TIME);
    }
}

/* Costs that swing across the line for staying, 32 ms, never reach the one for stepping up. */
TEST(degrade_does_not_flap) {
    begin_degrade(500, 40, 40);
    for (int frame = 0; frame < script.frames; frame++)
        script.fates[frame].cost_factor = frame % 100 ? 1.4 : 1.7;
    const saccade_result *results = simulate(&script);
    for (int frame = 1; frame < script.frames; frame++)
        assert_int_equal(results[frame].level, 1);
}

/* Frame 5 ends at 635 ms, which leaves frame 15 five: room for 2 ms doubled, and no more. */
TEST(one_stall_hurries_one_frame_and_costs_one_level) {
    begin_degrade(100, 40, 40);
    script.fates[5].stalled_ms = 415;
    const saccade_result *results = simulate(&script);
    assert_int_equal(results[15].level, 4);
    assert_int_equal(results[15].status, SACCADE_ON_TIME);
    assert_int_equal(results[16].level, 1);
    assert_int_equal(results[99].level, 0);
}

TEST(degrade_does_not_count_on_a_still_scene) {
    begin_degrade(400, 40, 16);
    for (int frame = 1; frame < 399; frame++)
        script.fates[frame] = (frame_fate){.gated = true, .cost_factor = 0.1};
    const saccade_result *results = simulate(&script);
    assert_int_equal(results[399].level, 1);
    assert_int_equal(results[399].status, SACCADE_ON_TIME);
}

TEST(with_no_warm_up_the_first_frame_gives_the_costs) {
    degrade_policy policy = {.levels = 3, .deadline_ns = 10000, .cost_ns = {100, 50, 25}};
    assert_int_equal(degrade_choose(&policy, 0), 0);
    degrade_learn(&policy, 0, 20000, true);
    assert_int_equal(degrade_choose(&policy, 0), 2);
}

static int rarely_ms(uint64_t *seed, int most_ms) {
    return random_between(seed, 0, 40) ? 0 : random_between(seed, 1, most_ms);
}

static void begin_at_random(uint64_t *seed) {
    const int frames = random_between(seed, 1, 900), period_ms = random_between(seed, 1, 12);
    begin_degrade(frames, period_ms, random_between(seed, 1, 40));
    script.policy = random_between(seed, OVERLOAD_DROP, OVERLOAD_QUEUE);
    script.camera = random_between(seed, 0, 1);
    script.readout_ms = script.camera ? random_between(seed, 0, 15) : 0;
    script.decode_ms = random_between(seed, 0, 8);
    for (int frame = 1; frame < frames; frame++) {
        frame_fate *fate = &script.fates[frame];
        fate->bytes_late_ms = rarely_ms(seed, 50);
        fate->overslept_ms = rarely_ms(seed, 50);
        fate->preempted_ms = rarely_ms(seed, 50);
        fate->caller_ms = rarely_ms(seed, 50);
        fate->lost = rarely_ms(seed, 1);
        fate->corrupt = rarely_ms(seed, 1);
    }
    script.fates[0].caller_ms = random_between(seed, 0, 3) ? 0 : 700 * period_ms;
}

static void check_result(const saccade_result *result) {
    const frame_fate *fate = &script.fates[result->frame];
    assert_int_equal(result->capture_ns, (int64_t)result->frame * script.period_ms * NS_PER_MS);
    assert_int_equal(result->status == SACCADE_ON_TIME, result->cause == SACCADE_CAUSE_NONE);
    assert_true(result->cause != SACCADE_CAUSE_SOURCE_LOST || fate->lost);
    assert_true(result->status != SACCADE_FAILED || fate->corrupt);
    if (result->status == SACCADE_DROPPED || result->status == SACCADE_FAILED) {
        assert_true(script.policy != OVERLOAD_QUEUE || script.camera || fate->lost ||
                    fate->corrupt);
        return;
    }
    int64_t sum_ns = 0;
    for (int stage = 0; stage < SACCADE_STAGE_COUNT; stage++)
        sum_ns += result->stage_ns[stage] == SACCADE_NOT_MEASURED ? 0 : result->stage_ns[stage];
    assert_int_equal(sum_ns, result->latency_ns);
    assert_int_equal(result->status == SACCADE_LATE, sum_ns > script.deadline_ms * NS_PER_MS);
    assert_int_equal(result->preempted_ns, fate->preempted_ms * NS_PER_MS);
    assert_false(fate->lost || fate->corrupt);
}

TEST(every_frame_is_accounted_for_whatever_happens) {
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        begin_at_random(&seed);
        const saccade_result *results = simulate(&script);
        for (int frame = 0; frame < script.frames; frame++)
            check_result(&results[frame]);
    }
}

TEST(drop_bounds_the_age_of_results_at_any_rate) {
    for (uint64_t round = 0, seed = 2; round < 100; round++) {
        const int period_ms = random_between(&seed, 1, 20);
        begin(OVERLOAD_DROP, 500, period_ms, 1000, random_between(&seed, 1, 60));
        const saccade_result *results = simulate(&script);
        const int64_t bound_ns = (script.cost_ms[0] + period_ms) * NS_PER_MS;
        /* No newer frame comes to replace the last. */
        for (int frame = 0; frame < script.frames - 1; frame++)
            assert_true(results[frame].latency_ns <= bound_ns);
        assert_int_equal(results[script.frames - 1].status, SACCADE_ON_TIME);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drop_takes_the_newest_frame),
        cmocka_unit_test(queue_keeps_every_frame_and_its_lag_grows),
        cmocka_unit_test(an_unpaced_source_waits_and_loses_nothing),
        cmocka_unit_test(a_stall_shows_in_every_frame_that_it_delays),
        cmocka_unit_test(the_detectors_own_delays_are_told_apart),
        cmocka_unit_test(the_cause_is_what_grew_and_not_what_is_longest),
        cmocka_unit_test(a_stalled_source_is_blamed_for_what_it_delays_or_overtakes),
        cmocka_unit_test(frames_slept_through_are_the_hosts_doing),
        cmocka_unit_test(a_slow_decoder_skips_to_the_newest_frame),
        cmocka_unit_test(a_slow_caller_is_blamed_for_drops),
        cmocka_unit_test(a_slow_caller_is_blamed_for_the_whole_queue_that_it_builds),
        cmocka_unit_test(a_cameras_readout_is_not_blamed_for_a_slow_detector),
        cmocka_unit_test(a_cameras_losses_are_its_own),
        cmocka_unit_test(a_camera_overflows_a_queue),
        cmocka_unit_test(a_caller_away_for_more_frames_than_the_backlog_has_entries_hears_of_each),
        cmocka_unit_test(degrade_steps_down_before_the_first_miss),
        cmocka_unit_test(degrade_steps_up_only_after_room_has_lasted),
        cmocka_unit_test(degrade_does_not_flap),
        cmocka_unit_test(one_stall_hurries_one_frame_and_costs_one_level),
        cmocka_unit_test(degrade_does_not_count_on_a_still_scene),
        cmocka_unit_test(with_no_warm_up_the_first_frame_gives_the_costs),
        cmocka_unit_test(every_frame_is_accounted_for_whatever_happens),
        cmocka_unit_test(drop_bounds_the_age_of_results_at_any_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
