/* With --quick it is small enough for compute-sanitizer. It uses no managed memory. */
#include "tests/kernels/detect/trial.h"

#include "platform/gpu/gpu.h"
#include "platform/gpu/half.h"
#include "stages/detect/cuda/gpu_network.h"
#include "stages/detect/cuda/shares.h"
#include "tests/support/check.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

#define assert_cuda(call) assert_string_equal(cudaGetErrorName(call), "cudaSuccess")

static bool quick;
static gpu_facts gpu;

/* Each array is an allocation of its own, so that memcheck sees a step outside it. */
typedef struct {
    gpu_network weights;
    gpu_tensors tensors;
    network_pass pass;
    bool is_wide; /* wherever it can be; else nowhere */
    plane gray_copy;
    uint32_t *sums;
    void *allocations[MAX_TENSORS + 8];
    int allocation_count;
} gpu_run;

static void *take(gpu_run *run, size_t size, int byte) {
    void *memory = NULL;
    assert_cuda(cudaMalloc(&memory, size));
    assert_cuda(cudaMemset(memory, byte, size));
    return run->allocations[run->allocation_count++] = memory;
}

static size_t tensor_bytes(const trial *test, const gpu_run *run, int tensor) {
    return half_index(run->tensors.tensors[tensor], 0, 0, test->net->tensors[tensor].channels) *
           sizeof(uint16_t);
}

static size_t sums_bytes(const trial *test) {
    return sizeof(uint32_t) * (test->changed.columns + 1) * (test->changed.rows + 1);
}

static gpu_run *start(const trial *test, matrix_method method, int sm_count) {
    const network *net = test->net;
    gpu_run *run = calloc(1, sizeof *run);
    require(run);
    run->weights = (gpu_network){.net = net, .method = method, .sm_count = sm_count};
    arena weights = {0};
    gpu_network_place(&run->weights, &weights, NULL);
    uint8_t *staging = calloc(1, weights.used), *device = take(run, weights.used, 0);
    gpu_network_place(&run->weights, &(arena){device, 0}, staging);
    assert_cuda(cudaMemcpy(device, staging, weights.used, cudaMemcpyHostToDevice));
    free(staging);

    gpu_tensors_place(&run->tensors, net, test->gray.width, test->gray.height, &(arena){0});
    run->tensors.counters = take(run, 2 * sizeof(uint32_t), 0);
    for (int tensor = 0; tensor < net->tensor_count; tensor++)
        if (net->tensors[tensor].stored) /* as 30,576, so that a cell left unwritten shows */
            run->tensors.tensors[tensor].data = take(run, tensor_bytes(test, run, tensor), 0x77);
    run->pass =
        (network_pass){.gray = test->gray, .zoom = 1, .min_score = 0.5F, .min_head_score = 0.6F};
    run->pass.gray.data = take(run, test->gray.stride * (size_t)test->gray.height, 0);
    run->pass.candidates.count = take(run, sizeof(uint32_t), 0xff);
    run->pass.candidates.items = take(
        run, sizeof(candidate) * network_most_candidates(net, test->gray.width, test->gray.height),
        0);
    run->gray_copy = test->gray;
    run->gray_copy.stride += 32;
    run->gray_copy.data = take(run, run->gray_copy.stride * (size_t)test->gray.height, 0x77);
    run->sums = take(run, sums_bytes(test), 0);
    return run;
}

static void finish(gpu_run *run) {
    while (run->allocation_count)
        assert_cuda(cudaFree(run->allocations[--run->allocation_count]));
    free(run);
}

static void run_network(const trial *test, gpu_run *run, bool gated) {
    assert_cuda(cudaMemcpy(run->pass.gray.data, test->gray.data,
                           test->gray.stride * (size_t)test->gray.height, cudaMemcpyHostToDevice));
    assert_cuda(
        cudaMemcpy(run->sums, test->changed.sums, sums_bytes(test), cudaMemcpyHostToDevice));
    run->pass.active =
        (tile_activity){gated ? run->sums : NULL, test->changed.columns, test->changed.rows};
    for (int chain = gpu_first_chain(&run->weights); chain < test->net->chain_count; chain++) {
        chain_job job =
            gpu_chain_job(&run->weights, &run->tensors, &run->pass, chain, run->weights.sm_count);
        if (job.front.taps && !gated)
            job.gray_copy = run->gray_copy;
        chain_set_width(&job, run->is_wide && chain_can_be_wide(&job) ? WIDE_CELLS : NARROW_CELLS);
        chain_launch(&job, NULL);
    }
    const candidates_job job = gpu_candidates_job(&run->weights, &run->tensors, &run->pass);
    candidates_launch(&job, NULL);
    assert_cuda(cudaGetLastError());
    assert_cuda(cudaDeviceSynchronize());
}

