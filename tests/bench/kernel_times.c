/* Times each of a frame's shipped kernels alone, and counts its work. It prints JSON lines.
 *
 *     kernel_times MODEL GRAY_FILE WIDTH HEIGHT SMS [wmma|portable]
 *
 * Bytes count each array in global memory once a kernel. SMS of 0 is the whole GPU. */
#include "pipeline/engine/level.h"
#include "platform/base/file.h"
#include "platform/gpu/gpu.h"
#include "stages/detect/cuda/gpu_network.h"
#include "tests/bench/gpu_bench.h"

#include <string.h>

enum {
    LAUNCHES = 20,
    ROUNDS = 5,
    SECTOR_BYTES = 32
};

typedef struct {
    gpu_share share;
    gpu_stream stream;
    network *net;
    gpu_network weights;
    gpu_tensors tensors;
    level jobs;
    chain_job chain;
    candidates_job candidates;
} bench;

/* Multiply-adds that tensor cores can take, those that they cannot, and bytes. */
typedef struct {
    double matrix, vector, bytes;
} work_count;

static uint8_t *on_gpu(const void *contents, size_t size) {
    void *memory = NULL;
    check_cuda(cudaMalloc(&memory, size));
    check_cuda(contents ? cudaMemcpy(memory, contents, size, cudaMemcpyHostToDevice)
                        : cudaMemset(memory, 0, size));
    check_cuda(cudaDeviceSynchronize());
    return memory;
}

static void launch_measures(const bench *run) {
    binarize_gradient_launch(&run->jobs.binarize, run->jobs.magnitude, run->stream);
}

static void launch_gate(const bench *run) {
    gate_launch(&run->jobs.gate, run->stream);
}

static void launch_chain(const bench *run) {
    chain_launch(&run->chain, run->stream);
}

static void launch_candidates(const bench *run) {
    candidates_launch(&run->candidates, run->stream);
}

/* As a graph, so that the host's launches are not what is timed. */
static double best_time_us(const bench *run, void (*launch)(const bench *)) {
    gpu_stream stream = run->stream;
    cudaEvent_t start = NULL, end = NULL;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t ready = NULL;
    check_cuda(cudaEventCreate(&start));
    check_cuda(cudaEventCreate(&end));
    check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    check_cuda(cudaEventRecordWithFlags(start, stream, cudaEventRecordExternal));
    for (int index = 0; index < LAUNCHES; index++)
        launch(run);
    check_cuda(cudaEventRecordWithFlags(end, stream, cudaEventRecordExternal));
    check_cuda(cudaStreamEndCapture(stream, &graph));
    check_cuda(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    float best_ms = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        float elapsed_ms = 0;
        check_cuda(cudaGraphLaunch(ready, stream));
        check_cuda(cudaStreamSynchronize(stream));
        check_cuda(cudaEventElapsedTime(&elapsed_ms, start, end));
        best_ms = fminf(best_ms, elapsed_ms);
    }
    cudaGraphExecDestroy(ready);
    cudaGraphDestroy(graph);
    cudaEventDestroy(start);
    cudaEventDestroy(end);
    return best_ms * 1e3 / LAUNCHES;
}

static void report(const bench *run, const char *name, void (*launch)(const bench *),
                   work_count work) {
    printf("{\"kernel\":\"%s\",\"us\":%.2f,\"matrix\":%.0f,\"vector\":%.0f,\"bytes\":%.0f,\"sms\":%"
           "d}\n",
           name, best_time_us(run, launch), work.matrix, work.vector, work.bytes,
           run->share.sm_count);
}

static double tensor_bytes(half_tensor tensor, int slices) {
    return tensor.data ? 2.0 * SLICE * slices * tensor.width * tensor.height : 0;
}

static void report_chain(bench *run, int chain) {
    const chain_job *job = &run->chain;
    run->chain = gpu_chain_job(&run->weights, &run->tensors, &run->jobs.passes[0].network, chain,
                               run->share.sm_count);
    const double cells = (double)job->width * job->height;
    const int inputs = job->units[0].in_slices;
    work_count work = {0, 0, tensor_bytes(job->fine, inputs) + tensor_bytes(job->coarse, inputs)};
    const double pixels = (double)job->gray.width * job->gray.height;
    if (job->front.taps)
        work = (work_count){4 * cells * (TAPS + SLICE) * SLICE, 4 * cells * TAPS * SLICE, pixels};
    else if (job->stem)
        work = (work_count){cells * TAPS * inputs * SLICE, 0, pixels};
    char name[100];
    int length =
        snprintf(name, sizeof name, "stride %d: %s%d",
                 run->net->tensors[run->net->units[run->net->chains[chain].first].output].stride,
                 job->front.taps ? "front "
                 : job->stem     ? "stem "
                                 : "",
                 inputs * SLICE);
    for (const unit_job *unit = job->units; unit < job->units + job->unit_count; unit++) {
        const int in = unit->in_slices * SLICE, out = unit->out_slices * SLICE;
        work.matrix += cells * in * out;
        work.vector += cells * TAPS * out;
        work.bytes += 2.0 * out * (in + TAPS + 2) + tensor_bytes(unit->residual, unit->out_slices) +
                      tensor_bytes(unit->output, unit->out_slices) +
                      tensor_bytes(unit->pooled, unit->out_slices);
        length += snprintf(name + length, sizeof name - (size_t)length, " > %d", out);
    }
    report(run, name, launch_chain, work);
}

