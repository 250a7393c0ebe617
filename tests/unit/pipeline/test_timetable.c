/* When frames are released, and when a run ends. */
#include "pipeline/stream/timetable.h"

#include "platform/os/clock.h"
#include "tests/support/check.h"

static const int64_t START_NS = 7 * NS_PER_S;
static missed_frames lost;
static frame_timing timing;

/* `options` is names and values in turn, up to a NULL. */
static timetable timetable_for(source_facts facts, const char *const *options) {
    static saccade_settings settings;
    saccade_error error;
    settings = DEFAULT_SETTINGS;
    for (; *options; options += 2)
        assert_ok(saccade_settings_set(&settings, options[0], options[1], &error));
    timetable times = timetable_make(&settings, &facts);
    times.start_ns = START_NS;
    return times;
}

#define TIMETABLE(facts, ...) timetable_for((facts), (const char *const[]){__VA_ARGS__, NULL})

static const source_facts CLIP = {.fps = 25}, STILLS = {.stills = true},
                          CAMERA = {.fps = 25, .live = true, .start_of_frame = true};

static bool issue(timetable *times, int64_t time_ms, uint64_t lost_before) {
    const source_frame frame = {.time_ns = time_ms < 0 ? SACCADE_NOT_MEASURED : time_ms * NS_PER_MS,
                                .dequeued_ns = SACCADE_NOT_MEASURED,
                                .lost_before = lost_before};
    return timetable_issue(times, &frame, START_NS + 5, &lost, &timing);
}

TEST(pace_and_deadline_follow_the_source_unless_set) {
    const struct {
        timetable times;
        int pace;
        int64_t period_us, deadline_us;
    } cases[] = {
        {TIMETABLE(CLIP, NULL), PACE_RECORDED, 40000, 40000},
        {TIMETABLE(CLIP, "pace", "100"), PACE_FIXED, 10000, 10000},
        {TIMETABLE(CLIP, "pace", "none"), PACE_NONE, 0, 40000},
        {TIMETABLE(CLIP, "deadline", "500us"), PACE_RECORDED, 40000, 500},
        {TIMETABLE(STILLS, NULL), PACE_NONE, 0, 33000},
        {TIMETABLE(STILLS, "pace", "recorded", "fps", "10"), PACE_RECORDED, 100000, 100000},
        {TIMETABLE(CAMERA, "pace", "none"), PACE_LIVE, 40000, 80000},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        assert_int_equal(cases[index].times.pace, cases[index].pace);
        assert_int_equal(cases[index].times.period_ns, cases[index].period_us * NS_PER_US);
        assert_int_equal(cases[index].times.deadline_ns, cases[index].deadline_us * NS_PER_US);
    }
}

TEST(rounding_does_not_add_up) {
    timetable times = TIMETABLE(CLIP, "pace", "30000/1001");
    for (int frame = 0; frame <= 300000; frame++)
        assert_true(issue(&times, -1, 0));
    assert_int_equal(timing.release_ns, START_NS + 10010 * NS_PER_S);
    /* The gate and the tracks go by the clip's own time. */
    assert_int_equal(timing.media_ns, 12000 * NS_PER_S);
}

TEST(a_loop_begins_one_period_after_the_last_frame) {
    timetable times = TIMETABLE(CLIP, NULL);
    for (int loop = 0; loop < 3; loop++) {
        assert_true(issue(&times, 0, 0) && issue(&times, 55, 0));
        assert_int_equal(timing.number, 2 * loop + 1);
        assert_int_equal(timing.release_ns, START_NS + (95 * loop + 55) * NS_PER_MS);
        timetable_begin_loop(&times);
    }
}

TEST(a_gap_is_spread_over_its_time) {
    timetable times = TIMETABLE(CLIP, NULL);
    assert_true(issue(&times, 0, 0) && issue(&times, 200, 3));
    assert_int_equal(lost.first, 1);
    assert_int_equal(lost.count, 3);
    assert_int_equal(lost.release_ns, START_NS + 50 * NS_PER_MS);
    assert_int_equal(lost.last_release_ns, START_NS + 150 * NS_PER_MS);
    assert_int_equal(timing.number, 4);
}

TEST(limits_cut_a_gap_short) {
    timetable by_frames = TIMETABLE(CLIP, "frames", "3"),
              by_time = TIMETABLE(CLIP, "duration", "150ms");
    for (int which = 0; which < 2; which++) {
        timetable *times = which ? &by_time : &by_frames;
        assert_true(issue(times, 0, 0));
        assert_false(issue(times, 200, 3));
        assert_int_equal(lost.count, 2);
    }
}

TEST(a_duration_leaves_out_the_frame_at_its_end) {
    timetable times = TIMETABLE(CLIP, "duration", "1s");
    int frames = 0;
    while (issue(&times, -1, 0))
        frames++;
    assert_int_equal(frames, 25);
}

TEST(the_last_frame_is_never_overtaken) {
    timetable times = TIMETABLE(CLIP, "frames", "2");
    assert_true(issue(&times, -1, 0));
    assert_false(timetable_is_overtaken(&times, &timing, START_NS + 39 * NS_PER_MS));
    assert_true(timetable_is_overtaken(&times, &timing, START_NS + 40 * NS_PER_MS));
    assert_true(issue(&times, -1, 0));
    assert_false(timetable_is_overtaken(&times, &timing, START_NS + NS_PER_S));
}

TEST(what_a_camera_lost_before_the_run_is_not_counted) {
    timetable times = TIMETABLE(CAMERA, NULL);
    assert_true(issue(&times, 7000, 9));
    assert_int_equal(lost.count, 0);
    assert_int_equal(timing.number, 0);
}

TEST(frames_that_a_camera_held_during_a_preemption_are_the_hosts_doing) {
    timetable times = TIMETABLE(CAMERA, NULL);
    timetable_spent(&times, SACCADE_CAUSE_SOURCE_LATE, 200 * NS_PER_MS, 160 * NS_PER_MS);
    for (int frame = 0; frame < 3; frame++) {
        timing = (frame_timing){.dequeued_ns = 200 * NS_PER_MS};
        timetable_explain_wait(&times, &timing, timing.dequeued_ns, timing.dequeued_ns);
        assert_int_equal(timing.skip_cause, SACCADE_CAUSE_HOST_PREEMPTED);
        timetable_spent(&times, SACCADE_CAUSE_SOURCE_LATE, 30 * NS_PER_US, 0);
    }
    timetable_spent(&times, SACCADE_CAUSE_SOURCE_LATE, 39 * NS_PER_MS, 0);
    timetable_explain_wait(&times, &timing, timing.dequeued_ns, timing.dequeued_ns);
    assert_int_equal(timing.skip_cause, SACCADE_CAUSE_SOURCE_LATE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pace_and_deadline_follow_the_source_unless_set),
        cmocka_unit_test(rounding_does_not_add_up),
        cmocka_unit_test(a_loop_begins_one_period_after_the_last_frame),
        cmocka_unit_test(a_gap_is_spread_over_its_time),
        cmocka_unit_test(limits_cut_a_gap_short),
        cmocka_unit_test(a_duration_leaves_out_the_frame_at_its_end),
        cmocka_unit_test(the_last_frame_is_never_overtaken),
        cmocka_unit_test(what_a_camera_lost_before_the_run_is_not_counted),
        cmocka_unit_test(frames_that_a_camera_held_during_a_preemption_are_the_hosts_doing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
