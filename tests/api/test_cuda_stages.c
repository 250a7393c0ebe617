/* Stages that work in the frame's CUDA stream. It is built twice: for a real GPU, where it never
 * allocates managed memory, and for the Tegra stand-in, where the CPU faults on what the GPU has.
 */
#include "client.h"

#include "tests/support/random.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

#ifdef ON_STAND_IN
#include "tests/tegra/stand_in/stand_in.h"
static const char *const MEMORIES[] = {"managed", "pinned", "device"};
#else
static const char *const MEMORIES[] = {"pinned", "device"};
#endif

enum {
    SIDE = 20,
    CROPS = 35, /* more than one launch takes */
    STRIDE = 4 * WIDTH + 4,
    FRAME_BYTES = STRIDE * HEIGHT,
    SMALL_WIDTH = 37,
    SMALL_HEIGHT = 21
};

/* All that a stage saw of one frame. */
typedef struct {
    uint8_t crops[CROPS * SIDE * SIDE * 3], host_crops[CROPS * SIDE * SIDE * 3];
    uint8_t picture[SMALL_WIDTH * SMALL_HEIGHT * 3], row[WIDTH], host_row[WIDTH];
} sight;

static saccade_error error;
static sight *seen, expected; /* the first is pinned */
static uint8_t *noise;        /* likewise */

static saccade_status place_faces(void *state, saccade_work *work, saccade_error *failure) {
    saccade_face faces[CROPS] = {0};
    uint64_t seed = 1;
    (void)state;
    for (int index = 0; index < CROPS; index++)
        faces[index] = (saccade_face){.x = (float)random_between(&seed, -20, WIDTH),
                                      .y = (float)random_between(&seed, -20, HEIGHT),
                                      .width = SIDE,
                                      .height = (float)(5 << index % 5),
                                      .score = 1 - (float)index / 64};
    return saccade_work_set_boxes(work, faces, CROPS, NULL, 0, failure);
}

static bool fetch(void *to, const void *from, size_t size, cudaStream_t stream) {
    if (stream)
        return cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToHost, stream) != cudaSuccess;
    memcpy(to, from, size);
    return false;
}

/* It goes back and forth between host and GPU, and leaves its last copy for the library to await.
 */
static saccade_status look(void *state, saccade_work *work, saccade_error *failure) {
    cudaStream_t stream = saccade_work_stream(work);
    const saccade_memory memory = stream ? SACCADE_MEMORY_CUDA : SACCADE_MEMORY_HOST;
    const size_t size = work->result->face_count * SIDE * SIDE * 3;
    saccade_pixels pixels;
    const uint8_t *rgb;
    (void)state;
    const bool failed =
        saccade_work_picture(work, SMALL_WIDTH, SMALL_HEIGHT, memory, &rgb, failure) ||
        fetch(seen->picture, rgb, sizeof seen->picture, stream) ||
        saccade_work_pixels(work, SACCADE_MEMORY_HOST, &pixels, failure) ||
        saccade_work_crops(work, SIDE, memory, &rgb, failure) ||
        fetch(seen->host_row, pixels.image.data, WIDTH, NULL) ||
        fetch(seen->crops, rgb, size, stream) ||
        saccade_work_crops(work, SIDE, SACCADE_MEMORY_HOST, &rgb, failure) ||
        fetch(seen->host_crops, rgb, size, NULL) ||
        saccade_work_pixels(work, memory, &pixels, failure) ||
        fetch(seen->row, pixels.image.data, WIDTH, stream);
    return failed ? SACCADE_ERROR_GPU : SACCADE_OK;
}

/* `memory` is NULL for the CPU. */
static saccade_pipeline *open_staged(const char *source, const char *memory, const char *model) {
    saccade_settings *settings = make_settings(
        (const char *[]){"backend", memory ? "cuda" : "cpu", "memory", memory ? memory : "auto",
                         "max-faces", "100", "rotate", "90", "pace", "none", "model", model, NULL});
    const saccade_user_stage place = {.place = SACCADE_BEFORE_TRACKING, .run = place_faces};
    saccade_pipeline *pipeline;
    assert_ok(saccade_settings_add_stage(settings, NULL, "place", &place, &error));
    assert_ok(saccade_settings_add_stage(settings, NULL, "look", &(saccade_user_stage){.run = look},
                                         &error));
    assert_ok(saccade_pipeline_open(source, settings, &pipeline, &error));
    saccade_settings_free(settings);
    return pipeline;
}

/* With no `input`, the source's next frame. The pixels must be the host's again afterwards. */
static void see_frame(saccade_pipeline *pipeline, const saccade_input *input) {
    static uint8_t colour[WIDTH * HEIGHT * 3];
    const saccade_result *result;
    saccade_frame *held;
    memset(seen, 0, sizeof *seen);
    assert_ok(input ? saccade_pipeline_push_input(pipeline, input, &result, &error)
                    : saccade_pipeline_next(pipeline, &result, &error));
    if (result->face_count != CROPS)
        fail_msg("%zu faces: %s", result->face_count, result->detail ? result->detail : "");
    assert_ok(saccade_frame_hold(result, &held, &error));
    assert_ok(
        saccade_frame_copy_colour(held, SACCADE_FORMAT_RGB, colour, (size_t)HEIGHT * 3, &error));
    saccade_frame_release(held);
}

