/* Persons who have a head, a face or both. */
#include "tests/support/check.h"
#include "tests/support/random.h"
#include "tests/unit/people/scene.h"

#include <math.h>

static const int64_t FRAME_NS = NS_PER_S / 30;
static scene view;

static int reset(void **unused __attribute__((unused))) {
    scene_begin(&view, true);
    return 0;
}

static uint32_t see_head(int frame, float x, float score) {
    saccade_head head = head_at(x, 100, score);
    scene_show(&view, frame * FRAME_NS, NULL, 0, &head, 1);
    return head.id;
}

static void see_nobody(int first, int end) {
    for (int frame = first; frame < end; frame++)
        scene_show(&view, frame * FRAME_NS, NULL, 0, NULL, 0);
}

static int confirmed(void) {
    int count = 0;
    for (int index = 0; index < view.tracks.count; index++)
        count += view.tracks.tracks[index].is_confirmed;
    return count;
}

TEST(walkers_who_turn_and_pass_each_other_keep_one_id_for_head_and_face) {
    for (uint64_t round = 1; round <= 50; round++) {
        uint64_t seed = round;
        uint32_t ids[2] = {0};
        reset(NULL);
        view.frame.smooth = true;
        for (int frame = 0; frame < 120; frame++) {
            saccade_face faces[2];
            saccade_head heads[2];
            size_t face_count = 0, head_count = 0;
            const float places[2] = {400 + 8.0F * (float)frame, 1360 - 8.0F * (float)frame};
            for (int who = 0; who < 2; who++) {
                const float x = places[who] + 2 * random_signed(&seed),
                            y = 300 + 20.0F * (float)who;
                const int shows = frame ? random_between(&seed, 0, 5) : 3;
                if (who && frame > 55 && frame < 65)
                    continue;
                if (shows >= 2)
                    faces[face_count++] = face_at(x, y);
                if (shows <= 4)
                    heads[head_count++] = head_at(x, y, shows % 2 ? STRONG : shows ? PLAIN : WEAK);
            }
            scene_show(&view, frame * FRAME_NS, faces, face_count, heads, head_count);
            for (const person *seen = view.persons.items;
                 seen < view.persons.items + view.persons.count; seen++) {
                const int who = seen->box.y > 294;
                require(seen->track);
                ids[who] = frame ? ids[who] : seen->track->id;
                assert_true(!seen->face || seen->face->id == ids[who]);
                assert_true(!seen->head || seen->head->id == ids[who]);
            }
        }
        assert_int_equal(view.tracks.last_id, 2);
        assert_int_equal(confirmed(), 2);
    }
}

TEST(a_plain_head_is_a_person_only_once_it_moves) {
    uint64_t seed = 1;
    for (int frame = 0; frame < 600; frame++) {
        saccade_head head =
            head_at(500 + 3 * random_signed(&seed), 100, frame % 10 ? PLAIN : STRONG);
        saccade_face face = face_at(500, 100);
        face.score = PLAIN;
        scene_show(&view, frame * FRAME_NS, &face, 1, &head, 1);
    }
    assert_int_equal(confirmed(), 0);
    for (int frame = 0; frame < 30; frame++)
        assert_int_equal(see_head(600 + frame, 500 + 4.0F * (float)frame, PLAIN), 1);
    assert_int_equal(confirmed(), 1);
}

TEST(a_strong_head_needs_a_third_of_a_second) {
    for (int frame = 0; frame < 11; frame++) {
        assert_true(frame > 8 || !confirmed());
        see_head(frame, 500, STRONG);
    }
    assert_int_equal(confirmed(), 1);
}

TEST(a_face_without_a_head_is_a_person_only_if_strong_or_too_small_to_have_one) {
    const struct {
        float score, height;
        int persons;
    } rounds[] = {{PLAIN, 50, 0}, {STRONG, 50, 1}, {PLAIN, 12, 1}};
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        reset(NULL);
        for (int frame = 0; frame < 90; frame++) {
            saccade_face face = face_at(500 + 2.0F * (float)frame, 100);
            face.score = rounds[round].score;
            face.width = face.height = rounds[round].height;
            scene_show(&view, frame * FRAME_NS, &face, 1, NULL, 0);
            assert_int_equal(face.id, 1);
        }
        assert_int_equal(confirmed(), rounds[round].persons);
    }
}

