#include "tests/kernels/detect/trial.h"

#include "stages/detect/cpu/cpu_network.h"
#include "tests/support/check.h"

typedef struct {
    cpu_tensors tensors;
    uint8_t *memory;
    size_t bytes;
    float min_score; /* at 0, every cell is warm */
} cpu_run;

/* Memory starts as NaNs, so that a cell left unwritten shows. */
static cpu_run *start(const trial *test) {
    cpu_run *run = calloc(1, sizeof *run);
    require(run);
    arena work = {0};
    cpu_tensors_place(&run->tensors, test->net, test->gray.width, test->gray.height, &work);
    run->bytes = work.used;
    run->memory = malloc(run->bytes);
    require(run->memory);
    memset(run->memory, 0xff, run->bytes);
    cpu_tensors_place(&run->tensors, test->net, test->gray.width, test->gray.height,
                      &(arena){run->memory, 0});
    return run;
}

static void finish(cpu_run *run) {
    free(run->memory);
    free(run);
}

static void run_network(const trial *test, cpu_run *run, instruction_set isa, int threads,
                        tile_activity active) {
    const network_pass pass = {.gray = test->gray,
                               .active = active,
                               .zoom = 1,
                               .min_score = run->min_score,
                               .min_head_score = run->min_score};
    void *scratch = calloc(1, cpu_scratch_bytes(test->net));
    require(scratch);
    for (int chain = 0; chain < test->net->chain_count; chain++) {
        const cpu_chain work = cpu_chain_of(test->net, &run->tensors, &pass, chain, isa, threads);
        for (int piece = work.piece_count - 1; piece >= 0; piece--)
            cpu_chain_run_piece(&work, piece, scratch);
    }
    free(scratch);
}

static plain_tensor copy_of(const trial *test, const void *run, int tensor) {
    const float_tensor *found = &((const cpu_run *)run)->tensors.tensors[tensor];
    const int count = found->width * found->height * found->channels;
    float *values = calloc((size_t)count, sizeof *values);
    require(values);
    for (int index = 0; index < count; index++) {
        const int cell = index / found->channels;
        values[index] = *row_value(tensor_row(found, cell % found->width, cell / found->width), 0,
                                   index % found->channels);
    }
    plain_tensor copy = test->expected[tensor];
    copy.data = values;
    return copy;
}

static double error_in(const trial *test, const cpu_run *run, int tensor) {
    const plain_tensor values = copy_of(test, run, tensor);
    const double error = trial_error(test, tensor, values.data);
    free(values.data);
    return error;
}

TEST(every_variant_matches_plain_arithmetic) {
    for (int seed = 1; seed <= 12; seed++) {
        trial *test = trial_create((uint64_t)seed, seed % 4 ? 70 : 260);
        for (instruction_set isa = ISA_SCALAR; isa < ISA_COUNT; isa++) {
            if (!cpu_has(isa))
                continue;
            cpu_run *run = start(test);
            run_network(test, run, isa, 1 + seed % 5, (tile_activity){0});
            for (int tensor = 0; tensor < test->net->tensor_count; tensor++)
                if (test->net->tensors[tensor].stored && !(error_in(test, run, tensor) < 2e-5))
                    fail_msg("seed %d, %s, tensor %d", seed, isa_name(isa), tensor);
            finish(run);
        }
        trial_free(test);
    }
}

TEST(recomputing_around_changed_tiles_equals_recomputing_all) {
    for (int seed = 21; seed <= 24; seed++) {
        trial *test = trial_create((uint64_t)seed, 400);
        cpu_run *gated = start(test), *whole = start(test);
        run_network(test, gated, cpu_best_isa(), 1, (tile_activity){0});
        for (int frame = 0; frame < 3; frame++) {
            trial_change_tiles(test);
            run_network(test, gated, cpu_best_isa(), 1 + frame, test->changed);
        }
        run_network(test, whole, cpu_best_isa(), 4, (tile_activity){0});
        assert_true(memcmp(gated->memory, whole->memory, whole->bytes) == 0);
        finish(gated);
        finish(whole);
        trial_free(test);
    }
}