static plain_tensor download(const trial *test, const void *of_run, int tensor) {
    const gpu_run *run = of_run;
    plain_tensor values = test->expected[tensor];
    const int count = values.width * values.height * values.channels;
    uint16_t *halves = malloc(tensor_bytes(test, run, tensor));
    values.data = calloc((size_t)count, sizeof(float));
    require(halves && values.data);
    assert_cuda(cudaMemcpy(halves, run->tensors.tensors[tensor].data,
                           tensor_bytes(test, run, tensor), cudaMemcpyDeviceToHost));
    for (int index = 0; index < count; index++) {
        const int cell = index / values.channels;
        values.data[index] =
            half_to_float(halves[half_index(run->tensors.tensors[tensor], cell % values.width,
                                            cell / values.width, index % values.channels)]);
    }
    free(halves);
    return values;
}

/* Every cell of the predictor that is clearly above the threshold is in the list once, as it is. */
static void check_predictor(const network_predictor *predictor, float min_score,
                            plain_tensor values, const candidate *found, uint32_t count) {
    for (int cell = 0; cell < values.width * values.height; cell++) {
        const float *channels = tensor_cell(&values, cell % values.width, cell / values.width);
        float expected[CELL_VALUES] = {0};
        for (int value = 0; value < predicted_values(predictor->finds); value++)
            expected[value] = channels[predictor->values[value].channel];
        const float score = candidate_score(expected[CELL_CLS], expected[CELL_OBJ]);
        int times = 0;
        for (const candidate *item = found; item < found + count; item++) {
            if (item->stride != predictor->stride ||
                item->is_head != (predictor->finds == FINDS_HEADS) ||
                item->row * values.width + item->column != cell)
                continue;
            times++;
            assert_memory_equal(item->values, expected, sizeof expected);
        }
        assert_in_range(times, score >= min_score, score >= min_score - 0.01F);
    }
}

static void check_candidates(const trial *test, const gpu_run *run) {
    uint32_t count = 0;
    assert_cuda(
        cudaMemcpy(&count, run->pass.candidates.count, sizeof count, cudaMemcpyDeviceToHost));
    candidate *found = calloc(count + 1, sizeof *found);
    require(found);
    assert_cuda(cudaMemcpy(found, run->pass.candidates.items, count * sizeof *found,
                           cudaMemcpyDeviceToHost));
    for (int index = 0; index < test->net->predictor_count; index++) {
        const network_predictor *predictor = &test->net->predictors[index];
        const plain_tensor values = download(test, run, predictor->values[CELL_CLS].tensor);
        check_predictor(predictor, pass_min_score(&run->pass, predictor->finds), values, found,
                        count);
        free(values.data);
    }
    free(found);
}

static bool is_written(const gpu_run *run, int tensor) {
    const network *net = run->weights.net;
    return net->tensors[tensor].stored &&
           !(gpu_first_chain(&run->weights) && tensor == net->units[0].pooled);
}

static void check_gray_copy(const trial *test, const gpu_run *run) {
    plane copy = run->gray_copy;
    copy.data = malloc(copy.stride * (size_t)copy.height);
    require(copy.data);
    assert_cuda(cudaMemcpy(copy.data, run->gray_copy.data, copy.stride * (size_t)copy.height,
                           cudaMemcpyDeviceToHost));
    for (int y = 0; y < copy.height; y++)
        assert_memory_equal(plane_row(copy, y), plane_row(test->gray, y), (size_t)copy.width);
    free(copy.data);
}

