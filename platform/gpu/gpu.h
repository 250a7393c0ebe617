/* What the GPU is, and a stream to use it through. Only builds with CUDA have gpu.c. */
#ifndef SACCADE_PLATFORM_GPU_H
#define SACCADE_PLATFORM_GPU_H

#include "platform/base/inline.h"

#include <saccade/types.h>
#include <stdbool.h>

typedef struct {
    char name[256];
    int sm_version; /* such as 87 */
    int sm_count;
    int driver_version, runtime_version; /* such as 12060 */
    bool integrated;
    bool managed_memory;
    bool concurrent_managed_access; /* false on Jetsons before Thor */
    bool host_register;
} gpu_facts;

/* SACCADE_ERROR_GPU, and why, if there is no driver or no GPU, or the build has no CUDA. */
saccade_status gpu_describe(gpu_facts *facts, saccade_error *error);

/* The part of the GPU that a run uses, through any number of streams. All zeros is a closed one. */
typedef struct {
    int sm_count;       /* that its kernels may use */
    bool high_priority; /* false if the GPU has no priorities */
    int priority;
    void *partition;
} gpu_share;

/* With `sm_count` above 0, kernels are confined to about that many SMs. */
saccade_status gpu_share_open(gpu_share *share, const gpu_facts *facts, bool high_priority,
                              int sm_count, saccade_error *error);

/* Destroy its streams first. */
void gpu_share_close(gpu_share *share);

saccade_status gpu_share_add_stream(const gpu_share *share, gpu_stream *stream,
                                    saccade_error *error);

#endif
