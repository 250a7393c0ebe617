#include "stages/people/boxes.h"

#include "platform/gpu/half.h"
#include "platform/image/box.h"
#include "stages/people/pose.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

enum {
    MOST = 3000,
    STRIDE = 8,
    LARGEST_FACE_PX = 300
};

static candidate cells[MOST];
static box_workspace work;
static uint8_t *memory;

static int set_up(void **state __attribute__((unused))) {
    arena size = {0};
    boxes_place(MOST, MOST, &size);
    memory = malloc(size.used);
    work = boxes_place(MOST, MOST, &(arena){memory, 0});
    return memory ? 0 : -1;
}

static int tear_down(void **state __attribute__((unused))) {
    free(memory);
    return 0;
}

/* A square centred on the cell's corner. */
static candidate square(int column, int row, float side_px, float score) {
    const float logit = logf(score / (1 - score)), size = logf(side_px / STRIDE);
    return (candidate){
        (uint16_t)column, (uint16_t)row, STRIDE, 0, {logit, logit, 0, 0, size, size}};
}

static box_limits limits(float min_score, float nms_iou, int max_faces) {
    return (box_limits){.min_score = min_score, .nms_iou = nms_iou, .max_faces = max_faces};
}

static size_t select_from(size_t count, box_limits chosen) {
    return boxes_select(&(box_pass){.items = cells, .count = count, .source_per_pixel = {1, 1}}, 1,
                        LARGEST_FACE_PX, chosen, &work);
}

TEST(a_cell_decodes_into_source_pixels) {
    cells[0] = (candidate){
        10, 4, 16, 0, {0, logf(3), 0.5F, -0.25F, logf(2), logf(3), 1, 2, [14] = -1, 0.5F}};
    assert_int_equal(
        boxes_select(&(box_pass){.items = cells, .count = 1, .source_per_pixel = {2, 0.5F}}, 1,
                     LARGEST_FACE_PX, limits(0.6F, 0.3F, 9), &work),
        1);
    const saccade_face *face = work.faces;
    const float found[] = {face->score,
                           face->x,
                           face->y,
                           face->width,
                           face->height,
                           face->landmarks[0][0],
                           face->landmarks[0][1],
                           face->landmarks[4][0],
                           face->landmarks[4][1]};
    const float expected[] = {0.61237F, 304, 18, 64, 24, 352, 48, 288, 36};
    for (size_t index = 0; index < COUNT_OF(found); index++)
        assert_true(fabsf(found[index] - expected[index]) < 1e-3F);
}

TEST(suppression_equals_comparing_every_pair) {
    static saccade_face all[MOST];
    uint64_t seed = 1;
    for (int round = 0; round < 8; round++) {
        /* Some spread past the grid of buckets, which wraps round. */
        const int spread = round % 2 ? 60 : 700;
        const float iou = 0.1F * (float)round;
        for (int index = 0; index < MOST; index++)
            cells[index] = square(random_between(&seed, 0, spread), random_between(&seed, 0, 60),
                                  (float)random_between(&seed, 6, index % 20 ? 70 : 900),
                                  0.5F + 0.49F * random_signed(&seed));
        const size_t total = select_from(MOST, limits(0.2F, 2, MOST));
        memcpy(all, work.faces, sizeof all);
        size_t kept = 0;
        for (size_t index = 0; index < total; index++) {
            assert_true(all[index].score >= 0.2F &&
                        (!kept || all[index].score <= all[kept - 1].score));
            size_t rival = 0;
            while (rival < kept && box_iou(BOX_OF(&all[index]), BOX_OF(&all[rival])) <= iou)
                rival++;
            if (rival == kept)
                all[kept++] = all[index];
        }
        assert_in_range(kept, 2, total - 1);
        assert_int_equal(select_from(MOST, limits(0.2F, iou, MOST)), kept);
        assert_memory_equal(work.faces, all, kept * sizeof *all);
        assert_int_equal(select_from(MOST, limits(0.2F, iou, 2)), 2);
        assert_memory_equal(work.faces, all, 2 * sizeof *all);
    }
}

TEST(heads_are_chosen_apart_from_faces_and_hide_their_parts) {
    cells[0] = square(10, 10, 60, 0.9F);
    cells[1] = square(10, 10, 80, 0.8F);
    cells[2] = square(10, 8, 40, 0.7F);  /* its bun */
    cells[3] = square(17, 10, 70, 0.6F); /* a neighbour, partly behind it */
    cells[1].is_head = cells[2].is_head = cells[3].is_head = 1;
    box_limits chosen = limits(0.5F, 0.3F, 9);
    assert_int_equal(select_from(4, chosen), 1);
    chosen.of_heads = true;
    assert_int_equal(select_from(4, chosen), 2);
    assert_true(fabsf(work.faces[0].width - 80) + fabsf(work.faces[1].width - 70) < 1e-3F);
}

