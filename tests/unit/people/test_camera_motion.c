#include "stages/people/camera_motion.h"

#include "tests/support/check.h"
#include "tests/support/random.h"

#include <math.h>

enum {
    MOST_TILES = 120 * 68,
    BLOTCH_PX = 20
};

static camera_motion motion;
static uint16_t cells[MOST_TILES * TILE_CELLS];

typedef struct {
    int width, height;
    int left, top; /* of the view, in an endless scene of blotches */
    int scene, contrast;
} view;

static int blotch_at(int scene, int x, int y) {
    uint64_t hash =
        (uint64_t)scene << 40 | (uint64_t)(x / BLOTCH_PX) << 20 | (uint64_t)(y / BLOTCH_PX);
    for (int round = 0; round < 2; round++)
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15U;
    return (int)(hash >> 60);
}

static void estimate(view seen, float shift_px[2]) {
    const tile_measures tiles = {.columns = divide_up(seen.width, TILE_SIDE),
                                 .rows = divide_up(seen.height, TILE_SIDE),
                                 .cell_gradient = cells};
    for (int index = 0; index < tiles.columns * tiles.rows * TILE_CELLS; index++) {
        const int tile = index / TILE_CELLS, cell = index % TILE_CELLS;
        const int x =
            seen.left + tile % tiles.columns * TILE_SIDE + cell % CELLS_ACROSS * CELL_SIDE;
        const int y = seen.top + tile / tiles.columns * TILE_SIDE + cell / CELLS_ACROSS * CELL_SIDE;
        const int sum = blotch_at(seen.scene, x + 2, y + 2) + blotch_at(seen.scene, x + 6, y + 6);
        cells[index] = (uint16_t)(seen.contrast * sum);
    }
    camera_motion_estimate(&motion, &tiles, seen.width, seen.height, shift_px);
}

static void assert_no_shift(view seen) {
    float shift[2] = {1, 1};
    estimate(seen, shift);
    assert_true(shift[0] == 0 && shift[1] == 0);
}

TEST(a_move_in_any_direction_is_found_through_a_change_of_exposure) {
    static const int SIZES[][3] = {
        {320, 240, 8}, {641, 203, 16}, {480, 640, 16}, {1280, 720, 32}, {1920, 1080, 32}};
    uint64_t seed = 1;
    for (size_t size = 0; size < COUNT_OF(SIZES); size++) {
        view seen = {.width = SIZES[size][0],
                     .height = SIZES[size][1],
                     .left = 9000,
                     .top = 9000,
                     .contrast = 50};
        assert_no_shift(seen);
        for (int frame = 0; frame < 20; frame++) {
            const int across = random_between(&seed, -seen.width / 6, seen.width / 6);
            const int down = random_between(&seed, -seen.height / 6, seen.height / 6);
            seen.left -= across;
            seen.top -= down;
            seen.contrast = random_between(&seed, 10, 100);
            float shift[2];
            estimate(seen, shift);
            assert_true(fabsf(shift[0] - (float)across) <= (float)SIZES[size][2] / 2);
            assert_true(fabsf(shift[1] - (float)down) <= (float)SIZES[size][2] / 2);
        }
    }
}

TEST(a_still_camera_a_cut_and_a_blank_picture_give_no_shift) {
    view seen = {.width = 640, .height = 480, .contrast = 50};
    camera_motion_forget(&motion);
    assert_no_shift(seen);
    assert_no_shift(seen);
    for (seen.scene = 1; seen.scene < 20; seen.scene++)
        assert_no_shift(seen);
    seen.contrast = 0;
    assert_no_shift(seen);
    assert_no_shift(seen);
}

TEST(frames_of_any_shape_are_taken) {
    static const int SIZES[][2] = {{1, 1}, {33, 33}, {16384, 3}, {3, 16384}, {3840, 2160}};
    for (size_t size = 0; size < 2 * COUNT_OF(SIZES); size++)
        assert_no_shift(
            (view){.width = SIZES[size / 2][0], .height = SIZES[size / 2][1], .contrast = 2000});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_move_in_any_direction_is_found_through_a_change_of_exposure),
        cmocka_unit_test(a_still_camera_a_cut_and_a_blank_picture_give_no_shift),
        cmocka_unit_test(frames_of_any_shape_are_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
