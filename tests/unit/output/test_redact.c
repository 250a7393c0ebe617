#include "stages/output/redact.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <math.h>

enum {
    WIDTH = 200,
    HEIGHT = 150
};

static const int64_t PERIOD_NS = NS_PER_S / 10;
static const saccade_face FACE = {.x = 40, .y = 40, .width = 40, .height = 50};
static uint8_t picture[HEIGHT][WIDTH][3];

static saccade_result result_of(int frame, const saccade_face *face) {
    return (saccade_result){.width = WIDTH,
                            .height = HEIGHT,
                            .media_ns = frame * PERIOD_NS,
                            .faces = face,
                            .face_count = face != NULL};
}

static void follow(mask_set *masks, int frame, const saccade_face *face) {
    const saccade_result result = result_of(frame, face);
    masks_follow(masks, &result);
}

static bool is_hidden(const mask_set *masks, int x, int y) {
    memset(picture, 255, sizeof picture);
    redact_rgb(&picture[0][0][0], WIDTH, HEIGHT, masks, REDACT_SOLID);
    return picture[y][x][0] + picture[y][x][1] + picture[y][x][2] == 0;
}

TEST(no_style_leaves_detail_in_a_box_or_touches_what_is_far) {
    uint64_t seed = 2;
    for (int trial = 0; trial < 150; trial++) {
        const int side = random_between(&seed, 12, 120);
        const int left = random_between(&seed, -side / 2, WIDTH - side / 2);
        const int top = random_between(&seed, -side / 2, HEIGHT - side / 2);
        mask_set masks = {0};
        follow(&masks, 0,
               &(saccade_face){
                   .x = (float)left, .y = (float)top, .width = (float)side, .height = (float)side});
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                memset(picture[y][x], (x + y) % 2 ? 255 : 1, 3);
        const redact_style style = (redact_style)(trial % 3);
        redact_rgb(&picture[0][0][0], WIDTH, HEIGHT, &masks, style);
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++) {
                const int out = max_int(max_int(left - x, x - left - side + 1),
                                        max_int(top - y, y - top - side + 1));
                const int value = picture[y][x][trial / 3 % 3];
                if (out <= side * 15 / 100)
                    require(style == REDACT_SOLID ? value == 0 : abs(value - 128) < 20);
                else if (out > side / 2)
                    require(value == ((x + y) % 2 ? 255 : 1));
            }
        masks_free(&masks);
    }
}

TEST(a_mask_holds_for_a_second_and_grows) {
    mask_set masks = {0};
    follow(&masks, 0, &FACE);
    assert_false(is_hidden(&masks, 95, 60));
    for (int frame = 1; frame <= 10; frame++) {
        follow(&masks, frame, NULL);
        assert_true(is_hidden(&masks, 60, 60));
    }
    assert_true(is_hidden(&masks, 95, 60));
    follow(&masks, 11, NULL);
    assert_false(is_hidden(&masks, 60, 60));
    masks_free(&masks);
}

TEST(a_mask_outlasts_two_misses_of_a_slow_source) {
    mask_set masks = {0};
    follow(&masks, 0, &FACE);
    for (int miss = 1; miss <= 3; miss++) {
        follow(&masks, 50 * miss, NULL);
        assert_int_equal(is_hidden(&masks, 60, 60), miss < 3);
    }
    masks_free(&masks);
}

TEST(a_moving_face_leaves_no_trail) {
    mask_set masks = {0};
    saccade_face face = FACE;
    for (int frame = 0; frame < 20; frame++, face.x += 5) {
        follow(&masks, frame, &face);
        assert_int_equal(masks_count(&masks), 1);
    }
    masks_free(&masks);
}

TEST(a_small_box_inside_a_face_does_not_replace_its_mask) {
    mask_set masks = {0};
    follow(&masks, 0, &FACE);
    follow(&masks, 1, &(saccade_face){.x = 50, .y = 50, .width = 10, .height = 10});
    assert_true(is_hidden(&masks, 78, 88));
    masks_free(&masks);
}

TEST(only_a_new_face_starts_early) {
    mask_set masks = {0}, earlier = {0};
    follow(&masks, 0, NULL);
    masks_copy(&earlier, &masks);
    for (int frame = 1; frame < 4; frame++) {
        follow(&masks, frame, &FACE);
        masks_start_early(&earlier, &masks);
    }
    assert_true(is_hidden(&earlier, 60, 60));
    assert_int_equal(masks_count(&earlier), 1);
    masks_free(&masks);
    masks_free(&earlier);
}

TEST(a_frame_with_no_result_is_hidden_whole) {
    mask_set masks = {0};
    assert_true(is_hidden(&masks, WIDTH - 1, HEIGHT - 1));
    follow(&masks, 0, &FACE);
    masks_follow(&masks, &(saccade_result){.status = SACCADE_DROPPED, .media_ns = PERIOD_NS});
    assert_true(is_hidden(&masks, WIDTH - 1, 0));
    follow(&masks, 2, NULL);
    assert_false(is_hidden(&masks, WIDTH - 1, 0));
    assert_true(is_hidden(&masks, 60, 60));
    follow(&masks, 3, &(saccade_face){.x = NAN, .y = NAN, .width = NAN, .height = INFINITY});
    assert_true(is_hidden(&masks, WIDTH - 1, 0));
    masks_free(&masks);
}

TEST(a_still_inherits_no_mask) {
    mask_set masks = {0};
    follow(&masks, 0, &FACE);
    saccade_result still = result_of(1, NULL);
    still.file = "next.jpg";
    masks_follow(&masks, &still);
    assert_int_equal(masks_count(&masks), 0);
    masks_free(&masks);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_style_leaves_detail_in_a_box_or_touches_what_is_far),
        cmocka_unit_test(a_mask_holds_for_a_second_and_grows),
        cmocka_unit_test(a_mask_outlasts_two_misses_of_a_slow_source),
        cmocka_unit_test(a_moving_face_leaves_no_trail),
        cmocka_unit_test(a_small_box_inside_a_face_does_not_replace_its_mask),
        cmocka_unit_test(only_a_new_face_starts_early),
        cmocka_unit_test(a_frame_with_no_result_is_hidden_whole),
        cmocka_unit_test(a_still_inherits_no_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
