/* Once a run is warm, no thread of it allocates. */
#include "client.h"

#include <errno.h>
#include <stdatomic.h>

static atomic_ulong allocations;

/* A sanitizer owns malloc, and has this hook instead. */
int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
                                              void (*on_free)(const volatile void *))
    __attribute__((weak));

static void note_malloc(const volatile void *block, size_t size) {
    (void)block, (void)size;
    allocations++;
}

static void note_free(const volatile void *block) {
    (void)block;
}

#if !defined(SANITIZED) && defined(__GLIBC__)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
SACCADE_API void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

SACCADE_API void *calloc(size_t count, size_t size) {
    allocations++;
    return __libc_calloc(count, size);
}

SACCADE_API void *realloc(void *block, size_t size) {
    allocations++;
    return __libc_realloc(block, size);
}

SACCADE_API void *aligned_alloc(size_t alignment, size_t size) {
    allocations++;
    return __libc_memalign(alignment, size);
}

SACCADE_API int posix_memalign(void **block, size_t alignment, size_t size) {
    *block = aligned_alloc(alignment, size);
    return *block ? 0 : ENOMEM;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#endif

static saccade_error error;

/* Pushes `image`, unless it is NULL. */
static void run_frames(saccade_pipeline *pipeline, const saccade_image *image, int count) {
    const saccade_result *result;
    for (int frame = 0; frame < count; frame++)
        assert_ok(image ? saccade_pipeline_push(pipeline, image, 0, &result, &error)
                        : saccade_pipeline_next(pipeline, &result, &error));
}

static void assert_steady(saccade_pipeline *pipeline, const saccade_image *image) {
    run_frames(pipeline, image, 3 * CLIP_FRAMES);
    const unsigned long before = allocations;
    if (!before)
        skip(); /* malloc cannot be watched here */
    run_frames(pipeline, image, 5 * CLIP_FRAMES);
    const unsigned long after = allocations;
    saccade_pipeline_close(pipeline);
    assert_int_equal(after - before, 0);
}

TEST(y4m_with_a_log_and_a_trace) {
    assert_steady(OPEN("clip.y4m", "pace", "none", "loop", "0", "output", "log", "trace", "trace"),
                  NULL);
}

TEST(y4m_paced_and_degraded) {
    assert_steady(OPEN("clip.y4m", "pace", "1000", "on-overload", "degrade", "deadline", "300us",
                       "loop", "0", "output", "log"),
                  NULL);
}

TEST(mjpeg_with_a_log) {
    saccade_pipeline *encoder = OPEN("clip.y4m", "pace", "none", "annotate", "clip.mjpeg");
    run_frames(encoder, NULL, CLIP_FRAMES);
    saccade_pipeline_close(encoder);
    assert_steady(OPEN("clip.mjpeg", "loop", "0", "output", "log"), NULL);
}

TEST(pushed_frames) {
    static const uint8_t PIXELS[WIDTH * HEIGHT];
    assert_steady(
        OPEN(NULL, "output", "log"),
        &(saccade_image){.data = PIXELS, .width = WIDTH, .height = HEIGHT, .stride = WIDTH});
}

TEST(several_sources_with_a_shared_log_and_trace) {
    saccade_pipeline *pipeline =
        OPEN_SOURCES(((const char *[]){"clip.y4m", "clip.y4m", "clip.y4m"}), "pace", "1000", "loop",
                     "0", "output", "log", "trace", "trace");
    const saccade_result *result;
    for (unsigned seen = 0; seen != 7; seen |= 1U << result->source_index)
        assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    assert_steady(pipeline, NULL);
}

TEST(submitted_and_held_frames) {
    static const uint8_t PIXELS[WIDTH * HEIGHT];
    const saccade_input input = {
        .image = {.data = PIXELS, .width = WIDTH, .height = HEIGHT, .stride = WIDTH}};
    saccade_pipeline *pipeline = OPEN(NULL, "output", "log", "hold", "3");
    saccade_frame *held[3] = {0};
    const saccade_result *result;
    unsigned long before = 0;
    assert_ok(saccade_pipeline_prepare_input(pipeline, 0, &input, &error));
    assert_ok(saccade_pipeline_start(pipeline, &error));
    for (int frame = 0; frame < 30; frame++) {
        before = frame == 1 ? allocations : before;
        assert_ok(saccade_pipeline_submit(pipeline, 0, &input, &error));
        assert_ok(collect_when_ready(pipeline, &result));
        saccade_frame_release(held[frame % 3]);
        assert_ok(saccade_frame_hold(result, &held[frame % 3], &error));
    }
    const unsigned long after = allocations;
    for (int index = 0; index < 3; index++)
        saccade_frame_release(held[index]);
    saccade_pipeline_close(pipeline);
    if (!before)
        skip();
    assert_int_equal(after - before, 0);
}

static saccade_status crop_and_answer(void *state, saccade_work *work, saccade_error *failure) {
    const uint8_t *crops;
    (void)state;
    const saccade_face face = {.x = 9, .y = 9, .width = 30, .height = 40, .score = 1};
    return saccade_work_set_boxes(work, &face, 1, NULL, 0, failure) ||
                   saccade_work_crops(work, 16, SACCADE_MEMORY_HOST, &crops, failure)
               ? SACCADE_ERROR_FRAME
               : saccade_work_note(work, "{\"names\": [\"a\"]}", failure);
}

TEST(a_stage_with_crops_and_a_note) {
    saccade_settings *settings = make_settings(
        (const char *[]){"model", "none", "pace", "none", "loop", "0", "output", "log", NULL});
    saccade_pipeline *pipeline;
    assert_ok(saccade_settings_add_stage(
        settings, NULL, "mine",
        &(saccade_user_stage){.place = SACCADE_BEFORE_TRACKING, .run = crop_and_answer}, &error));
    assert_ok(saccade_pipeline_open("clip.y4m", settings, &pipeline, &error));
    saccade_settings_free(settings);
    assert_steady(pipeline, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(y4m_with_a_log_and_a_trace),
        cmocka_unit_test(y4m_paced_and_degraded),
        cmocka_unit_test(mjpeg_with_a_log),
        cmocka_unit_test(pushed_frames),
        cmocka_unit_test(a_stage_with_crops_and_a_note),
        cmocka_unit_test(several_sources_with_a_shared_log_and_trace),
        cmocka_unit_test(submitted_and_held_frames),
    };
    if (__sanitizer_install_malloc_and_free_hooks)
        __sanitizer_install_malloc_and_free_hooks(note_malloc, note_free);
    if (!enter_scratch_folder())
        return EXIT_SKIPPED;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_scratch_folder();
    return failures;
}
