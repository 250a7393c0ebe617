/* The JPEG kernels against libjpeg-turbo and their own steps on the host. --quick suits
 * compute-sanitizer. */
#include "tests/kernels/jpeg/pictures.h"
#include "tests/kernels/jpeg/trial.h"
#include "tests/support/check.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

#define assert_cuda(call) require((call) == cudaSuccess)

static bool quick;
static byte_buffer picture;

static uint8_t *poisoned_on_gpu(size_t size) {
    void *memory = NULL;
    assert_cuda(cudaMalloc(&memory, size));
    assert_cuda(cudaMemset(memory, 0xa5, size));
    return memory;
}

static bool decode_on_gpu(const trial_input *input) {
    arena work = {0};
    jpeg_luma_place(input->width, input->height, input->reduce, &work, &work);
    work = (arena){.base = poisoned_on_gpu(work.used)};
    jpeg_luma_job job = jpeg_luma_place(input->width, input->height, input->reduce, &work, &work);
    const size_t packed_bytes = input->packed->packed_bytes;
    void *packed = poisoned_on_gpu(packed_bytes);
    job.packed = packed;
    assert_cuda(cudaMemcpy(packed, input->packed, packed_bytes, cudaMemcpyHostToDevice));
    jpeg_luma_launch(&job, NULL);
    assert_cuda(cudaGetLastError());
    uint32_t rejected = 1;
    assert_cuda(cudaMemcpy(&rejected, job.rejected, sizeof rejected, cudaMemcpyDeviceToHost));
    assert_cuda(cudaMemcpy(input->gray.data, job.gray.data,
                           job.gray.stride * (size_t)job.gray.height, cudaMemcpyDeviceToHost));
    assert_cuda(cudaFree(packed));
    assert_cuda(cudaFree(work.base));
    return !rejected;
}

static trial_outcome outcome_of(luma_decoder decode, int reduce) {
    return try_picture(decode, picture.data, picture.size, reduce);
}

TEST(sound_pictures_give_the_same_pixels) {
    uint64_t seed = 1;
    for (int round = 0; round < (quick ? 24 : 400); round++) {
        make_picture(&picture, random_recipe(&seed, round % 20 ? 90 : 700));
        assert_int_equal(outcome_of(decode_on_gpu, 1 << round % 4), OUTCOME_EQUAL);
    }
}

TEST(large_pictures_give_the_same_pixels) {
    for (int round = 0; round < (quick ? 1 : 6); round++) {
        make_picture(&picture,
                     (picture_recipe){.width = round < 5 ? 1920 : 3840,
                                      .height = round < 5 ? 1080 : 2160,
                                      .quality = 60 + 6 * round,
                                      .sampling = round % 2 ? SAMPLING_422 : SAMPLING_420,
                                      .content = round == 2 ? CONTENT_FLAT : CONTENT_PATCHES,
                                      .restart_interval = round == 3 ? 120 : 0});
        assert_int_equal(outcome_of(decode_on_gpu, 1), OUTCOME_EQUAL);
    }
}

TEST(what_groups_leave_out_of_step_is_settled) {
    for (int slowest = 0; slowest < 2; slowest++) {
        make_picture(&picture, slow_recipe(slowest));
        assert_int_equal(outcome_of(decode_on_gpu, 1), OUTCOME_EQUAL);
    }
}

TEST(damaged_pictures_end_as_on_the_host) {
    uint64_t seed = 2;
    for (int round = 0; round < (quick ? 60 : 1000); round++) {
        make_picture(&picture, random_recipe(&seed, round % 20 ? 60 : 700));
        damage_scan(&picture, &seed);
        const trial_outcome outcome = outcome_of(decode_on_gpu, 1 << round % 4);
        assert_int_not_equal(outcome, OUTCOME_WRONG);
        assert_int_equal(outcome, outcome_of(decode_on_host, 1 << round % 4));
    }
}

int main(int argc, char **argv) {
    quick = argc == 2 && strcmp(argv[1], "--quick") == 0;
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
        puts("skipped: no GPU");
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_pictures_give_the_same_pixels),
        cmocka_unit_test(large_pictures_give_the_same_pixels),
        cmocka_unit_test(what_groups_leave_out_of_step_is_settled),
        cmocka_unit_test(damaged_pictures_end_as_on_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
