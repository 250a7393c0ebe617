#include "platform/gpu/gpu.h"

#include "platform/gpu/gpu_check.h"
#include "platform/gpu/gpu_partition.h"

#include <stdio.h>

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
