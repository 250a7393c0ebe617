#include "platform/gpu/gpu_partition.h"

#include "platform/gpu/gpu_check.h"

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

saccade_status gpu_partition_open(gpu_share *share, int sm_count, saccade_error *error) {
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

saccade_status gpu_partition_add_stream(const gpu_share *share, gpu_stream *stream,
                                        saccade_error *error) {
    __typeof__(cuGreenCtxStreamCreate) *create;
    if (!find_function("cuGreenCtxStreamCreate", &create) ||
        create(stream, share->partition, CU_STREAM_NON_BLOCKING, share->priority) != CUDA_SUCCESS)
        return FAIL(error, SACCADE_ERROR_GPU, "CUDA failed to make a stream on %d SMs",
                    share->sm_count);
    return SACCADE_OK;
}

void gpu_partition_close(gpu_share *share) {
    __typeof__(cuGreenCtxDestroy) *destroy;
    if (find_function("cuGreenCtxDestroy", &destroy))
        destroy(share->partition);
}
#else
saccade_status gpu_partition_open(gpu_share *share, int sm_count, saccade_error *error) {
    (void)share, (void)sm_count;
    return FAIL(error, SACCADE_ERROR_GPU, "gpu-sms needs a build with CUDA 12.5 or later");
}

saccade_status gpu_partition_add_stream(const gpu_share *share, gpu_stream *stream,
                                        saccade_error *error) {
    (void)share, (void)stream;
    return gpu_partition_open(NULL, 0, error);
}

void gpu_partition_close(gpu_share *share) {
    (void)share;
}
#endif