TEST(a_print_on_a_sweater_is_nobody_and_a_child_in_front_is_somebody) {
    for (int is_child = 0; is_child < 2; is_child++) {
        reset(NULL);
        for (int frame = 0; frame < 90; frame++) {
            const float x = 500 + 4.0F * (float)frame;
            saccade_head heads[] = {head_at(x, 100, 0.95F),
                                    head_at(x, 230, is_child ? STRONG : PLAIN)};
            saccade_face face = face_at(x, 230);
            face.score = PLAIN;
            scene_show(&view, frame * FRAME_NS, &face, 1, heads, 2);
        }
        assert_int_equal(confirmed(), 1 + is_child);
    }
}

TEST(a_tiny_head_on_a_body_is_nobody_however_sure) {
    for (int frame = 0; frame < 60; frame++) {
        saccade_head heads[] = {head_at(500, 100, 0.95F), {560, 300, 16, 18, STRONG, 0}};
        scene_show(&view, frame * FRAME_NS, NULL, 0, heads, 2);
    }
    assert_int_equal(confirmed(), 1);
}

TEST(a_second_box_on_a_head_does_not_take_it_over) {
    for (size_t has_lost_neighbour = 0; has_lost_neighbour < 2; has_lost_neighbour++) {
        reset(NULL);
        for (int frame = 0; frame < 30; frame++) {
            saccade_head both[] = {head_at(500, 100, STRONG), head_at(580, 100, STRONG)};
            scene_show(&view, frame * FRAME_NS, NULL, 0, both,
                       1 + (has_lost_neighbour && frame < 15));
        }
        saccade_head heads[] = {head_at(500, 100, STRONG), head_at(530, 100, PLAIN)};
        scene_show(&view, 30 * FRAME_NS, NULL, 0, heads, 2);
        for (int frame = 31; frame < 60; frame++)
            assert_int_equal(see_head(frame, 526, STRONG), 1);
    }
}

TEST(two_abreast_keep_their_ids_behind_a_pillar) {
    for (uint64_t round = 1; round <= 30; round++) {
        uint64_t seed = round;
        reset(NULL);
        const int hidden_from[2] = {random_between(&seed, 30, 40), random_between(&seed, 30, 40)};
        for (int frame = 0; frame < 90; frame++) {
            saccade_head heads[2];
            size_t count = 0;
            for (int who = 0; who < 2; who++)
                if (frame < hidden_from[who] || frame > hidden_from[who] + 15)
                    heads[count++] = head_at(
                        200 + 40.0F * (float)who + 12.0F * (float)frame + 8 * random_signed(&seed),
                        300 + 55.0F * (float)who + 8 * random_signed(&seed), STRONG);
            scene_show(&view, frame * FRAME_NS, NULL, 0, heads, count);
            for (size_t index = 0; index < count; index++)
                assert_int_equal(heads[index].id, 1 + (heads[index].y > 311));
        }
    }
}

TEST(a_head_that_darts_about_or_walks_is_one_track_at_any_frame_rate) {
    for (int step = 1; step <= 15; step++) {
        reset(NULL);
        for (int frame = 0; frame < 600; frame += step) {
            const float aside = frame > 60 ? 70 * sinf((float)(frame - 60) / 8) : 0;
            assert_int_equal(see_head(frame, 500 + aside, STRONG), 1);
        }
        reset(NULL);
        for (int frame = 0; frame < 120; frame += step)
            assert_int_equal(see_head(frame, 14.0F * (float)frame, STRONG), 1);
    }
}

TEST(one_who_stands_is_waited_for) {
    for (int frame = 0; frame < 30; frame++)
        see_head(frame, 500, STRONG);
    see_nobody(30, 165);
    assert_int_equal(see_head(165, 510, PLAIN), 1);
    see_nobody(166, 330);
    assert_false(tracker_remembers(&view.tracks, 1));
    for (int minute = 1; minute < 5; minute++)
        assert_int_equal(see_head(1800 * minute, 500, STRONG), 2);
}