TEST(equal_scores_fall_the_same_way_in_any_order) {
    for (int first = 0; first < 2; first++) {
        cells[first] = square(10, 10, 80, 0.9F);
        cells[1 - first] = square(11, 10, 80, 0.9F);
        assert_int_equal(select_from(2, limits(0.5F, 0.3F, 9)), 1);
        assert_true(fabsf(work.faces->x - 40) < 1e-3F);
    }
}

TEST(values_that_are_no_numbers_give_no_face) {
    for (int value = 0; value < CELL_VALUES; value++) {
        cells[value] = square(10 * value, 0, 20, 0.9F);
        cells[value].values[value] = value < CELL_BOX || value % 2 ? NAN : INFINITY;
    }
    assert_int_equal(select_from(CELL_VALUES, limits(0, 0.3F, 99)), 0);
}

TEST(a_coarse_pass_gives_large_faces_and_hides_their_parts) {
    cells[0] = square(100, 60, 280, 0.9F); /* the middle of the large face */
    cells[1] = square(70, 30, 40, 0.8F);   /* someone far behind it */
    cells[2] = square(25, 15, 200, 0.85F);
    cells[3] = square(55, 5, 20, 0.99F); /* too small for that pass to judge */
    const box_pass passes[] = {{.items = cells, .count = 2, .source_per_pixel = {1, 1}},
                               {.items = cells + 2, .count = 2, .source_per_pixel = {4, 4}}};
    assert_int_equal(boxes_select(passes, 2, LARGEST_FACE_PX, limits(0.5F, 0.3F, 9), &work), 2);
    assert_true(fabsf(work.faces[0].height - 800) < 0.01F &&
                fabsf(work.faces[1].height - 40) < 0.01F);
}

TEST(a_face_too_large_for_its_pass_needs_the_coarser_one) {
    cells[0] = square(100, 60, LARGEST_FACE_PX + 10, 0.9F);
    const box_pass passes[] = {{.items = cells, .count = 1, .source_per_pixel = {1, 1}},
                               {.items = cells, .count = 0, .source_per_pixel = {4, 4}}};
    for (int count = 1; count <= 2; count++)
        assert_int_equal(boxes_select(passes, count, LARGEST_FACE_PX, limits(0.5F, 0.3F, 9), &work),
                         count == 1);
}

TEST(a_weak_large_face_hides_no_sure_one) {
    cells[0] = square(100, 60, 280, 0.8F);
    cells[1] = square(25, 15, 200, 0.7F);
    const box_pass passes[] = {{.items = cells, .count = 1, .source_per_pixel = {1, 1}},
                               {.items = cells + 1, .count = 1, .source_per_pixel = {4, 4}}};
    box_limits chosen = limits(0.5F, 0.3F, 9);
    assert_int_equal(boxes_select(passes, 2, LARGEST_FACE_PX, chosen, &work), 1);
    chosen.sure_score = 0.75F;
    assert_int_equal(boxes_select(passes, 2, LARGEST_FACE_PX, chosen, &work), 2);
    assert_true(fabsf(work.faces[0].height - 280) < 0.01F);
}

TEST(a_turned_pass_gives_its_face_in_the_source) {
    /* The point (80, 40) of a 640x480 source, as each clockwise turn shows it. */
    static const int CELLS[4][2] = {{10, 5}, {55, 10}, {70, 55}, {5, 70}};
    static const float RIGHT[4][2] = {{8, 0}, {0, -8}, {-8, 0}, {0, 8}};
    for (int turns = 0; turns < 4; turns++) {
        cells[0] = square(CELLS[turns][0], CELLS[turns][1], 30, 0.9F);
        cells[0].values[CELL_BOX + 3] = logf(50.0F / STRIDE);
        cells[0].values[CELL_LANDMARKS] = 1;
        const box_pass pass = {.items = cells,
                               .count = 1,
                               .source_per_pixel = {1, 1},
                               .quarter_turns = turns,
                               .source_size = {640, 480}};
        assert_int_equal(boxes_select(&pass, 1, LARGEST_FACE_PX, limits(0.5F, 0.3F, 9), &work), 1);
        const saccade_face *face = work.faces;
        assert_true(fabsf(face->x + face->width / 2 - 80) < 0.01F);
        assert_true(fabsf(face->y + face->height / 2 - 40) < 0.01F);
        assert_true(fabsf((turns % 2 ? face->width : face->height) - 50) < 0.01F);
        assert_true(face->landmarks[0][0] == 80 + RIGHT[turns][0]);
        assert_true(face->landmarks[0][1] == 40 + RIGHT[turns][1]);
    }
}

static candidate leaning(int column, int row, float score, float degrees) {
    static const float UPRIGHT[SACCADE_LANDMARKS][2] = {{-1, -1}, {1, -1}, {0, 0}, {-1, 1}, {1, 1}};
    const float cosine = cosf(degrees / 57.29578F), sine = sinf(degrees / 57.29578F);
    candidate cell = square(column, row, 40, score);
    for (int point = 0; point < SACCADE_LANDMARKS; point++) {
        const float x = UPRIGHT[point][0], y = UPRIGHT[point][1];
        cell.values[CELL_LANDMARKS + 2 * point] = cosine * x - sine * y;
        cell.values[CELL_LANDMARKS + 2 * point + 1] = sine * x + cosine * y;
    }
    return cell;
}

