/* Which clock a frame's time is on, and how lost frames are told from a slow camera. */
#include "stages/capture/timing/cadence.h"
#include "tests/camera/scene.h"

/* The stand-in stamps a frame at its start, and its clock moves a millisecond at a time. */
static void assert_ages_are_one_period(int count) {
    while (count--) {
        assert_ok(read_frame());
        assert_in_range(frame.dequeued_ns - frame.time_ns, PERIOD_NS - NS_PER_MS,
                        PERIOD_NS + 2 * NS_PER_MS);
    }
}

static void assert_clock(const char *name, bool trusted, bool start_of_frame) {
    const source_facts *facts = source_describe(input);
    assert_contains(facts->clock, name);
    assert_int_equal(facts->clock_trusted, trusted);
    assert_int_equal(facts->start_of_frame, start_of_frame);
}

TEST(a_webcams_time_is_its_drivers) {
    fake_camera *webcam = add_webcam();
    assert_ok(open_camera());
    assert_clock("monotonic", true, true);
    assert_ages_are_one_period(5);
    webcam->buffer_flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
    assert_ok(open_camera());
    assert_clock("monotonic", true, false);
}

TEST(tegras_offset_comes_from_sysfs_and_counts_from_the_raw_clock) {
    add_orin_sensor();
    world.counter_ahead_ns = 0;
    world.raw_ahead_ns = 20 * NS_PER_MS;
    set_offset_file("17980000000\n");
    assert_ok(open_camera());
    assert_clock("Tegra TSC", true, true);
    assert_ages_are_one_period(5);
}

TEST(without_a_sound_sysfs_it_comes_from_the_counter_and_follows_its_slew) {
    fake_camera *sensor = add_orin_sensor();
    set_offset_file("0\n");
    assert_ok(open_camera());
    assert_clock("Tegra TSC", true, true);
    for (int turn = 0; turn < 600; turn++) {
        /* 500 parts in a million, NTP's most. */
        sensor->stamp_offset_ns = world.counter_ahead_ns += PERIOD_NS / 2000;
        assert_ages_are_one_period(1);
    }
}

TEST(a_tegra_that_stamps_on_the_monotonic_clock_is_not_corrected) {
    add_orin_sensor()->stamp_offset_ns = 0;
    assert_ok(open_camera());
    assert_clock("monotonic", true, true);
    assert_ages_are_one_period(5);
}

TEST(an_offset_clock_that_cannot_be_corrected_is_called_unknown) {
    fake_camera *sensor = add_orin_sensor();
    world.counter_ahead_ns = 0;
    const int64_t offsets_ns[] = {TSC_AHEAD_NS, 40 * NS_PER_MS, -NS_PER_S, -TSC_AHEAD_NS};
    for (size_t index = 0; index < 4; index++) {
        sensor->stamp_offset_ns = offsets_ns[index];
        assert_ok(open_camera());
        assert_clock("dequeue", false, false);
        assert_contains(take_events(), "clock_untrusted: ");
        const tally run = read_frames(5);
        assert_int_equal(run.good, 5);
        assert_int_equal(run.oldest_ns, 0);
    }
}

TEST(an_unknown_clock_still_shows_gaps_but_setting_it_is_none) {
    fake_camera *sensor = add_orin_sensor();
    world.counter_ahead_ns = 0;
    assert_ok(open_camera());
    upcoming(sensor, 3)->lost = true;
    assert_int_equal(read_frames(10).lost, 1);
    sensor->stamp_offset_ns += 60 * NS_PER_S;
    assert_int_equal(read_frames(10).lost, 0);
    sensor->stamp_offset_ns -= 30 * NS_PER_S;
    assert_int_equal(read_frames(10).lost, 0);
}

TEST(a_named_clock_is_used_or_is_an_error) {
    add_webcam()->no_stamps = true;
    options.clock = CAPTURE_CLOCK_DRIVER;
    assert_int_equal(open_camera(), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "--capture-clock dequeue");
    options.clock = CAPTURE_CLOCK_DEQUEUE;
    assert_ok(open_camera());
    assert_clock("dequeue", true, false);
    assert_int_equal(read_frames(20).lost, 0);
    assert_string_equal(take_events(), "");
}

