#ifndef SACCADE_PLATFORM_GPU_CHECK_H
#define SACCADE_PLATFORM_GPU_CHECK_H

#include "platform/base/error.h"

#include <cuda_runtime_api.h>

static inline saccade_status gpu_check(cudaError_t code, const char *doing, saccade_error *error) {
    if (code == cudaSuccess)
        return SACCADE_OK;
    /* The runtime would otherwise blame the next launch for it. */
    (void)cudaGetLastError();
    return FAIL(error, SACCADE_ERROR_GPU, "CUDA failed %s: %s", doing, cudaGetErrorString(code));
}

#define TRY_CUDA(call, doing) TRY(gpu_check((call), (doing), error))

#endif