/* Of a face that is seen as it lies, and a little less surely after three quarter turns. */
static float voted_roll(float as_it_lies, float turned) {
    cells[0] = leaning(10, 5, 0.9F, as_it_lies);
    cells[1] = leaning(5, 70, 0.899F, turned);
    box_pass passes[2] = {
        {.items = cells, .count = 1, .source_per_pixel = {1, 1}, .source_size = {640, 480}}};
    passes[1] = passes[0];
    passes[1].items = cells + 1;
    passes[1].quarter_turns = 3;
    box_limits voting = limits(0.5F, 0.3F, 9);
    voting.vote_iou = 0.5F;
    assert_int_equal(boxes_select(passes, 2, LARGEST_FACE_PX, voting, &work), 1);
    pose_from_landmarks(work.faces);
    return work.faces->roll;
}

TEST(two_turns_place_a_face_together_only_if_it_lies_between_them) {
    assert_true(fabsf(voted_roll(30, -30) - 45) < 1);
    assert_true(fabsf(voted_roll(10, -40) - 10) < 1);
    assert_true(fabsf(voted_roll(-30, 0) + 30) < 1);
}

TEST(halves_round_to_the_nearest) {
    assert_int_equal(half_from_float(1), 0x3c00);
    assert_int_equal(half_from_float(-65504), 0xfbff);
    assert_int_equal(half_from_float(65520), 0x7c00);
    assert_int_equal(half_from_float(0x1p-24F), 1);
    for (uint16_t bits = 0; bits < 0x7bff; bits++) {
        const float value = half_to_float(bits), next = half_to_float(bits + 1);
        assert_int_equal(half_from_float(value), bits);
        assert_int_equal(half_from_float((value + next) / 2), bits + bits % 2);
    }
}

static box_limits voting(float min_score, int max_faces) {
    return (box_limits){
        .min_score = min_score, .nms_iou = 0.3F, .max_faces = max_faces, .vote_iou = 0.5F};
}

TEST(cells_that_agree_with_a_face_help_to_place_it) {
    cells[0] = square(20, 20, 56, 0.9F);
    cells[1] = square(21, 20, 56, 0.8F);  /* IoU 0.75 */
    cells[2] = square(20, 21, 56, 0.55F); /* too faint */
    cells[3] = square(20, 17, 56, 0.85F); /* IoU 0.4 */
    assert_int_equal(select_from(4, voting(0.1F, 9)), 1);
    /* The weights are 0.5 x 0.3 and 0.25 x 0.2, so it moves a quarter of a cell. */
    assert_true(fabsf(work.faces->x - 134) < 1e-3F && fabsf(work.faces->y - 132) < 1e-3F);
    assert_true(fabsf(work.faces->landmarks[2][0] - 162) < 1e-3F);
    assert_true(fabsf(work.faces->width - 56) < 1e-3F && fabsf(work.faces->score - 0.9F) < 1e-5F);
}

TEST(a_voted_box_depends_on_neither_the_threshold_nor_the_limit_on_faces) {
    static saccade_face all[MOST];
    uint64_t seed = 7;
    for (int round = 0; round < 10; round++) {
        for (int index = 0; index < MOST; index++) {
            const float side_px = (float)random_between(&seed, 30, 90);
            cells[index] =
                square(index % 60, index / 60, side_px, 0.5F + 0.49F * random_signed(&seed));
        }
        const size_t count = select_from(MOST, voting(0.01F, MOST));
        memcpy(all, work.faces, count * sizeof *all);
        assert_true(all[19].score >= 0.9F);
        assert_int_equal(select_from(MOST, voting(0.9F * VOTING_SCORE_SHARE, 20)), 20);
        for (size_t index = 0; index < 20; index++)
            assert_true(box_iou(BOX_OF(&all[index]), BOX_OF(&work.faces[index])) > 0.9999F);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cell_decodes_into_source_pixels),
        cmocka_unit_test(cells_that_agree_with_a_face_help_to_place_it),
        cmocka_unit_test(a_voted_box_depends_on_neither_the_threshold_nor_the_limit_on_faces),
        cmocka_unit_test(suppression_equals_comparing_every_pair),
        cmocka_unit_test(heads_are_chosen_apart_from_faces_and_hide_their_parts),
        cmocka_unit_test(equal_scores_fall_the_same_way_in_any_order),
        cmocka_unit_test(values_that_are_no_numbers_give_no_face),
        cmocka_unit_test(a_coarse_pass_gives_large_faces_and_hides_their_parts),
        cmocka_unit_test(a_face_too_large_for_its_pass_needs_the_coarser_one),
        cmocka_unit_test(a_weak_large_face_hides_no_sure_one),
        cmocka_unit_test(a_turned_pass_gives_its_face_in_the_source),
        cmocka_unit_test(two_turns_place_a_face_together_only_if_it_lies_between_them),
        cmocka_unit_test(halves_round_to_the_nearest),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
