#include "platform/image/polygon.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

static float random_share(uint64_t *seed) {
    return (random_signed(seed) + 1) / 2;
}

TEST(a_notch_is_outside_whichever_way_the_outline_runs) {
    polygon shape = {.count = 5, .corners = {{0, 0}, {1, 0}, {1, 1}, {0.5F, 0.2F}, {0, 1}}};
    for (int way = 0; way < 2; way++) {
        assert_true(polygon_contains(&shape, 0.1F, 0.5F));
        assert_true(polygon_contains(&shape, 0.1F, 0.2F));
        assert_false(polygon_contains(&shape, 0.5F, 0.5F));
        assert_true(polygon_covers(&shape, 0, 0, 1, 0.1F));
        assert_false(polygon_covers(&shape, 0, 0, 1, 0.3F));
        for (int index = 0; index < shape.count; index++)
            shape.corners[index][0] = 1 - shape.corners[index][0];
    }
}

TEST(a_region_that_touches_an_edge_reaches_past_it) {
    const polygon right = {.count = 4, .corners = {{0.5F, 0}, {1, 0}, {1, 1}, {0.5F, 1}}};
    assert_true(polygon_contains(&right, 1.2F, 1));
    assert_true(polygon_covers(&right, 0.6F, -0.1F, 1.1F, 1.1F));
    assert_false(polygon_contains(&right, -0.2F, 0.5F));
}

TEST(a_covered_box_has_no_point_outside) {
    uint64_t seed = 3;
    int covered = 0;
    for (int trial = 0; trial < 3000; trial++) {
        polygon shape = {.count = random_between(&seed, 3, 8)};
        for (int index = 0; index < 2 * shape.count; index++)
            shape.corners[index / 2][index % 2] = random_share(&seed);
        const float left = random_share(&seed), top = random_share(&seed), side = 0.1F;
        if (!polygon_covers(&shape, left, top, left + side, top + side))
            continue;
        covered++;
        for (int point = 0; point < 100; point++)
            assert_true(polygon_contains(&shape, left + side * random_share(&seed),
                                         top + side * random_share(&seed)));
    }
    assert_true(covered > 50);
}

TEST(corners_on_one_line_have_no_area) {
    polygon shape = {.count = 4, .corners = {{0, 0}, {0, 0}, {0.3F, 0.3F}, {1, 1}}};
    assert_false(polygon_has_area(&shape));
    shape.corners[3][0] = 0.9F;
    assert_true(polygon_has_area(&shape));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_notch_is_outside_whichever_way_the_outline_runs),
        cmocka_unit_test(a_region_that_touches_an_edge_reaches_past_it),
        cmocka_unit_test(a_covered_box_has_no_point_outside),
        cmocka_unit_test(corners_on_one_line_have_no_area),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
