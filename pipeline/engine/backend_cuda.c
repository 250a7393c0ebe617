/* What the lanes of a GPU share: the choice of memory and kernels, and the model's weights. */
#include "pipeline/engine/cuda_lane.h"

#include "pipeline/engine/tuning.h"
#include "platform/gpu/gpu_check.h"
#include "platform/gpu/memory_cuda.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The second job hides the host's work and the copies of the first. With more, an urgent frame
 * would only share the SMs with more that are not. */
enum {
    OVERLAPPING_JOBS = 2
};

/* Before Thor, an integrated GPU caches managed memory and not the host's pages. Thor, the first
 * with concurrent access, caches the pages that were registered and not managed memory. */
static bool caches(const backend *base, const shared_buffer *buffer) {
    const gpu_facts *gpu = &((const cuda_backend *)base)->gpu;
    if (buffer->kind == &MEMORY_KIND_DEVICE)
        return true;
    if (gpu->integrated && gpu->concurrent_managed_access)
        return buffer->adopted;
    return buffer->kind == &MEMORY_KIND_MANAGED && !buffer->adopted;
}

static void close_backend(backend *base) {
    cuda_backend *self = (cuda_backend *)base;
    if (self->weight_memory)
        cudaFree(self->weight_memory);
    gpu_share_close(&self->share);
    free(self);
}

static saccade_status choose_memory(backend *base, int wanted, const gpu_facts *gpu,
                                    saccade_error *error) {
    if (wanted == MEMORY_AUTO)
        wanted = !gpu->integrated      ? MEMORY_DEVICE
                 : gpu->managed_memory ? MEMORY_MANAGED
                                       : MEMORY_PINNED;
    if (wanted == MEMORY_MANAGED && !gpu->managed_memory)
        return FAIL(error, SACCADE_ERROR_GPU,
                    "this GPU has no managed memory; use --memory pinned");
    const bool managed = wanted == MEMORY_MANAGED, copied = wanted == MEMORY_DEVICE;
    /* Results are few bytes, so kernels write them straight to the host in every mode. */
    base->result_memory = managed ? &MEMORY_KIND_MANAGED : &MEMORY_KIND_PINNED;
    base->dump_memory = &MEMORY_KIND_PINNED;
    base->facts.frame_memory = copied ? &MEMORY_KIND_DEVICE : base->result_memory;
    base->facts.memory = managed ? "managed" : copied ? "device" : "pinned";
    base->facts.copies = copied;
    return SACCADE_OK;
}

/* A build with no code for this GPU fails here, while auto can still choose the CPU. */
static saccade_status try_a_kernel(const memory_kind *kind, saccade_error *error) {
    shared_buffer probe = {.kind = kind};
    TRY(shared_buffer_reserve(&probe, sizeof "probe", error));
    memcpy(probe.host, "probe", sizeof "probe");
    saccade_status status = shared_buffer_verify(&probe, sizeof "probe", error);
    if (status == SACCADE_OK && probe.gpu != probe.host)
        status = FAIL(error, SACCADE_ERROR_GPU, "this GPU has no unified addresses");
    shared_buffer_free(&probe);
    return status;
}

static matrix_method choose_method(int wanted, int sm_version) {
    const matrix_method best = gpu_best_method(sm_version);
    if (wanted == KERNELS_PORTABLE)
        return MATRIX_PORTABLE;
    return wanted == KERNELS_WMMA && best == MATRIX_MMA ? MATRIX_WMMA : best;
}

static saccade_status upload_weights(cuda_backend *self, gpu_stream stream, saccade_error *error) {
    arena weights = {0};
    gpu_network_place(&self->weights, &weights, NULL);
    const size_t size = weights.used;
    TRY_CUDA(cudaMalloc((void **)&self->weight_memory, size),
             "to allocate device memory for the model");
    uint8_t *staging = calloc(1, size);
    if (!staging)
        return FAIL_MEMORY(error, "the model");
    gpu_network_place(&self->weights, &(arena){self->weight_memory, 0}, staging);
    const cudaError_t queued =
        cudaMemcpyAsync(self->weight_memory, staging, size, cudaMemcpyHostToDevice, stream);
    const cudaError_t drained = cudaStreamSynchronize(stream);
    free(staging);
    return gpu_check(queued == cudaSuccess ? drained : queued, "to upload the model", error);
}

saccade_status backend_open_cuda(const saccade_settings *settings, const network *net,
                                 backend **opened, saccade_error *error) {
    static const backend_calls calls = {.open_lane = cuda_lane_open,
                                        .close_lane = cuda_lane_close,
                                        .place = cuda_lane_place,
                                        .reserve = cuda_lane_reserve,
                                        .prepare = cuda_lane_prepare,
                                        .submit = cuda_lane_submit,
                                        .collect = cuda_lane_collect,
                                        .caches = caches,
                                        .close = close_backend};
    static const char *const METHOD_NAMES[MATRIX_METHOD_COUNT] = {
        "fp16 portable", "fp16 tensor cores (wmma)", "fp16 tensor cores"};
    gpu_facts gpu;
    TRY(gpu_describe(&gpu, error));
    cuda_backend *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "the CUDA back end");
    *opened = &self->base;
    self->base =
        (backend){.calls = &calls,
                  .net = net,
                  .facts = {.backend = "cuda", .threads = 1, .overlapping_jobs = OVERLAPPING_JOBS}};
    self->gpu = gpu;
    self->sleeps = settings->wait == WAIT_SLEEP;
    TRY(choose_memory(&self->base, settings->memory, &gpu, error));
    TRY(try_a_kernel(self->base.result_memory, error));
    TRY(gpu_share_open(&self->share, &gpu, settings->gpu_high_priority, settings->gpu_sms, error));
    self->weights.net = net;
    self->weights.method = choose_method(settings->kernels, gpu.sm_version);
    self->weights.sm_count = self->share.sm_count;
    backend_facts *facts = &self->base.facts;
    facts->kernels = METHOD_NAMES[self->weights.method];
    facts->decodes_jpeg = settings->decode != DECODE_CPU;
    facts->gpu_high_priority = self->share.high_priority;
    snprintf(facts->gpu, sizeof facts->gpu, "%s, sm_%d, %d SMs", gpu.name, gpu.sm_version,
             self->share.sm_count);
    if (!net->unit_count)
        return SACCADE_OK;
    gpu_stream stream = NULL;
    TRY(gpu_share_add_stream(&self->share, &stream, error));
    saccade_status status = upload_weights(self, stream, error);
    if (status == SACCADE_OK)
        status = tune_taps(&self->weights, stream, error);
    cudaStreamDestroy(stream);
    return status;
}
