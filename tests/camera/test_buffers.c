/* How frames reach the shared buffers, and who may write to them when. */
#include "platform/base/error.h"
#include "tests/camera/scene.h"

#include <errno.h>
#include <pthread.h>

/* A GPU's memory, as far as capture can tell. */
static struct {
    bool cannot_register, own_pages_go_stale, all_pages_go_stale;
    const uint8_t *cached[2 * VIDEO_MAX_FRAME];
    size_t cached_count;
} gpu;

static saccade_status gpu_allocate(shared_buffer *buffer, size_t size, saccade_error *failure) {
    buffer->gpu = buffer->host = malloc(size);
    return buffer->host ? SACCADE_OK : FAIL_MEMORY(failure, "a test");
}

static void gpu_release(shared_buffer *buffer) {
    gpu.cached_count = 0;
    if (!buffer->adopted)
        free(buffer->host);
}

static saccade_status gpu_adopt(shared_buffer *buffer, void *host,
                                size_t size __attribute__((unused)), saccade_error *failure) {
    if (gpu.cannot_register)
        return FAIL(failure, SACCADE_ERROR_GPU, "cudaHostRegister is unsupported");
    buffer->gpu = host;
    return SACCADE_OK;
}

/* The first read of a buffer is always right: only a later one can hit the cache. */
static bool gpu_agrees(const shared_buffer *buffer, size_t size __attribute__((unused))) {
    for (size_t index = 0; index < gpu.cached_count; index++)
        if (gpu.cached[index] == buffer->host)
            return !gpu.all_pages_go_stale && (buffer->adopted || !gpu.own_pages_go_stale);
    gpu.cached[gpu.cached_count++] = buffer->host;
    return true;
}

static const memory_kind GPU_MEMORY = {
    .allocate = gpu_allocate, .release = gpu_release, .adopt = gpu_adopt, .agrees = gpu_agrees};

static fake_camera *add_webcam_and_gpu(void) {
    memset(&gpu, 0, sizeof gpu);
    options.memory = &GPU_MEMORY;
    return add_webcam();
}

static void assert_path(const char *io, int copies) {
    assert_ok(open_camera());
    assert_string_equal(source_describe(input)->io, io);
    assert_int_equal(source_describe(input)->copies, copies);
    assert_ok(read_frame());
    assert_int_equal(frame.pixels.image.data[0], (uint8_t)world.cameras[0].frame_count);
    size_t count;
    const shared_buffer *buffers = source_buffers(input, &count);
    if (copies) {
        assert_int_equal(count, 0);
        assert_ptr_equal(frame.pixels.image.data, frame.memory.host);
        assert_ptr_equal(frame.pixels.buffer, &frame.memory);
    } else {
        require(frame.pixels.buffer >= buffers && frame.pixels.buffer < buffers + count);
        assert_ptr_equal(frame.pixels.image.data, frame.pixels.buffer->gpu);
    }
}

TEST(frames_land_straight_in_the_shared_buffers) {
    add_webcam_and_gpu();
    assert_path("userptr", 0);
    assert_string_equal(take_events(), "");
}

TEST(a_refused_userptr_falls_back_and_the_copy_is_reported) {
    fake_camera *webcam = add_webcam_and_gpu();
    webcam->userptr_queue_error = EFAULT;
    assert_path("mmap", 0);
    assert_contains(take_events(), "userptr falls back to mmap: cannot queue a buffer");
    webcam->userptr_request_error = EINVAL;
    gpu.cannot_register = true;
    assert_path("copy", 1);
    assert_contains(take_events(), "mmap falls back to copy: cudaHostRegister is unsupported");
}

TEST(a_gpu_that_sees_old_frames_makes_it_fall_back) {
    add_webcam_and_gpu();
    gpu.own_pages_go_stale = true;
    assert_path("mmap", 0);
    assert_contains(take_events(), "the GPU saw other bytes");
    gpu.all_pages_go_stale = true;
    assert_path("copy", 1);
}

