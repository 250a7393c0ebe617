/* Tracks of faces alone. */
#include "tests/support/check.h"
#include "tests/support/random.h"
#include "tests/unit/people/scene.h"

#include <math.h>

static const int64_t FRAME_NS = NS_PER_S / 30;
static scene view;

static int reset(void **unused __attribute__((unused))) {
    scene_begin(&view, false);
    return 0;
}

static void show(saccade_face *faces, size_t count, int frame) {
    scene_show(&view, frame * FRAME_NS, faces, count, NULL, 0);
}

static saccade_face see(float x, int frame, bool smooth) {
    saccade_face face = face_at(x, 0);
    view.frame.smooth = smooth;
    show(&face, 1, frame);
    return face;
}

static void see_nobody(int first, int end) {
    for (int frame = first; frame < end; frame++)
        show(NULL, 0, frame);
}

TEST(a_brief_miss_keeps_the_id_and_a_long_one_ends_it) {
    assert_int_equal(see(100, 0, false).id, 1);
    see_nobody(1, 20);
    assert_int_equal(see(110, 20, false).id, 1);
    see_nobody(21, 60);
    assert_int_equal(see(110, 60, false).id, 2);
}

TEST(dropped_frames_are_no_misses) {
    assert_int_equal(see(100, 0, false).id, 1);
    assert_int_equal(see(160, 300, false).id, 1);
}

TEST(a_face_far_away_is_another) {
    assert_int_equal(see(100, 0, false).id, 1);
    assert_int_equal(see(300, 1, false).id, 2);
    assert_int_equal(see(100, 2, false).id, 1);
}

TEST(two_who_cross_keep_their_ids_in_any_order) {
    uint64_t seed = 1;
    uint32_t rightward = 0;
    for (int frame = 0; frame < 40; frame++) {
        const int first = random_between(&seed, 0, 1);
        saccade_face faces[2];
        faces[first] = face_at(10.0F * (float)frame + random_signed(&seed), 0);
        faces[1 - first] = face_at(395 - 10.0F * (float)frame + random_signed(&seed), 4);
        show(faces, 2, frame);
        rightward = frame ? rightward : faces[first].id;
        assert_int_equal(faces[first].id, rightward);
        assert_int_equal(faces[1 - first].id, 3 - rightward);
    }
}

TEST(smoothing_follows_a_real_move_at_once) {
    see(100, 0, true);
    assert_true(fabsf(see(101, 1, true).x - 100) < 0.2F);
    assert_true(fabsf(see(125, 2, true).x - 125) < 0.01F);
}

TEST(a_changing_crowd_never_shares_an_id) {
    static saccade_face faces[MAX_TRACKED + 9];
    uint64_t seed = 2;
    for (int frame = 0; frame < 5; frame++) {
        for (int index = 0; index < MAX_TRACKED + 9; index++)
            faces[index] = face_at((float)random_between(&seed, 0, 5000),
                                   (float)random_between(&seed, 0, 5000));
        show(faces, MAX_TRACKED + 9, frame);
        for (int index = 0; index < MAX_TRACKED; index++)
            for (int other = index + 1; other <= MAX_TRACKED; other++)
                require(faces[index].id != faces[other].id);
        assert_int_equal(faces[MAX_TRACKED].id, 0);
    }
}

TEST(a_settled_track_outlasts_two_seconds_of_hiding_and_not_three) {
    for (int frame = 0; frame < 10; frame++)
        see(100, frame, false);
    see_nobody(10, 72);
    assert_true(tracker_remembers(&view.tracks, 1));
    assert_int_equal(see(100, 72, false).id, 1);
    see_nobody(73, 163);
    assert_false(tracker_remembers(&view.tracks, 1));
    assert_int_equal(see(100, 163, false).id, 2);
}

TEST(a_hidden_walker_may_go_on_or_stop) {
    for (int walked_frames = 0; walked_frames <= 60; walked_frames += 15) {
        reset(NULL);
        for (int frame = 0; frame < 20; frame++)
            see(8.0F * (float)frame, frame, false);
        see_nobody(20, 80);
        assert_int_equal(see(8.0F * (float)(20 + walked_frames), 80, false).id, 1);
    }
}