TEST(every_method_matches_plain_arithmetic) {
    int fronts = 0;
    for (int seed = 1; seed <= (quick ? 4 : 40); seed++) {
        trial *test = trial_create((uint64_t)seed, quick      ? 40
                                                   : seed % 4 ? 70
                                                   : seed % 8 ? 260
                                                              : 700);
        const int best = (int)gpu_best_method(gpu.sm_version);
        for (int way = MATRIX_PORTABLE; way <= best + 1; way++) {
            gpu_run *run = start(test, (matrix_method)min_int(way, best), seed % 3 ? 1 : 100);
            run->is_wide = way > best;
            run->weights.taps = seed % 5 < 2 ? TAPS_ON_HALF2 : TAPS_ON_TENSOR_CORES;
            run_network(test, run, false);
            for (int tensor = 0; tensor < test->net->tensor_count; tensor++) {
                if (!is_written(run, tensor))
                    continue;
                const plain_tensor values = download(test, run, tensor);
                const double error = trial_error(test, tensor, values.data);
                free(values.data);
                if (!(error < 0.015))
                    fail_msg("seed %d, way %d, tensor %d: error %g", seed, way, tensor, error);
            }
            check_candidates(test, run);
            if (gpu_first_chain(&run->weights)) {
                check_gray_copy(test, run);
                fronts++;
            }
            finish(run);
        }
        trial_free(test);
    }
    assert_true(fronts > 0 || gpu_best_method(gpu.sm_version) != MATRIX_MMA);
}

TEST(recomputing_around_changed_tiles_equals_recomputing_all) {
    for (int seed = 1; seed <= (quick ? 2 : 20); seed++) {
        trial *test = trial_create((uint64_t)seed + 20, quick ? 100 : 400);
        gpu_run *gated = start(test, gpu_best_method(gpu.sm_version), 2),
                *whole = start(test, gpu_best_method(gpu.sm_version), 100);
        gated->is_wide = seed % 2;
        run_network(test, gated, false);
        gated->pass.min_score = gated->pass.min_head_score = 0; /* so that every cell is warm */
        for (int frame = 0; frame < 3; frame++) {
            trial_change_tiles(test);
            run_network(test, gated, true);
        }
        run_network(test, whole, false);
        for (int tensor = 0; tensor < test->net->tensor_count; tensor++) {
            if (!test->net->tensors[tensor].stored)
                continue;
            const plain_tensor kept = download(test, gated, tensor),
                               fresh = download(test, whole, tensor);
            assert_true(memcmp(kept.data, fresh.data,
                               sizeof(float) * kept.width * kept.height * kept.channels) == 0);
            free(kept.data);
            free(fresh.data);
        }
        gated->pass.min_score = whole->pass.min_score;
        gated->pass.min_head_score = whole->pass.min_head_score;
        run_network(test, gated, true);
        check_candidates(test, gated);
        finish(gated);
        finish(whole);
        trial_free(test);
    }
}

TEST(only_cold_cells_far_from_a_change_are_left_as_they_were) {
    int stale = 0;
    for (int seed = 21; seed <= (quick ? 22 : 40); seed++) {
        trial *test = trial_create((uint64_t)seed, quick ? 300 : 600);
        gpu_run *runs[3]; /* before, gated, whole */
        for (size_t index = 0; index < COUNT_OF(runs); index++) {
            runs[index] = start(test, gpu_best_method(gpu.sm_version), 8);
            runs[index]->is_wide = seed % 2;
            run_network(test, runs[index], false);
        }
        trial_change_tiles(test);
        runs[1]->pass.min_score = runs[1]->pass.min_head_score = TRIAL_HIGH_SCORE;
        run_network(test, runs[1], true);
        run_network(test, runs[2], false);
        stale += trial_count_stale(test, download, runs[0], runs[1], runs[2]);
        for (size_t index = 0; index < COUNT_OF(runs); index++)
            finish(runs[index]);
        trial_free(test);
    }
    assert_true(stale > 0 || quick);
}

int main(int argc, char **argv) {
    saccade_error error;
    if (gpu_describe(&gpu, &error) != SACCADE_OK) {
        printf("skipped: %s\n", error.message);
        return EXIT_SKIPPED;
    }
    quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_matches_plain_arithmetic),
        cmocka_unit_test(recomputing_around_changed_tiles_equals_recomputing_all),
        cmocka_unit_test(only_cold_cells_far_from_a_change_are_left_as_they_were),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