TEST(a_row_keeps_its_ids_when_the_camera_swings_by_their_spacing) {
    float origin = 500;
    for (int frame = 0; frame < 12; frame++) {
        view.frame.shift_px[0] = frame < 3 ? 0 : frame < 8 ? 80.0F : -80.0F;
        origin += 1.1F * view.frame.shift_px[0];
        saccade_head heads[3];
        for (int who = 0; who < 3; who++)
            heads[who] = head_at(origin + 88.0F * (float)who, 100, STRONG);
        scene_show(&view, frame * FRAME_NS, NULL, 0, heads, 3);
        for (int who = 0; who < 3; who++)
            assert_int_equal(heads[who].id, who + 1);
    }
}

TEST(one_who_comes_in_where_another_just_left_is_another) {
    for (int frame = 0; frame < 30; frame++)
        see_head(frame, 290 - 10.0F * (float)frame, STRONG);
    see_nobody(30, 55);
    assert_int_equal(see_head(55, 0, STRONG), 2);
}

TEST(a_head_is_within_the_limits_if_its_face_is) {
    saccade_head heads[] = {head_at(100, 100, STRONG), head_at(500, 100, STRONG)};
    saccade_face face = face_at(100, 100);
    face.height = 42;
    view.rules.min_face_px = 45;
    scene_show(&view, 0, &face, 1, heads, 2);
    assert_int_equal(view.boxes.reported_faces, 0);
    assert_int_equal(view.boxes.reported_heads, 1);
    assert_true(heads[0].x > 400 && heads[0].id == 1 && heads[1].id == 0);

    const ignored_regions left = {.count = 1,
                                  .shapes = {{4, {{0, 0}, {0.5F, 0}, {0.5F, 1}, {0, 1}}}}};
    view.rules.ignored = &left;
    assert_int_equal(see_head(1, 500, STRONG), 0);
    assert_int_equal(see_head(2, 1500, STRONG), 2);
}

#define HEAD_TEST(name) cmocka_unit_test_setup(name, reset)

TEST(heads_that_give_one_box_as_they_cross_keep_their_ids) {
    enum {
        ROUNDS = 200
    };
    uint64_t seed = 5;
    int swaps = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const float speeds[2] = {(float)random_between(&seed, 4, 9),
                                 -(float)random_between(&seed, 0, 3)};
        saccade_head heads[2];
        scene_begin(&view, true);
        for (int frame = -40; frame < 25; frame++) {
            const float x[2] = {speeds[0] * (float)frame, speeds[1] * (float)frame};
            const bool merged = fabsf(x[0] - x[1]) < 25;
            for (int who = 0; who < 2; who++)
                heads[who] =
                    head_at(900 + (merged ? (x[0] + x[1]) / 2 : x[who]) + 6 * random_signed(&seed),
                            500 + 6 * random_signed(&seed), STRONG);
            scene_show(&view, (frame + 40) * NS_PER_S / 25, NULL, 0, heads, merged ? 1 : 2);
        }
        swaps += heads[0].id != 1 || heads[1].id != 2;
    }
    assert_int_equal(swaps, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HEAD_TEST(walkers_who_turn_and_pass_each_other_keep_one_id_for_head_and_face),
        HEAD_TEST(a_plain_head_is_a_person_only_once_it_moves),
        HEAD_TEST(a_strong_head_needs_a_third_of_a_second),
        HEAD_TEST(a_face_without_a_head_is_a_person_only_if_strong_or_too_small_to_have_one),
        HEAD_TEST(a_print_on_a_sweater_is_nobody_and_a_child_in_front_is_somebody),
        HEAD_TEST(a_tiny_head_on_a_body_is_nobody_however_sure),
        HEAD_TEST(a_second_box_on_a_head_does_not_take_it_over),
        HEAD_TEST(two_abreast_keep_their_ids_behind_a_pillar),
        HEAD_TEST(a_head_that_darts_about_or_walks_is_one_track_at_any_frame_rate),
        HEAD_TEST(one_who_stands_is_waited_for),
        HEAD_TEST(a_row_keeps_its_ids_when_the_camera_swings_by_their_spacing),
        HEAD_TEST(one_who_comes_in_where_another_just_left_is_another),
        HEAD_TEST(a_head_is_within_the_limits_if_its_face_is),
        cmocka_unit_test(heads_that_give_one_box_as_they_cross_keep_their_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