TEST(two_who_cross_while_hidden_keep_their_ids) {
    for (int frame = 0; frame < 80; frame++) {
        saccade_face faces[] = {face_at(4.0F * (float)frame, 0),
                                face_at(320 - 4.0F * (float)frame, 0)};
        const bool hidden = frame >= 20 && frame < 60;
        show(faces, hidden ? 0 : 2, frame);
        require(hidden || (faces[0].id == 1 && faces[1].id == 2));
    }
}

TEST(a_weak_face_continues_a_track_for_ten_seconds_and_starts_none) {
    see(100, 0, false);
    for (int frame = 1; frame < 400; frame++) {
        saccade_face weak[] = {face_at(100 + 3.0F * (float)frame, 0), face_at(100, 300)};
        weak[0].score = weak[1].score = WEAK;
        show(weak, 2, frame);
        assert_int_equal(weak[0].id, frame <= 300);
        assert_int_equal(weak[1].id, 0);
    }
    assert_int_equal(view.tracks.count, 0);
}

TEST(a_weak_face_takes_no_track_from_a_sure_one) {
    see(100, 0, false);
    saccade_face faces[] = {face_at(115, 0), face_at(101, 0)};
    faces[1].score = WEAK;
    show(faces, 2, 1);
    assert_true(faces[0].id == 1 && faces[1].id == 0);
    faces[1].score = 0.4F;
    show(&faces[1], 1, 2);
    assert_int_equal(faces[1].id, 0);
}

TEST(a_change_of_frame_size_keeps_the_id) {
    assert_int_equal(see(1500, 0, true).id, 1);
    view.frame.width = 800;
    view.frame.height = 400;
    saccade_face face = {.x = 600, .width = 16, .height = 20, .score = STRONG};
    show(&face, 1, 1);
    assert_true(face.id == 1 && face.x == 600 && face.height == 20);
}

TEST(a_row_of_people_keeps_its_ids_while_the_camera_shakes) {
    uint64_t seed = 3;
    float origin[2] = {0, 0};
    for (int frame = 0; frame < 200; frame++) {
        const float shift[2] = {90 * random_signed(&seed), 90 * random_signed(&seed)};
        origin[0] += shift[0] + 3 * random_signed(&seed);
        origin[1] += shift[1] + 3 * random_signed(&seed);
        saccade_face faces[4];
        for (int index = 0; index < 4; index++)
            faces[index] = face_at(origin[0] + 70.0F * (float)index, origin[1]);
        const size_t seen = frame >= 50 && frame < 100 ? 2 : 4;
        memcpy(view.frame.shift_px, shift, sizeof shift);
        show(faces, seen, frame);
        for (size_t index = 0; index < seen; index++)
            assert_int_equal(faces[index].id, index + 1);
    }
}

TEST(a_face_that_stays_overrules_a_background_that_moves) {
    view.frame.shift_px[0] = 80;
    for (int frame = 0; frame < 30; frame++)
        assert_int_equal(see(100, frame, false).id, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_brief_miss_keeps_the_id_and_a_long_one_ends_it, reset),
        cmocka_unit_test_setup(dropped_frames_are_no_misses, reset),
        cmocka_unit_test_setup(a_face_far_away_is_another, reset),
        cmocka_unit_test_setup(two_who_cross_keep_their_ids_in_any_order, reset),
        cmocka_unit_test_setup(smoothing_follows_a_real_move_at_once, reset),
        cmocka_unit_test_setup(a_changing_crowd_never_shares_an_id, reset),
        cmocka_unit_test_setup(a_settled_track_outlasts_two_seconds_of_hiding_and_not_three, reset),
        cmocka_unit_test_setup(a_hidden_walker_may_go_on_or_stop, reset),
        cmocka_unit_test_setup(two_who_cross_while_hidden_keep_their_ids, reset),
        cmocka_unit_test_setup(a_weak_face_continues_a_track_for_ten_seconds_and_starts_none,
                               reset),
        cmocka_unit_test_setup(a_weak_face_takes_no_track_from_a_sure_one, reset),
        cmocka_unit_test_setup(a_change_of_frame_size_keeps_the_id, reset),
        cmocka_unit_test_setup(a_row_of_people_keeps_its_ids_while_the_camera_shakes, reset),
        cmocka_unit_test_setup(a_face_that_stays_overrules_a_background_that_moves, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
