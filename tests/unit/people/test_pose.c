#include "stages/people/pose.h"

#include "tests/support/check.h"
#include "tests/support/random.h"

#include <math.h>

_Static_assert(sizeof(saccade_face) == 80, "faces lie in arrays that released programs index");

/* A head's five points in three dimensions, turned and then seen from the front. */
static saccade_face head(float yaw, float roll, float size) {
    static const float POINTS[SACCADE_LANDMARKS][3] = {
        {-0.5F, -0.5F, 0}, {0.5F, -0.5F, 0}, {0, 0.1F, 0.4F}, {-0.4F, 0.5F, 0}, {0.4F, 0.5F, 0}};
    const float turn = yaw / 57.29578F, tilt = roll / 57.29578F;
    saccade_face face = {.x = 300 - size,
                         .y = 200 - size,
                         .width = 2 * size,
                         .height = 2 * size,
                         .score = 0.9F,
                         .sharpness = 10};
    for (int point = 0; point < SACCADE_LANDMARKS; point++) {
        const float x = POINTS[point][0] * cosf(turn) + POINTS[point][2] * sinf(turn);
        face.landmarks[point][0] = 300 + size * (x * cosf(tilt) - POINTS[point][1] * sinf(tilt));
        face.landmarks[point][1] = 200 + size * (x * sinf(tilt) + POINTS[point][1] * cosf(tilt));
    }
    pose_from_landmarks(&face);
    return face;
}

static float quality(saccade_face face) {
    return pose_quality(&face, 640, 480);
}

TEST(yaw_and_roll_are_those_of_the_head_at_any_size) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 500; trial++) {
        const float yaw = 89 * random_signed(&seed), roll = 179 * random_signed(&seed);
        const saccade_face face = head(yaw, roll, (float)random_between(&seed, 4, 400));
        assert_true(fabsf(face.yaw - yaw) < 0.1F);
        assert_true(fabsf(face.roll - roll) < 0.1F);
        assert_true(quality(face) > 0 && quality(face) < 1);
    }
}

TEST(a_frontal_large_sharp_sure_and_whole_face_is_the_best) {
    const saccade_face best = head(0, 0, 50);
    saccade_face blurred = best, doubtful = best, cut = best;
    blurred.sharpness = 5;
    doubtful.score = 0.7F;
    cut.x = -20;
    const saccade_face worse[] = {head(40, 0, 50), head(-40, 0, 50), head(0, 0, 30),
                                  blurred,         doubtful,         cut};
    for (size_t index = 0; index < sizeof worse / sizeof *worse; index++)
        assert_true(quality(worse[index]) < 0.9F * quality(best));
}

TEST(landmarks_in_one_point_give_numbers) {
    saccade_face face = {.x = -50, .width = 10, .height = 10, .score = 1};
    pose_from_landmarks(&face);
    assert_true(face.yaw == 0 && face.roll == 0 && quality(face) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(yaw_and_roll_are_those_of_the_head_at_any_size),
        cmocka_unit_test(a_frontal_large_sharp_sure_and_whole_face_is_the_best),
        cmocka_unit_test(landmarks_in_one_point_give_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