/* Returns the bytes of the tiles' measures, which one kernel writes and the next reads. */
static double set_up(bench *run, const byte_buffer *picture, int width, int height) {
    static saccade_settings settings;
    saccade_error error = {0};
    settings = DEFAULT_SETTINGS;
    settings.scale = (word_or_number){1, 1};
    const shared_buffer pixels = {.host = picture->data, .capacity = picture->size};
    const source_frame frame = {.pixels.image = {.data = picture->data,
                                                 .width = width,
                                                 .height = height,
                                                 .stride = (size_t)width},
                                .full_width = width,
                                .full_height = height};
    check(level_size(&run->jobs, &settings, run->net, &frame,
                     image_is_plane(&frame.pixels.image, &pixels), 0, &error) == SACCADE_OK,
          error.message);
    check(run->jobs.reads_source, "it takes a whole gray frame whose width is a multiple of 16");
    arena work = {0}, results = {0}, weights = {0}, measures = {0};
    for (int round = 0; round < 2; round++) {
        if (round == 1) {
            work = (arena){on_gpu(NULL, work.used), 0};
            results = (arena){on_gpu(NULL, results.used), 0};
        }
        level_place(&run->jobs, &settings, run->net, &frame.pixels.image, false, &work, &results);
        gpu_tensors_place(&run->tensors, run->net, width, height, &work);
    }
    level_bind(&run->jobs, on_gpu(picture->data, picture->size));
    gpu_network_place(&run->weights, &weights, NULL);
    uint8_t *staging = calloc(1, weights.used);
    check(staging, "out of memory");
    gpu_network_place(&run->weights, &(arena){0}, staging);
    gpu_network_place(&run->weights, &(arena){on_gpu(staging, weights.used), 0}, NULL);
    free(staging);
    tile_measures_place(width, height, &measures, &measures);
    return (double)measures.used;
}

int main(int argc, char **argv) {
    static bench run;
    saccade_error error = {0};
    byte_buffer model = {0}, picture = {0};
    gpu_facts gpu;
    check(argc == 6 || argc == 7, "see the top of kernel_times.c for its arguments");
    check(file_read(argv[1], 1 << 28, &model, &error) == SACCADE_OK &&
              file_read(argv[2], 1 << 28, &picture, &error) == SACCADE_OK &&
              network_from_onnx(model.data, model.size, true, &run.net, &error) == SACCADE_OK &&
              gpu_describe(&gpu, &error) == SACCADE_OK &&
              gpu_share_open(&run.share, &gpu, false, atoi(argv[5]), &error) == SACCADE_OK &&
              gpu_share_add_stream(&run.share, &run.stream, &error) == SACCADE_OK,
          error.message);
    run.weights = (gpu_network){
        .net = run.net, .method = gpu_best_method(gpu.sm_version), .sm_count = run.share.sm_count};
    if (argc == 7)
        run.weights.method = strcmp(argv[6], "wmma") == 0 ? MATRIX_WMMA : MATRIX_PORTABLE;
    const int width = atoi(argv[3]), height = atoi(argv[4]);
    const double measures = set_up(&run, &picture, width, height);
    report(&run, "binarize and gradient", launch_measures,
           (work_count){.bytes = (double)width * height + measures});
    report(&run, "tile activity", launch_gate, (work_count){.bytes = 3 * measures});
    for (int chain = gpu_first_chain(&run.weights); chain < run.net->chain_count; chain++)
        report_chain(&run, chain);
    run.candidates = gpu_candidates_job(&run.weights, &run.tensors, &run.jobs.passes[0].network);
    /* The scores of a pair of cells lie in one sector. */
    report(&run, "candidates", launch_candidates,
           (work_count){.bytes = (double)SECTOR_BYTES * run.candidates.cell_count / 2});
    return 0;
}
