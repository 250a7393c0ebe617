#include "stages/people/lines.h"

#include "tests/support/check.h"
#include "tests/support/random.h"

#include <math.h>

enum {
    WIDTH = 1600,
    HEIGHT = 900,
    HEAD_PX = 40,
    ROUNDS = 300
};

typedef struct {
    line_list list;
    line_sides sides;
    float middle[2], forward[2], length; /* of the line, in pixels */
    float at[2];                         /* ahead of its middle, and to its right */
    uint64_t seed;
    int in, out;
} walker;

static walker beside_a_random_line(uint64_t seed, float ahead, float right) {
    const float turn = 3.1416F * random_signed(&seed);
    walker self = {.list.count = 1,
                   .middle = {800 + 300 * random_signed(&seed), 450 + 50 * random_signed(&seed)},
                   .forward = {cosf(turn), sinf(turn)},
                   .length = 300,
                   .at = {ahead, right}};
    for (int end = 0; end < 2; end++)
        for (int axis = 0; axis < 2; axis++)
            self.list.lines[0].ends[end][axis] =
                (self.middle[axis] + ((float)end - 0.5F) * self.length * self.forward[axis]) /
                (float)(axis ? HEIGHT : WIDTH);
    self.seed = seed;
    return self;
}

/* Its box jitters by a fifth of its size. */
static void walk_to(walker *self, float ahead, float right, int steps) {
    for (; steps > 0; steps--) {
        self->at[0] += (ahead - self->at[0]) / (float)steps;
        self->at[1] += (right - self->at[1]) / (float)steps;
        const float *forward = self->forward;
        const float x = self->middle[0] + self->at[0] * forward[0] - self->at[1] * forward[1];
        const float y = self->middle[1] + self->at[0] * forward[1] + self->at[1] * forward[0];
        const bounding_box box = {x - HEAD_PX / 2.0F + 8 * random_signed(&self->seed),
                                  y - HEAD_PX / 2.0F + 8 * random_signed(&self->seed), HEAD_PX,
                                  HEAD_PX};
        const crossed_lines crossed =
            lines_follow(&self->list, &self->sides, box, WIDTH, HEIGHT, true);
        self->in += (int)crossed.in;
        self->out += (int)crossed.out;
    }
}

TEST(the_counts_are_the_passages_however_long_one_lingers) {
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        walker self = beside_a_random_line(round, 0, -100);
        walk_to(&self, 0, -100, 1);
        int in = 0, out = 0;
        for (int leg = 0; leg < 10; leg++) {
            const bool was_right = self.at[1] > 0, goes_right = random_between(&self.seed, 0, 1);
            if (random_between(&self.seed, 0, 1)) {
                walk_to(&self, 100 * random_signed(&self.seed), 0, 10);
                walk_to(&self, self.at[0], 0, 60);
            }
            walk_to(&self, 100 * random_signed(&self.seed), goes_right ? 100 : -100,
                    random_between(&self.seed, 1, 30));
            in += goes_right && !was_right;
            out += was_right && !goes_right;
            assert_int_equal(self.in, in);
            assert_int_equal(self.out, out);
        }
    }
}

TEST(the_way_round_an_end_is_no_crossing) {
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        walker self = beside_a_random_line(round, 0, -100);
        const float past_end = round % 2 ? 190 : -190;
        walk_to(&self, past_end, -60, 10);
        walk_to(&self, past_end, 60, 10);
        walk_to(&self, 0, 100, 10);
        assert_int_equal(self.in + self.out, 0);
        walk_to(&self, 0, -100, 10);
        assert_true(self.in == 0 && self.out == 1);
    }
}

static const line_list UPWARD = {
    .count = 2, .lines = {{"middle", {{0.5F, 1}, {0.5F, 0}}}, {"edge", {{0.99F, 1}, {0.99F, 0}}}}};

static crossed_lines step(line_sides *sides, float x, int width, bool counts) {
    return lines_follow(&UPWARD, sides, (bounding_box){x - 30, -40, 60, 60}, width, HEIGHT, counts);
}

TEST(a_crossing_waits_for_the_arrival) {
    line_sides sides = {0};
    assert_int_equal(step(&sides, 700, WIDTH, false).in, 0);
    assert_int_equal(step(&sides, 900, WIDTH, false).in, 0);
    assert_int_equal(step(&sides, 950, WIDTH, true).in, 1);
    assert_int_equal(step(&sides, 990, WIDTH, true).in, 0);
}

TEST(a_line_beside_the_edge_can_be_crossed) {
    line_sides sides = {0};
    step(&sides, 1500, WIDTH, true);
    assert_int_equal(step(&sides, 1592, WIDTH, true).in, 2);
}

TEST(a_change_of_frame_size_crosses_nothing) {
    line_sides sides = {0};
    step(&sides, 900, WIDTH, true);
    assert_int_equal(step(&sides, 450, WIDTH / 2, true).out, 0);
    assert_int_equal(step(&sides, 300, WIDTH / 2, true).out, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_counts_are_the_passages_however_long_one_lingers),
        cmocka_unit_test(the_way_round_an_end_is_no_crossing),
        cmocka_unit_test(a_crossing_waits_for_the_arrival),
        cmocka_unit_test(a_line_beside_the_edge_can_be_crossed),
        cmocka_unit_test(a_change_of_frame_size_crosses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