/* A GPU fuses multiplications, so its levels may round the other way. */
static void assert_sees_as_expected(void) {
    const uint8_t *one = (const uint8_t *)seen, *other = (const uint8_t *)&expected;
    size_t lit = 0, far = 0;
    for (size_t at = 0; at < sizeof expected; at++) {
        lit += other[at] > 0;
        far += abs(one[at] - other[at]) > 1;
    }
    assert_true(lit > sizeof expected / 8);
    /* And a tap on the very edge of a pixel may fall in its neighbour. */
    assert_in_range(far, 0, sizeof seen->picture / 20);
    assert_memory_equal(seen->row, expected.row, WIDTH);
    assert_memory_equal(seen->host_row, expected.row, WIDTH);
    assert_memory_equal(seen->crops, seen->host_crops, sizeof seen->crops);
}

TEST(every_format_in_every_memory_gives_the_cpus_crops) {
    void *on_gpu;
    assert_int_equal(cudaMalloc(&on_gpu, FRAME_BYTES), cudaSuccess);
    assert_int_equal(cudaMemcpyAsync(on_gpu, noise, FRAME_BYTES, cudaMemcpyHostToDevice, NULL),
                     cudaSuccess);
    saccade_pipeline *cpu = open_staged(NULL, NULL, "none");
    for (size_t memory = 0; memory < sizeof MEMORIES / sizeof *MEMORIES; memory++) {
        saccade_pipeline *gpu = open_staged(NULL, MEMORIES[memory], "none");
        for (int trial = 0; trial < 2 * (SACCADE_FORMAT_BAYER16 + 1); trial++)
            for (int side = 0; side < 2; side++) {
                const saccade_format format = (saccade_format)(trial / 2);
                const bool in_cuda = side && trial % 2;
                const bool planar = format == SACCADE_FORMAT_NV12 || format == SACCADE_FORMAT_I420;
                const uint8_t *data = in_cuda ? on_gpu : noise;
                see_frame(side ? gpu : cpu,
                          &(saccade_input){
                              .image = {.data = data,
                                        .width = WIDTH,
                                        .height = HEIGHT,
                                        .stride = STRIDE,
                                        .format = format},
                              .chroma = {planar ? data + WIDTH : NULL, data + WIDTH + WIDTH},
                              .chroma_stride = STRIDE,
                              .memory = in_cuda ? SACCADE_MEMORY_CUDA : SACCADE_MEMORY_HOST});
                if (side)
                    assert_sees_as_expected();
                expected = *seen;
            }
        saccade_pipeline_close(gpu);
    }
    saccade_pipeline_close(cpu);
    cudaFree(on_gpu);
}

TEST(on_their_own_thread_stages_see_files_of_pixels_and_of_jpegs_as_on_the_cpu) {
    const saccade_result *result;
    saccade_pipeline *encoder = OPEN("clip.y4m", "pace", "none", "annotate", "clip.mjpeg");
    while (saccade_pipeline_next(encoder, &result, &error) == SACCADE_OK) {
    }
    saccade_pipeline_close(encoder);
    for (int is_jpeg = 0; is_jpeg < 2; is_jpeg++) {
        const char *source = is_jpeg ? "clip.mjpeg" : "clip.y4m";
        saccade_pipeline *cpu = open_staged(source, NULL, "off"),
                         *gpu = open_staged(source, MEMORIES[0], "off");
        for (int frame = 0; frame < 3; frame++) {
            see_frame(cpu, NULL);
            expected = *seen;
            see_frame(gpu, NULL);
            assert_sees_as_expected();
        }
        saccade_pipeline_close(cpu);
        saccade_pipeline_close(gpu);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_in_every_memory_gives_the_cpus_crops),
        cmocka_unit_test(on_their_own_thread_stages_see_files_of_pixels_and_of_jpegs_as_on_the_cpu),
    };
#ifdef ON_STAND_IN
    stand_in_power_on(BOARD_ORIN);
#endif
    if (cudaHostAlloc((void **)&seen, sizeof *seen, cudaHostAllocMapped) != cudaSuccess ||
        cudaHostAlloc((void **)&noise, FRAME_BYTES, cudaHostAllocMapped) != cudaSuccess) {
        puts("skipped: there is no GPU");
        return EXIT_SKIPPED;
    }
    random_fill(&(uint64_t){1}, noise, FRAME_BYTES);
    if (!enter_scratch_folder())
        return EXIT_SKIPPED;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_scratch_folder();
    cudaFreeHost(seen);
    cudaFreeHost(noise);
#ifdef ON_STAND_IN
    const stand_in_tally tally = stand_in_count();
    if (tally.breaches || tally.alive)
        failures +=
            printf("breaches: \"%s\"; left alive: %d\n", tally.first_breach, tally.alive) > 0;
#endif
    return failures;
}
