#include "stages/output/crop/align.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <math.h>

enum {
    SIDE = 256
};

static uint8_t picture[SIDE][SIDE][3];
static face_crop crop;

/* Red is x and green is y, so a crop's pixel tells where it came from. */
static void paint_coordinates(void) {
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            memcpy(picture[y][x], (uint8_t[]){(uint8_t)x, (uint8_t)y, 200}, 3);
}

static saccade_face face_at(float x, float y, float scale, float angle) {
    saccade_face face = {
        .x = x - 40 * scale, .y = y - 56 * scale, .width = 80 * scale, .height = 112 * scale};
    for (int index = 0; index < SACCADE_LANDMARKS; index++) {
        const float across = ALIGNED_LANDMARKS[index][0] - 56;
        const float down = ALIGNED_LANDMARKS[index][1] - 56;
        face.landmarks[index][0] = x + scale * (across * cosf(angle) - down * sinf(angle));
        face.landmarks[index][1] = y + scale * (across * sinf(angle) + down * cosf(angle));
    }
    return face;
}

TEST(landmarks_land_on_their_usual_places_at_any_roll_and_size) {
    paint_coordinates();
    uint64_t seed = 1;
    for (int trial = 0; trial < 30; trial++) {
        const float scale = 1.1F + 0.9F * random_signed(&seed);
        const saccade_face face =
            face_at(128 + 30 * random_signed(&seed), 128, scale, 3.2F * random_signed(&seed));
        align_face(&picture[0][0][0], SIDE, SIDE, &face, &crop);
        for (int index = 0; index < SACCADE_LANDMARKS; index++) {
            const float *usual = ALIGNED_LANDMARKS[index];
            const uint8_t *pixel = crop.rgb[lroundf(usual[1])][lroundf(usual[0])];
            for (int axis = 0; axis < 2; axis++)
                assert_true(fabsf((float)pixel[axis] - face.landmarks[index][axis]) <
                            0.51F + 0.71F * scale);
            assert_int_equal(pixel[2], 200);
        }
    }
}

TEST(what_lies_outside_the_picture_is_black) {
    paint_coordinates();
    const saccade_face face = face_at(0, 0, 1, 0);
    align_face(&picture[0][0][0], SIDE, SIDE, &face, &crop);
    assert_memory_equal(crop.rgb[10][10], ((uint8_t[]){0, 0, 0}), 3);
    assert_memory_equal(crop.rgb[76][66], ((uint8_t[]){10, 20, 200}), 3);
}

TEST(fine_stripes_on_a_large_face_do_not_alias) {
    for (int y = 0; y < SIDE; y++)
        memset(picture[y], y % 2 ? 255 : 0, sizeof picture[y]);
    const saccade_face face = face_at(128, 128, 2, 0);
    align_face(&picture[0][0][0], SIDE, SIDE, &face, &crop);
    for (int y = 0; y < SACCADE_CROP_SIDE; y++)
        assert_in_range(crop.rgb[y][56][0], 120, 135);
}

TEST(useless_landmarks_give_the_box) {
    paint_coordinates();
    saccade_face face = {.x = 100, .y = 50, .width = 40, .height = 56};
    for (int trial = 0; trial < 2; trial++, face.landmarks[2][0] = NAN) {
        align_face(&picture[0][0][0], SIDE, SIDE, &face, &crop);
        assert_memory_equal(crop.rgb[56][56], ((uint8_t[]){120, 78, 200}), 3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(landmarks_land_on_their_usual_places_at_any_roll_and_size),
        cmocka_unit_test(what_lies_outside_the_picture_is_black),
        cmocka_unit_test(fine_stripes_on_a_large_face_do_not_alias),
        cmocka_unit_test(useless_landmarks_give_the_box),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
