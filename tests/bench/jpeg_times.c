/* Times JPEG bytes in host memory to luma, by each decoder in turn, and prints a table.
 *
 *     jpeg_times SMS FILE.jpg...
 *
 * The GPU's decoders leave the luma in device memory. SMS of 0 is the whole GPU. */
#include "platform/base/file.h"
#include "platform/gpu/gpu.h"
#include "platform/os/clock.h"
#include "stages/capture/picture/picture.h"
#include "stages/jpeg/luma.h"
#include "stages/jpeg/packer.h"
#include "tests/bench/gpu_bench.h"

#include <math.h>
#include <string.h>

#ifdef WITH_NVJPEG
#include <nvjpeg.h>
#endif

enum {
    WARM_UPS = 3,
    RUNS = 31
};

typedef struct {
    gpu_stream stream;
    byte_buffer file;
    jpeg_reader *reader;
    source_frame frame;
    jpeg_packer *packer;
    jpeg_scan *packed;
    size_t capacity;
    jpeg_luma_job job;
    cudaGraphExec_t graph;
#ifdef WITH_NVJPEG
    nvjpegHandle_t library;
    nvjpegJpegState_t state;
    nvjpegJpegDecoder_t decoder;
    nvjpegJpegStream_t parsed;
    nvjpegDecodeParams_t parameters;
#endif
} bench;

