/* Frames that lie in CUDA memory, and several sources on one GPU. It is built twice: for a real
 * GPU, where it never allocates managed memory, and for the Tegra stand-in. */
#include "client.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

#ifdef ON_STAND_IN
#include "tests/tegra/stand_in/stand_in.h"
#define OWN_MEMORY "managed"
#else
#define OWN_MEMORY "device"
#endif

#define assert_cuda(call) assert_int_equal((call), cudaSuccess)
#define ON_GPU "backend", "cuda", "memory", OWN_MEMORY

enum {
    PITCH = WIDTH + 37,
    CHROMA_AT = PITCH * HEIGHT,
    FRAME_BYTES = CHROMA_AT + PITCH * (HEIGHT / 2 - 1) + WIDTH, /* with no padding at its end */
    CHROMA = 90
};

typedef enum {
    IN_DEVICE,
    IN_PINNED,
#ifdef ON_STAND_IN
    IN_MANAGED,
#endif
    PLACE_COUNT
} place;

static saccade_error error;
static const saccade_result *result;
static uint8_t *pictures[CLIP_FRAMES]; /* NV12, pinned */
static uint64_t expected[CLIP_FRAMES];
static cudaStream_t stream;

static saccade_input nv12_at(const uint8_t *data, saccade_memory kind) {
    return (saccade_input){.image = {.data = data,
                                     .width = WIDTH,
                                     .height = HEIGHT,
                                     .stride = PITCH,
                                     .format = SACCADE_FORMAT_NV12,
                                     .range = SACCADE_RANGE_FULL},
                           .chroma = {data ? data + CHROMA_AT : NULL},
                           .chroma_stride = PITCH,
                           .memory = kind,
                           .cuda_stream = stream};
}

static uint8_t *allocate(place where) {
    static void *memory;
    if (where == IN_DEVICE)
        assert_cuda(cudaMalloc(&memory, FRAME_BYTES));
    else if (where == IN_PINNED)
        assert_cuda(cudaHostAlloc(&memory, FRAME_BYTES, cudaHostAllocMapped));
#ifdef ON_STAND_IN
    else
        assert_cuda(cudaMallocManaged(&memory, FRAME_BYTES, cudaMemAttachGlobal));
#endif
    return memory;
}

static void release(place where, uint8_t *memory) {
    assert_cuda(where == IN_PINNED ? cudaFreeHost(memory) : cudaFree(memory));
}

/* The pixels arrive late, so that a read which does not wait sees others. The stand-in runs nothing
 * until it is waited for. */
static void write_later(uint8_t *to, int frame) {
#ifndef ON_STAND_IN
    enum {
        BALLAST_BYTES = 256 << 20
    };
    static void *ballast;
    if (!ballast)
        assert_cuda(cudaMalloc(&ballast, BALLAST_BYTES));
    for (int round = 0; round < 20; round++)
        assert_cuda(cudaMemsetAsync(ballast, round, BALLAST_BYTES, stream));
#endif
    assert_cuda(cudaMemcpyAsync(to, pictures[frame], FRAME_BYTES, cudaMemcpyHostToDevice, stream));
}

static int find_expected_faces(void **state) {
    (void)state;
    assert_cuda(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0));
    saccade_pipeline *pipeline = OPEN(NULL, ON_GPU);
    for (int frame = 0; frame < CLIP_FRAMES; frame++) {
        uint8_t *picture = pictures[frame] = memset(allocate(IN_PINNED), CHROMA, FRAME_BYTES);
        for (int at = 0; at < WIDTH * HEIGHT; at++)
            picture[at / WIDTH * PITCH + at % WIDTH] = clip_pixel(frame, at % WIDTH, at / WIDTH);
        const saccade_input input = nv12_at(picture, SACCADE_MEMORY_HOST);
        assert_ok(saccade_pipeline_push_input(pipeline, &input, &result, &error));
        expected[frame] = faces_digest(result);
        assert_true(!frame || expected[frame] != expected[frame - 1]);
    }
    saccade_pipeline_close(pipeline);
    return 0;
}

TEST(every_kind_of_memory_gives_the_hosts_faces_with_no_new_plan) {
    cudaEvent_t written;
    assert_cuda(cudaEventCreateWithFlags(&written, cudaEventDisableTiming));
    saccade_pipeline *pipeline = OPEN(NULL, ON_GPU);
    const saccade_input like = nv12_at(NULL, SACCADE_MEMORY_CUDA);
    assert_ok(saccade_pipeline_prepare_input(pipeline, 0, &like, &error));
    for (int turn = 0; turn < 2 * PLACE_COUNT; turn++) {
        const int frame = turn % CLIP_FRAMES;
        uint8_t *memory = allocate(turn / 2);
        saccade_input input = nv12_at(memory, SACCADE_MEMORY_CUDA);
        write_later(memory, frame);
        if (turn % 2) {
            assert_cuda(cudaEventRecord(written, stream));
            input.cuda_event = written;
            input.cuda_stream = NULL;
        }
#ifdef ON_STAND_IN
        const stand_in_tally before = stand_in_count();
#endif
        assert_ok(saccade_pipeline_push_input(pipeline, &input, &result, &error));
        assert_int_equal(faces_digest(result), expected[frame]);
        assert_int_equal(result->stage_ns[SACCADE_STAGE_PLAN], SACCADE_NOT_MEASURED);
        assert_int_equal(result->stage_ns[SACCADE_STAGE_UPLOAD], SACCADE_NOT_MEASURED);
#ifdef ON_STAND_IN
        assert_int_equal(stand_in_count().creations, before.creations);
        assert_int_equal(stand_in_count().copies, before.copies);
#endif
        release(turn / 2, memory);
    }
    saccade_pipeline_close(pipeline);
    assert_cuda(cudaEventDestroy(written));
}

