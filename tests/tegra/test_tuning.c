/* Which place of the taps a GPU's times lead to, and who reads a frame that it does not cache. */
#include "stages/detect/cuda/gpu_network.h"
#include "tests/tegra/trial.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

/* The linker sends the product's calls here. */
__typeof__(chain_launch) __real_chain_launch, __wrap_chain_launch;
__typeof__(cudaEventElapsedTime) __wrap_cudaEventElapsedTime;

static tap_place last_place;
static int launches, copying_launches;
static float half2_ms;     /* where tensor cores take 1 */
static int delayed_launch; /* as if by another program, counted from 1 */

void __wrap_chain_launch(const chain_job *job, gpu_stream stream) {
    last_place = job->taps;
    launches++;
    copying_launches += job->gray_copy.data != NULL;
    __real_chain_launch(job, stream);
}

cudaError_t __wrap_cudaEventElapsedTime(float *elapsed_ms, cudaEvent_t start, cudaEvent_t end) {
    (void)start;
    (void)end;
    *elapsed_ms = launches == delayed_launch ? 10 : last_place == TAPS_ON_HALF2 ? half2_ms : 1;
    return cudaSuccess;
}

static void find_the_face(const char *choices) {
    static uint8_t gray[FRAME_HEIGHT * FRAME_WIDTH];
    launches = 0;
    saccade_pipeline *pipeline = open_pipeline(NULL, "%s", choices);
    copying_launches = 0; /* the check of managed memory runs a pinned frame too */
    portrait_draw(gray, FRAME_WIDTH, FRAME_HEIGHT, 0);
    const sighting seen = push_frame(pipeline, gray, 0);
    saccade_pipeline_close(pipeline);
    assert_true(same_faces(faces_on_cpu(0), &seen));
}

static tap_place place_chosen(float time_on_half2_ms, int delayed) {
    half2_ms = time_on_half2_ms;
    delayed_launch = delayed;
    find_the_face("memory=pinned");
    return last_place;
}

TEST(the_taps_leave_the_tensor_cores_only_for_a_clear_gain) {
    assert_int_equal(place_chosen(1.1F, 0), TAPS_ON_TENSOR_CORES);
    assert_int_equal(place_chosen(0.99F, 0), TAPS_ON_TENSOR_CORES);
    assert_int_equal(place_chosen(0.9F, 0), TAPS_ON_HALF2);
}

TEST(one_delayed_launch_does_not_move_the_taps) {
    for (int delayed = 1; delayed <= 8; delayed++)
        assert_int_equal(place_chosen(1.1F, delayed), TAPS_ON_TENSOR_CORES);
    /* The first of each kernel also loads it. */
    assert_int_equal(place_chosen(0.9F, 2), TAPS_ON_HALF2);
}

TEST(the_front_makes_the_gray_plane_only_of_an_uncached_frame_that_it_takes_whole) {
    find_the_face("memory=pinned gate=off");
    assert_true(copying_launches > 0);
    static const char *const OTHERS[] = {"memory=managed gate=off", "memory=device gate=off",
                                         "memory=pinned gate=on",
                                         "memory=pinned gate=off kernels=wmma"};
    for (size_t index = 0; index < COUNT_OF(OTHERS); index++) {
        find_the_face(OTHERS[index]);
        assert_int_equal(copying_launches, 0);
    }
}

int main(void) {
    if (gpu_best_method(87) != MATRIX_MMA) {
        puts("skipped: this build has no code for Orin's tensor cores");
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        TRIAL(the_taps_leave_the_tensor_cores_only_for_a_clear_gain),
        TRIAL(one_delayed_launch_does_not_move_the_taps),
        TRIAL(the_front_makes_the_gray_plane_only_of_an_uncached_frame_that_it_takes_whole),
    };
    return portrait_load() ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
