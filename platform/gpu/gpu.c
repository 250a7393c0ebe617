#include "platform/gpu/gpu.h"

#include "platform/gpu/gpu_check.h"

#include <stdio.h>

#if CUDART_VERSION >= 12050
#include <cuda.h>
#include <string.h>

/* The driver's functions come through the runtime, so that the program starts without a driver. */
static bool find_function(const char *name, void *function) {
    void *address = NULL;
    if (cudaGetDriverEntryPointByVersion(name, &address, 12050, cudaEnableDefault, NULL) !=
        cudaSuccess)
        (void)cudaGetLastError();
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

static saccade_status gpu_partition_open(gpu_share *share, int sm_count, saccade_error *error) {
    __typeof__(cuDeviceGetDevResource) *get_resource;
    __typeof__(cuDevSmResourceSplitByCount) *split;
    __typeof__(cuDevResourceGenerateDesc) *describe;
    __typeof__(cuGreenCtxCreate) *create;
    if (!find_function("cuDeviceGetDevResource", &get_resource) ||
        !find_function("cuDevSmResourceSplitByCount", &split) ||
        !find_function("cuDevResourceGenerateDesc", &describe) ||
        !find_function("cuGreenCtxCreate", &create))
        return FAIL(error, SACCADE_ERROR_GPU, "gpu-sms needs a driver for CUDA 12.5 or later");
    CUdevResource all = {0}, part = {0};
    CUdevResourceDesc description = NULL;
    CUgreenCtx context = NULL;
    unsigned parts = 1;
    if (get_resource(0, &all, CU_DEV_RESOURCE_TYPE_SM) != CUDA_SUCCESS ||
        split(&part, &parts, &all, NULL, 0, (unsigned)sm_count) != CUDA_SUCCESS || parts != 1 ||
        describe(&description, &part, 1) != CUDA_SUCCESS ||
        create(&context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM) != CUDA_SUCCESS)
        return FAIL(error, SACCADE_ERROR_GPU, "the GPU cannot set %d SMs apart", sm_count);
    share->partition = context;
    share->sm_count = (int)part.sm.smCount;
    return SACCADE_OK;
}

static saccade_status gpu_partition_add_stream(const gpu_share *share, gpu_stream *stream,
                                               saccade_error *error) {
    __typeof__(cuGreenCtxStreamCreate) *create;
    if (!find_function("cuGreenCtxStreamCreate", &create) ||
        create(stream, share->partition, CU_STREAM_NON_BLOCKING, share->priority) != CUDA_SUCCESS)
        return FAIL(error, SACCADE_ERROR_GPU, "CUDA failed to make a stream on %d SMs",
                    share->sm_count);
    return SACCADE_OK;
}

static void gpu_partition_close(gpu_share *share) {
    __typeof__(cuGreenCtxDestroy) *destroy;
    if (find_function("cuGreenCtxDestroy", &destroy))
        destroy(share->partition);
}
#else
static saccade_status gpu_partition_open(gpu_share *share, int sm_count, saccade_error *error) {
    (void)share, (void)sm_count;
    return FAIL(error, SACCADE_ERROR_GPU, "gpu-sms needs a build with CUDA 12.5 or later");
}

static saccade_status gpu_partition_add_stream(const gpu_share *share, gpu_stream *stream,
                                               saccade_error *error) {
    (void)share, (void)stream;
    return gpu_partition_open(NULL, 0, error);
}

static void gpu_partition_close(gpu_share *share) {
    (void)share;
}
#endif

static saccade_status find_gpu(gpu_facts *facts, saccade_error *error) {
    int count = 0;
    const cudaError_t code = cudaGetDeviceCount(&count);
    (void)cudaGetLastError();
    if (cudaDriverGetVersion(&facts->driver_version) == cudaSuccess && !facts->driver_version)
        return FAIL(error, SACCADE_ERROR_GPU, "there is no CUDA driver");
    if (code == cudaErrorInsufficientDriver)
        return FAIL(error, SACCADE_ERROR_GPU,
                    "the CUDA driver is for %d.%d, and this build needs %d.%d",
                    facts->driver_version / 1000, facts->driver_version % 1000 / 10,
                    CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    if (code == cudaErrorNoDevice || (code == cudaSuccess && !count))
        return FAIL(error, SACCADE_ERROR_GPU, "CUDA finds no GPU");
    return gpu_check(code, "to find a GPU", error);
}

saccade_status gpu_describe(gpu_facts *facts, saccade_error *error) {
    *facts = (gpu_facts){.runtime_version = CUDART_VERSION};
    TRY(find_gpu(facts, error));
    struct cudaDeviceProp device;
    TRY_CUDA(cudaGetDeviceProperties(&device, 0), "to describe the GPU");
    snprintf(facts->name, sizeof facts->name, "%s", device.name);
    facts->sm_version = 10 * device.major + device.minor;
    facts->sm_count = device.multiProcessorCount;
    facts->integrated = device.integrated;
    facts->managed_memory = device.managedMemory;
    facts->concurrent_managed_access = device.concurrentManagedAccess;
    int can_register = 0;
    TRY_CUDA(cudaDeviceGetAttribute(&can_register, cudaDevAttrHostRegisterSupported, 0),
             "to describe the GPU");
    facts->host_register = can_register;
    return SACCADE_OK;
}

saccade_status gpu_share_open(gpu_share *share, const gpu_facts *facts, bool high_priority,
                              int sm_count, saccade_error *error) {
    int lowest = 0, highest = 0;
    TRY_CUDA(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "to start");
    *share = (gpu_share){.sm_count = facts->sm_count,
                         .high_priority = high_priority && highest != lowest,
                         .priority = high_priority ? highest : lowest};
    return sm_count > 0 && sm_count < facts->sm_count ? gpu_partition_open(share, sm_count, error)
                                                      : SACCADE_OK;
}

void gpu_share_close(gpu_share *share) {
    if (share->partition)
        gpu_partition_close(share);
    *share = (gpu_share){0};
}

saccade_status gpu_share_add_stream(const gpu_share *share, gpu_stream *stream,
                                    saccade_error *error) {
    if (share->partition)
        return gpu_partition_add_stream(share, stream, error);
    return gpu_check(cudaStreamCreateWithPriority(stream, cudaStreamNonBlocking, share->priority),
                     "to make a stream", error);
}