TEST(one_implausible_age_fails_its_frame_and_a_run_of_them_ends_the_trust) {
    fake_camera *webcam = add_webcam();
    assert_ok(open_camera());
    upcoming(webcam, 1)->stamp_error_ns = NS_PER_S;
    upcoming(webcam, 4)->stamp_error_ns = -5 * NS_PER_S;
    assert_int_equal(read_frame(), SACCADE_ERROR_FRAME);
    assert_contains(error.message, "implausible age of -0.9");
    tally run = read_frames(10);
    assert_true(run.failed == 1 && run.lost == 0);
    assert_clock("monotonic", true, true);
    webcam->stamp_offset_ns = 60 * NS_PER_S;
    run = read_frames(10);
    assert_true(run.failed == 3 && run.lost == 0);
    assert_false(source_describe(input)->clock_trusted);
    assert_contains(take_events(), "clock_untrusted: ");
}

TEST(a_gap_in_sequence_numbers_is_lost_frames) {
    fake_camera *webcam = add_webcam();
    assert_ok(open_camera());
    webcam->sequence = UINT32_MAX - 1;
    upcoming(webcam, 2)->lost = upcoming(webcam, 3)->lost = true;
    assert_int_equal(read_frames(1).lost, 0);
    assert_int_equal(read_frames(1).lost, 2);
    assert_int_equal(read_frames(20).lost, 0);
    webcam->sequence = 0;
    assert_int_equal(read_frames(3).lost, 0);
    webcam->sequence += 5000;
    assert_int_equal(read_frames(3).lost, 0);
}

TEST(tegra_leaves_no_such_gap_so_time_tells) {
    fake_camera *sensor = add_orin_sensor();
    assert_ok(open_camera());
    upcoming(sensor, 3)->lost = true;
    upcoming(sensor, 10)->lost = upcoming(sensor, 11)->lost = upcoming(sensor, 13)->lost = true;
    upcoming(sensor, 20)->flagged = true;
    assert_int_equal(read_frames(5).lost, 1);
    const tally run = read_frames(30);
    assert_true(run.lost == 3 && run.failed == 1);
    assert_string_equal(take_events(), "");
}

TEST(a_slow_camera_is_blamed_on_the_camera) {
    fake_camera *webcam = add_webcam();
    const int64_t periods_ns[] = {NS_PER_S / 15, NS_PER_S / 24, NS_PER_S / 5};
    const char *messages[] = {"slow_source: the camera gives 15.0 fps instead of the 30",
                              "gives 24.0 fps", "gives 5.0 fps"};
    for (size_t index = 0; index < 3; index++) {
        assert_ok(open_camera());
        assert_int_equal(read_frames(20).lost, 0);
        webcam->slowed_period_ns = periods_ns[index];
        assert_int_equal(read_frames(40).lost, 0);
        const char *events = take_events();
        assert_contains(events, messages[index]);
        assert_string_equal(strchr(events, '\n'), "\n");
        webcam->slowed_period_ns = 0;
        assert_int_equal(read_frames(40).lost, 0);
        assert_contains(take_events(), "back at 30.0 fps");
    }
}

TEST(jitter_is_neither_a_loss_nor_a_change_of_rate) {
    cadence pace = {.period_ns = PERIOD_NS};
    for (uint32_t index = 1; index < 200; index++) {
        const int64_t late_ns = index % 5 == 0 ? PERIOD_NS * 8 / 10 : 4 * NS_PER_MS * (index % 2);
        const cadence_verdict verdict = cadence_add(&pace, index, index * PERIOD_NS + late_ns);
        assert_true(verdict.lost == 0 && !verdict.rate_changed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_webcams_time_is_its_drivers),
        SCENE_TEST(tegras_offset_comes_from_sysfs_and_counts_from_the_raw_clock),
        SCENE_TEST(without_a_sound_sysfs_it_comes_from_the_counter_and_follows_its_slew),
        SCENE_TEST(a_tegra_that_stamps_on_the_monotonic_clock_is_not_corrected),
        SCENE_TEST(an_offset_clock_that_cannot_be_corrected_is_called_unknown),
        SCENE_TEST(an_unknown_clock_still_shows_gaps_but_setting_it_is_none),
        SCENE_TEST(a_named_clock_is_used_or_is_an_error),
        SCENE_TEST(one_implausible_age_fails_its_frame_and_a_run_of_them_ends_the_trust),
        SCENE_TEST(a_gap_in_sequence_numbers_is_lost_frames),
        SCENE_TEST(tegra_leaves_no_such_gap_so_time_tells),
        SCENE_TEST(a_slow_camera_is_blamed_on_the_camera),
        SCENE_TEST(jitter_is_neither_a_loss_nor_a_change_of_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
