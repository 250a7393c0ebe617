/* Times the shipped launchers as the pipeline runs them: replayed from a graph. */
#include "platform/os/clock.h"
#include "tests/kernels/image/cuda_variant.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>

enum {
    WIDTH = 1920,
    HEIGHT = 1080,
    SOURCE_BYTES = 4 * WIDTH * HEIGHT,
    REPEATS = 50,
    SMALL_GPU_SMS = 8
};

/* Exactly one of the jobs is set. */
typedef struct {
    const grayscale_job *grayscale;
    const binarize_job *binarize;
    const gate_job *gate;
} timed_job;

static cudaStream_t streams[2]; /* the whole GPU; a small part of it, or NULL */

#if CUDA_VERSION >= 12050
/* Looked up at run time, so that the program starts on a machine with no driver. */
#define DRIVER_CALL(library, name) (__extension__(__typeof__(name) *) dlsym(library, #name))

static cudaStream_t open_small_stream(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    CUdevResource whole, part;
    CUdevResourceDesc description;
    CUgreenCtx context;
    CUstream stream;
    unsigned parts = 1;
    if (!driver || !dlsym(driver, "cuGreenCtxStreamCreate") ||
        DRIVER_CALL(driver, cuDeviceGetDevResource)(0, &whole, CU_DEV_RESOURCE_TYPE_SM) ||
        DRIVER_CALL(driver, cuDevSmResourceSplitByCount)(&part, &parts, &whole, NULL, 0,
                                                         SMALL_GPU_SMS) ||
        part.sm.smCount != SMALL_GPU_SMS ||
        DRIVER_CALL(driver, cuDevResourceGenerateDesc)(&description, &part, 1) ||
        DRIVER_CALL(driver, cuGreenCtxCreate)(&context, description, 0,
                                              CU_GREEN_CTX_DEFAULT_STREAM) ||
        DRIVER_CALL(driver, cuGreenCtxStreamCreate)(&stream, context, CU_STREAM_NON_BLOCKING, 0))
        return NULL;
    return stream;
}
#else
static cudaStream_t open_small_stream(void) {
    return NULL;
}
#endif

static cudaGraphExec_t capture(timed_job job, cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    require_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        if (job.grayscale)
            grayscale_launch(job.grayscale, stream);
        if (job.binarize)
            binarize_gradient_launch(job.binarize, (plane){0}, stream);
        if (job.gate)
            gate_launch(job.gate, stream);
    }
    require_cuda(cudaStreamEndCapture(stream, &graph));
    require_cuda(cudaGraphInstantiateWithFlags(&replay, graph, 0));
    require_cuda(cudaGraphDestroy(graph));
    return replay;
}

static double best_time_us(timed_job job, cudaStream_t stream) {
    cudaGraphExec_t replay = capture(job, stream);
    int64_t best_ns = INT64_MAX;
    require_cuda(cudaDeviceSynchronize());
    for (int attempt = 0; attempt < 10; attempt++) {
        const int64_t start_ns = clock_now_ns();
        require_cuda(cudaGraphLaunch(replay, stream));
        require_cuda(cudaStreamSynchronize(stream));
        const int64_t took_ns = clock_now_ns() - start_ns;
        best_ns = took_ns < best_ns ? took_ns : best_ns;
    }
    require_cuda(cudaGraphExecDestroy(replay));
    return (double)best_ns / NS_PER_US / REPEATS;
}

static void print_time(const char *name, timed_job job) {
    printf("%-36s", name);
    for (size_t index = 0; index < COUNT_OF(streams) && streams[index]; index++)
        printf(" %10.1f", best_time_us(job, streams[index]));
    printf("\n");
}

static void time_grayscale(const uint8_t *pixels) {
    static const struct {
        saccade_format format;
        int divisor;
    } CASES[] = {{SACCADE_FORMAT_GREY, 1}, {SACCADE_FORMAT_NV12, 1},   {SACCADE_FORMAT_YUYV, 1},
                 {SACCADE_FORMAT_RGB, 1},  {SACCADE_FORMAT_BGRA, 1},   {SACCADE_FORMAT_BAYER16, 1},
                 {SACCADE_FORMAT_GREY, 2}, {SACCADE_FORMAT_GREY, 4},   {SACCADE_FORMAT_GREY, 8},
                 {SACCADE_FORMAT_YUYV, 2}, {SACCADE_FORMAT_BAYER16, 2}};
    const image_variant gpu = cuda_variant();
    uint8_t *source = gpu.allocate(SOURCE_BYTES), *gray = gpu.allocate((size_t)WIDTH * HEIGHT);
    gpu.copy(source, pixels, SOURCE_BYTES);
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        const saccade_format format = CASES[index].format;
        const int divisor = CASES[index].divisor;
        const saccade_image image = {.data = source,
                                     .width = WIDTH,
                                     .height = HEIGHT,
                                     .stride = format_row_bytes(format, WIDTH),
                                     .format = format};
        grayscale_job job;
        grayscale_prepare(&job, &image, 0, (plane){gray, WIDTH / divisor, HEIGHT / divisor, WIDTH});
        char name[64];
        snprintf(name, sizeof name, "grayscale %s, scale 1/%d", format_name(format), divisor);
        print_time(name, (timed_job){.grayscale = &job});
    }
    gpu.release(source);
    gpu.release(gray);
}

static void time_tile_stages(const uint8_t *pixels, bool gate_on) {
    tile_rig rig = tile_rig_open(
        cuda_variant(), (tile_setup){.width = WIDTH, .height = HEIGHT, .gate_on = gate_on});
    tile_rig_run(&rig, pixels, (gate_exchange){.refresh_all = true});
    if (gate_on) {
        print_time("gate on, every tile refreshed", (timed_job){.gate = &rig.gate});
        tile_rig_run(&rig, pixels, (gate_exchange){.band_end = 1});
        print_time("gate on, one row refreshed", (timed_job){.gate = &rig.gate});
    } else {
        print_time("binarize and gradient, adaptive", (timed_job){.binarize = &rig.binarize});
        rig.binarize.method = BINARIZE_OTSU;
        print_time("binarize and gradient, Otsu", (timed_job){.binarize = &rig.binarize});
        rig.binarize.method = BINARIZE_FIXED;
        print_time("binarize and gradient, fixed", (timed_job){.binarize = &rig.binarize});
        print_time("gate off", (timed_job){.gate = &rig.gate});
    }
    tile_rig_close(&rig);
}

void cuda_print_times(void) {
    struct cudaDeviceProp device;
    require_cuda(cudaGetDeviceProperties(&device, 0));
    require_cuda(cudaStreamCreateWithFlags(&streams[0], cudaStreamNonBlocking));
    streams[1] = open_small_stream();
    printf("%s\n%-36s %10s %10s\n", device.name, "Microseconds at 1920x1080", "whole GPU",
           streams[1] ? "8 SMs" : "");

    uint64_t seed = 1;
    uint8_t *pixels = malloc(SOURCE_BYTES);
    require(pixels);
    random_fill(&seed, pixels, SOURCE_BYTES);
    time_grayscale(pixels);
    time_tile_stages(pixels, false);
    time_tile_stages(pixels, true);
    free(pixels);
}