TEST(a_named_path_is_used_or_is_an_error) {
    fake_camera *webcam = add_webcam_and_gpu();
    options.io = CAPTURE_IO_COPY;
    assert_path("copy", 1);
    options.io = CAPTURE_IO_MMAP;
    gpu.all_pages_go_stale = true;
    assert_path("mmap", 0);
    assert_contains(take_events(), "the GPU sees other bytes");
    options.io = CAPTURE_IO_USERPTR;
    webcam->userptr_request_error = EINVAL;
    assert_int_equal(open_camera(), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "--capture-io userptr failed");
}

TEST(too_few_buffers_to_lend_means_a_copy) {
    add_webcam_and_gpu()->most_buffers = 3;
    assert_path("copy", 1);
    assert_contains(take_events(), "gives 3 buffers");
}

TEST(padded_rows_give_no_shear) {
    add_webcam()->row_padding = 24;
    for (options.io = CAPTURE_IO_USERPTR; options.io <= CAPTURE_IO_COPY; options.io++) {
        assert_ok(open_camera());
        assert_ok(read_frame());
        assert_int_equal(frame.pixels.image.stride, 128 + 24);
        for (size_t y = 0; y < 48; y++)
            assert_int_equal(frame.pixels.image.data[y * frame.pixels.image.stride + 127], 127);
    }
}

static void *release_elsewhere(void *held) {
    pixels_release(&((source_frame *)held)->pixels);
    return NULL;
}

TEST(held_frames_are_never_overwritten_and_cost_no_others) {
    add_webcam();
    assert_ok(open_camera());
    source_frame held[2] = {0};
    for (int index = 0; index < 2; index++)
        assert_ok(source_read(input, &held[index], &error));
    const uint8_t first = held[0].pixels.image.data[0];
    assert_int_equal(read_frames(30).lost, 0);
    for (int index = 0; index < 2; index++) {
        assert_int_equal(held[index].pixels.image.data[0], first + index);
        pthread_t thread;
        require(pthread_create(&thread, NULL, release_elsewhere, &held[index]) == 0);
        assert_int_equal(read_frames(10).lost, 0);
        pthread_join(thread, NULL);
    }
}

TEST(frames_from_before_the_first_read_are_not_counted) {
    add_webcam();
    assert_ok(open_camera());
    world.now_ns += 3 * NS_PER_S;
    const tally run = read_frames(5);
    assert_int_equal(run.lost, 0);
    assert_true(run.oldest_ns < 2 * PERIOD_NS);
}

TEST(lag_stays_bounded_under_overload_and_every_frame_is_accounted_for) {
    const fake_camera *webcam = add_webcam();
    assert_ok(open_camera());
    assert_ok(read_frame());
    const int first = frame.pixels.image.data[0];
    int accounted = 0;
    for (int turn = 0; turn < 60; turn++) {
        world.now_ns += 3 * PERIOD_NS;
        const tally one = read_frames(1);
        assert_true(one.oldest_ns <= 3 * PERIOD_NS * (webcam->buffer_count + 1));
        accounted += one.good + (int)one.lost;
    }
    assert_true(accounted > 120);
    assert_int_equal(accounted, frame.pixels.image.data[0] - first);
    assert_string_equal(take_events(), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(frames_land_straight_in_the_shared_buffers),
        SCENE_TEST(a_refused_userptr_falls_back_and_the_copy_is_reported),
        SCENE_TEST(a_gpu_that_sees_old_frames_makes_it_fall_back),
        SCENE_TEST(a_named_path_is_used_or_is_an_error),
        SCENE_TEST(too_few_buffers_to_lend_means_a_copy),
        SCENE_TEST(padded_rows_give_no_shear),
        SCENE_TEST(held_frames_are_never_overwritten_and_cost_no_others),
        SCENE_TEST(frames_from_before_the_first_read_are_not_counted),
        SCENE_TEST(lag_stays_bounded_under_overload_and_every_frame_is_accounted_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