static void assert_shows(saccade_frame *held, int frame) {
    saccade_pixels pixels;
    assert_ok(saccade_frame_pixels(held, &pixels, &error));
    for (size_t y = 0; y < HEIGHT; y++)
        assert_memory_equal(pixels.image.data + y * pixels.image.stride,
                            pictures[frame] + y * PITCH, WIDTH);
    assert_int_equal(pixels.chroma[0][pixels.chroma_stride * (HEIGHT / 2 - 1) + WIDTH - 1], CHROMA);
    saccade_frame_release(held);
}

TEST(a_held_frame_keeps_its_pixels_when_the_caller_writes_the_next) {
    for (int with_sink = 0; with_sink < 2; with_sink++) {
        saccade_pipeline *pipeline =
            OPEN(NULL, ON_GPU, with_sink ? "annotate" : "output", with_sink ? "seen.mjpeg" : "log");
        uint8_t *memory = allocate(IN_DEVICE);
        const saccade_input input = nv12_at(memory, SACCADE_MEMORY_CUDA);
        saccade_frame *held[3];
        for (int frame = 0; frame < 3; frame++) {
            write_later(memory, frame);
            assert_ok(saccade_pipeline_push_input(pipeline, &input, &result, &error));
            assert_ok(saccade_frame_hold(result, &held[frame], &error));
        }
        release(IN_DEVICE, memory);
        assert_ok(saccade_pipeline_finish(pipeline, &error));
        saccade_pipeline_close(pipeline);
        for (int frame = 0; frame < 3; frame++)
            assert_shows(held[frame], frame);
    }
}

TEST(host_memory_that_is_called_cuda_memory_is_refused_and_harms_nothing) {
    static uint8_t ordinary[FRAME_BYTES];
    saccade_pipeline *pipeline = OPEN(NULL, ON_GPU);
    saccade_input input = nv12_at(ordinary, SACCADE_MEMORY_CUDA);
    assert_int_equal(saccade_pipeline_push_input(pipeline, &input, &result, &error),
                     SACCADE_ERROR_USAGE);
    assert_contains(error.message, "ordinary host memory");
    /* Frames from either place share one plan. */
    for (int frame = 0; frame < 4; frame++) {
        input = nv12_at(pictures[frame], frame % 2 ? SACCADE_MEMORY_HOST : SACCADE_MEMORY_CUDA);
        assert_ok(saccade_pipeline_push_input(pipeline, &input, &result, &error));
        assert_int_equal(result->frame, frame);
        assert_int_equal(faces_digest(result), expected[frame]);
        assert_int_equal(result->stage_ns[SACCADE_STAGE_PLAN] >= 0, frame < 2);
    }
    saccade_pipeline_close(pipeline);
}

TEST(submitted_frames_and_files_share_the_gpu_and_keep_their_own_faces) {
    static const char *const WAITS[] = {"auto", "sleep"};
    for (int wait = 0; wait < 2; wait++) {
        saccade_pipeline *pipeline =
            OPEN_SOURCES(((const char *[]){"clip.y4m", NULL, "clip.y4m"}), ON_GPU, "pace", "none",
                         "gate", "off", "on-overload", "queue", "wait", WAITS[wait]);
        uint8_t *memory[CLIP_FRAMES];
        assert_ok(saccade_pipeline_start(pipeline, &error));
        for (int frame = 0; frame < CLIP_FRAMES; frame++) {
            write_later(memory[frame] = allocate(IN_DEVICE), frame);
            const saccade_input input = nv12_at(memory[frame], SACCADE_MEMORY_CUDA);
            assert_ok(saccade_pipeline_submit(pipeline, 1, &input, &error));
        }
        saccade_pipeline_stop_source(pipeline, 1);
        int results = 0;
        for (; collect_when_ready(pipeline, &result) == SACCADE_OK; results++)
            assert_int_equal(faces_digest(result), expected[result->frame]);
        assert_int_equal(results, 3 * CLIP_FRAMES);
        saccade_pipeline_close(pipeline);
        for (int frame = 0; frame < CLIP_FRAMES; frame++)
            release(IN_DEVICE, memory[frame]);
    }
}

static int leave_nothing(void **state) {
    (void)state;
    for (int frame = 0; frame < CLIP_FRAMES; frame++)
        release(IN_PINNED, pictures[frame]);
    assert_cuda(cudaStreamDestroy(stream));
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_memory_gives_the_hosts_faces_with_no_new_plan),
        cmocka_unit_test(a_held_frame_keeps_its_pixels_when_the_caller_writes_the_next),
        cmocka_unit_test(host_memory_that_is_called_cuda_memory_is_refused_and_harms_nothing),
        cmocka_unit_test(submitted_frames_and_files_share_the_gpu_and_keep_their_own_faces),
    };
    int gpus = 0;
#ifdef ON_STAND_IN
    stand_in_power_on(BOARD_ORIN);
#endif
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || !gpus) {
        puts("skipped: there is no GPU");
        return EXIT_SKIPPED;
    }
    if (!enter_scratch_folder())
        return EXIT_SKIPPED;
    int failures = cmocka_run_group_tests(tests, find_expected_faces, leave_nothing);
    remove_scratch_folder();
#ifdef ON_STAND_IN
    const stand_in_tally tally = stand_in_count();
    if (tally.breaches || tally.alive)
        failures +=
            printf("breaches: \"%s\"; left alive: %d\n", tally.first_breach, tally.alive) > 0;
#endif
    return failures;
}
