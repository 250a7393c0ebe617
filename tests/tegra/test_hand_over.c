/* Shared buffers alone, in the failures that a whole pipeline reaches only with a camera. */
#include "platform/gpu/memory_cuda.h"
#include "tests/tegra/trial.h"

#include <cuda_runtime_api.h>

enum {
    SIZE = 5000
};

static const memory_kind *const KINDS[] = {&MEMORY_KIND_MANAGED, &MEMORY_KIND_PINNED,
                                           &MEMORY_KIND_DEVICE};

static saccade_status obtain_and_verify(const memory_kind *kind, bool adopted,
                                        saccade_error *error) {
    static uint8_t pages[SIZE];
    shared_buffer buffer = {.kind = kind};
    saccade_status status = adopted ? shared_buffer_adopt(&buffer, pages, SIZE, error)
                                    : shared_buffer_reserve(&buffer, SIZE, error);
    if (status == SACCADE_OK) {
        memset(buffer.host, 7, SIZE);
        status = shared_buffer_verify(&buffer, SIZE, error);
    }
    /* Success means that the host has it back. */
    if (status == SACCADE_OK)
        assert_int_equal(buffer.host[SIZE - 1], 7);
    shared_buffer_free(&buffer);
    return status;
}

static void fail_each_call(const memory_kind *kind, bool adopted, stand_in_failure failure) {
    saccade_error error;
    switch_board(BOARD_ORIN);
    assert_ok(obtain_and_verify(kind, adopted, &error));
    const int calls = stand_in_count().calls;
    int errors = 0;
    for (int call = 1; call <= calls; call++) {
        switch_board(BOARD_ORIN);
        stand_in_fail_call(call, failure);
        if (obtain_and_verify(kind, adopted, &error) == SACCADE_OK)
            continue;
        assert_int_equal(error.status, SACCADE_ERROR_GPU);
        assert_contains(error.message, "CUDA failed");
        errors++;
    }
    assert_true(errors > calls / 2);
}

TEST(any_call_may_fail_while_a_buffer_is_obtained_and_checked) {
    for (size_t kind = 0; kind < COUNT_OF(KINDS); kind++)
        for (stand_in_failure failure = FAIL_ONCE; failure <= FAIL_FOR_GOOD; failure++) {
            fail_each_call(KINDS[kind], false, failure);
            fail_each_call(KINDS[kind], true, failure);
        }
}

TEST(an_earlier_error_does_not_fail_the_check) {
    saccade_error error;
    void *memory;
    stand_in_fail_call(1, FAIL_ONCE);
    assert_int_equal(cudaMalloc(&memory, 1), cudaErrorMemoryAllocation);
    assert_ok(obtain_and_verify(&MEMORY_KIND_MANAGED, false, &error));
}

TEST(a_nano_cannot_adopt_pages) {
    saccade_error error;
    switch_board(BOARD_NANO);
    assert_int_equal(obtain_and_verify(&MEMORY_KIND_MANAGED, true, &error), SACCADE_ERROR_GPU);
    assert_contains(error.message, "to register the driver's memory: not supported");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TRIAL(any_call_may_fail_while_a_buffer_is_obtained_and_checked),
        TRIAL(an_earlier_error_does_not_fail_the_check),
        TRIAL(a_nano_cannot_adopt_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