static int compare_times(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* NAN if it fails. */
static double median_us(bench *run, bool (*decode)(bench *)) {
    double times[WARM_UPS + RUNS];
    for (int index = 0; index < WARM_UPS + RUNS; index++) {
        const int64_t start_ns = clock_now_ns();
        if (!decode(run))
            return NAN;
        times[index] = (double)(clock_now_ns() - start_ns) / 1e3;
    }
    qsort(times + WARM_UPS, RUNS, sizeof *times, compare_times);
    return times[WARM_UPS + RUNS / 2];
}

static bool by_libjpeg(bench *run) {
    return jpeg_decode(&run->reader, run->file.data, run->file.size, false, &run->frame, NULL) ==
           SACCADE_OK;
}

static bool pack(bench *run) {
    int width = 0, height = 0;
    return jpeg_packer_read_header(run->packer, run->file.data, run->file.size, &width, &height) &&
           jpeg_packer_pack(run->packer, run->packed, run->capacity);
}

static bool by_saccade(bench *run) {
    return pack(run) && cudaGraphLaunch(run->graph, run->stream) == cudaSuccess &&
           cudaStreamSynchronize(run->stream) == cudaSuccess && !*run->job.rejected;
}

static void plan(bench *run, int width, int height) {
    arena work = {0}, results = {0};
    jpeg_luma_place(width, height, 1, &work, &results);
    run->capacity = jpeg_packed_capacity(width, height);
    check_cuda(cudaMalloc((void **)&work.base, work.used));
    check_cuda(cudaHostAlloc((void **)&results.base, results.used, cudaHostAllocMapped));
    check_cuda(cudaHostAlloc((void **)&run->packed, run->capacity, cudaHostAllocMapped));
    work.used = results.used = 0;
    run->job = jpeg_luma_place(width, height, 1, &work, &results);
    run->job.packed = run->packed;
    cudaGraph_t graph = NULL;
    check_cuda(cudaStreamBeginCapture(run->stream, cudaStreamCaptureModeThreadLocal));
    jpeg_luma_launch(&run->job, run->stream);
    check_cuda(cudaStreamEndCapture(run->stream, &graph));
    check_cuda(cudaGraphInstantiateWithFlags(&run->graph, graph, 0));
    cudaGraphDestroy(graph);
}

static void check_pixels(const bench *run) {
    const plane gray = run->job.gray;
    const saccade_image *expected = &run->frame.pixels.image;
    uint8_t *pixels = malloc(gray.stride * (size_t)gray.height);
    check(pixels, "out of memory");
    check_cuda(
        cudaMemcpy(pixels, gray.data, gray.stride * (size_t)gray.height, cudaMemcpyDeviceToHost));
    for (size_t y = 0; y < (size_t)gray.height; y++)
        check(memcmp(pixels + y * gray.stride, expected->data + y * expected->stride,
                     (size_t)gray.width) == 0,
              "the pixels are not libjpeg-turbo's");
    free(pixels);
}

#ifdef WITH_NVJPEG

static nvjpegImage_t nvjpeg_target(const bench *run) {
    return (nvjpegImage_t){.channel = {run->job.gray.data}, .pitch = {run->job.gray.stride}};
}

static bool by_nvjpeg_in_steps(bench *run) {
    nvjpegImage_t target = nvjpeg_target(run);
    return !nvjpegJpegStreamParse(run->library, run->file.data, run->file.size, 0, 0,
                                  run->parsed) &&
           !nvjpegDecodeJpeg(run->library, run->decoder, run->state, run->parsed, &target,
                             run->parameters, run->stream) &&
           !cudaStreamSynchronize(run->stream);
}

/* Only this interface takes the back end that is named, whatever the size of the batch. */
static double time_nvjpeg_in_steps(bench *run, nvjpegBackend_t backend) {
    nvjpegBufferPinned_t pinned = NULL;
    nvjpegBufferDevice_t device = NULL;
    const bool ready = !nvjpegCreateSimple(&run->library) &&
                       !nvjpegDecoderCreate(run->library, backend, &run->decoder) &&
                       !nvjpegDecoderStateCreate(run->library, run->decoder, &run->state) &&
                       !nvjpegBufferPinnedCreate(run->library, NULL, &pinned) &&
                       !nvjpegBufferDeviceCreate(run->library, NULL, &device) &&
                       !nvjpegStateAttachPinnedBuffer(run->state, pinned) &&
                       !nvjpegStateAttachDeviceBuffer(run->state, device) &&
                       !nvjpegJpegStreamCreate(run->library, &run->parsed) &&
                       !nvjpegDecodeParamsCreate(run->library, &run->parameters) &&
                       !nvjpegDecodeParamsSetOutputFormat(run->parameters, NVJPEG_OUTPUT_Y);
    return ready ? median_us(run, by_nvjpeg_in_steps) : NAN;
}

static bool by_nvjpeg_engine(bench *run) {
    nvjpegImage_t target = nvjpeg_target(run);
    const unsigned char *data = run->file.data;
    return !nvjpegDecodeBatched(run->library, run->state, &data, &run->file.size, &target,
                                run->stream) &&
           !cudaStreamSynchronize(run->stream);
}

static double time_nvjpeg_engine(bench *run) {
    const bool ready =
        !nvjpegCreateEx(NVJPEG_BACKEND_HARDWARE, NULL, NULL, 0, &run->library) &&
        !nvjpegJpegStateCreate(run->library, &run->state) &&
        !nvjpegDecodeBatchedInitialize(run->library, run->state, 1, 1, NVJPEG_OUTPUT_Y);
    return ready ? median_us(run, by_nvjpeg_engine) : NAN;
}

static void print_nvjpeg(bench *run, double own_us) {
    const double hybrid_us = time_nvjpeg_in_steps(run, NVJPEG_BACKEND_HYBRID);
    const double gpu_us = time_nvjpeg_in_steps(run, NVJPEG_BACKEND_GPU_HYBRID);
    const double engine_us = time_nvjpeg_engine(run);
    printf(" %.0f | %.0f | %.0f | %.1f |\n", hybrid_us, gpu_us, engine_us,
           fmin(fmin(hybrid_us, gpu_us), engine_us) / own_us);
}

#else

static void print_nvjpeg(bench *run, double own_us) {
    (void)run;
    (void)own_us;
    puts(" not built | | | |");
}

#endif

int main(int argc, char **argv) {
    static bench run;
    saccade_error error = {0};
    gpu_facts gpu;
    gpu_share share = {0};
    check(argc > 2, "see the top of jpeg_times.c for its arguments");
    check(gpu_describe(&gpu, &error) == SACCADE_OK &&
              gpu_share_open(&share, &gpu, false, atoi(argv[1]), &error) == SACCADE_OK &&
              gpu_share_add_stream(&share, &run.stream, &error) == SACCADE_OK,
          error.message);
    run.packer = jpeg_packer_create();
    check(run.packer, "out of memory");
    printf("%s, %d SMs. Medians in microseconds; nan if a decoder failed.\n\n"
           "| Picture | kB | libjpeg-turbo | Saccade | Its host's share | nvJPEG, hybrid | "
           "GPU hybrid | Hardware | Saccade's speed over nvJPEG's best |\n"
           "|---|---:|---:|---:|---:|---:|---:|---:|---:|\n",
           gpu.name, share.sm_count);
    for (int index = 2; index < argc; index++) {
        check(file_read(argv[index], 1 << 28, &run.file, &error) == SACCADE_OK, error.message);
        const double libjpeg_us = median_us(&run, by_libjpeg);
        check(!isnan(libjpeg_us), "libjpeg-turbo cannot decode that file");
        plan(&run, run.frame.pixels.image.width, run.frame.pixels.image.height);
        const double own_us = median_us(&run, by_saccade);
        if (!isnan(own_us))
            check_pixels(&run);
        printf("| %s | %zu | %.0f | %.0f | %.0f |", basename(argv[index]), run.file.size / 1000,
               libjpeg_us, own_us, median_us(&run, pack));
        print_nvjpeg(&run, own_us);
    }
    return 0;
}