TEST(only_cold_cells_far_from_a_change_are_left_as_they_were) {
    int stale = 0;
    for (int seed = 21; seed <= 26; seed++) {
        trial *test = trial_create((uint64_t)seed, 600);
        cpu_run *runs[3] = {start(test), start(test), start(test)}; /* before, gated, whole */
        run_network(test, runs[0], cpu_best_isa(), 1, (tile_activity){0});
        memcpy(runs[1]->memory, runs[0]->memory, runs[0]->bytes);
        trial_change_tiles(test);
        runs[1]->min_score = TRIAL_HIGH_SCORE;
        run_network(test, runs[1], cpu_best_isa(), 1 + seed % 3, test->changed);
        run_network(test, runs[2], cpu_best_isa(), 1, (tile_activity){0});
        stale += trial_count_stale(test, copy_of, runs[0], runs[1], runs[2]);
        for (size_t index = 0; index < COUNT_OF(runs); index++)
            finish(runs[index]);
        trial_free(test);
    }
    assert_true(stale > 0);
}

/* Returns how many runs the set has. */
static int check_due_cells(const cpu_chain *work, cell_box piece, int y) {
    const cell_set due = cpu_due_cells(work, piece, y);
    int runs = 0;
    bool is_due[SET_CELLS] = {false};
    for (cell_run run = {0}; set_next_run(&due, &run); runs++)
        memset(is_due + run.first, true, (size_t)(run.end - run.first));
    for (int cell = 0; cell < SET_CELLS; cell++) {
        const int x = piece.left - PIECE_MARGIN + cell, pair = x / 2 * 2;
        assert_int_equal(is_due[cell],
                         x >= piece.left && x < piece.right &&
                             cells_reach_active(work->activity, work->activity.reach, pair, y,
                                                min_int(pair + 2, piece.right),
                                                min_int(y + 2, piece.bottom)));
    }
    return runs;
}

TEST(exactly_the_pairs_that_see_a_change_are_due) {
    int rows_with_gaps = 0;
    for (int seed = 31; seed <= 42; seed++) {
        trial *test = trial_create((uint64_t)seed, 800);
        cpu_run *run = start(test);
        trial_change_tiles(test);
        const network_pass pass = {
            .gray = test->gray, .active = test->changed, .zoom = seed % 4 ? 1 : 4};
        for (int chain = 0; chain < test->net->chain_count; chain++) {
            const cpu_chain work =
                cpu_chain_of(test->net, &run->tensors, &pass, chain, ISA_SCALAR, 1 + seed % 3);
            for (int index = 0; index < work.piece_count; index++) {
                const cell_box piece = cpu_piece_box(&work, index);
                for (int y = piece.top; y < piece.bottom; y += 2)
                    rows_with_gaps += check_due_cells(&work, piece, y) > 1;
            }
        }
        finish(run);
        trial_free(test);
    }
    assert_true(rows_with_gaps > 0);
}

TEST(nothing_is_computed_where_nothing_changed) {
    trial *test = trial_create(3, 200);
    cpu_run *run = start(test), *untouched = start(test);
    run_network(test, run, cpu_best_isa(), 2, test->changed);
    assert_true(memcmp(run->memory, untouched->memory, run->bytes) == 0);
    finish(run);
    finish(untouched);
    trial_free(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_variant_matches_plain_arithmetic),
        cmocka_unit_test(recomputing_around_changed_tiles_equals_recomputing_all),
        cmocka_unit_test(only_cold_cells_far_from_a_change_are_left_as_they_were),
        cmocka_unit_test(exactly_the_pairs_that_see_a_change_are_due),
        cmocka_unit_test(nothing_is_computed_where_nothing_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
