/* What the user's stages need of CUDA. Only a run that has a stream calls any of it, so a build
 * without CUDA merely has to link. */
#ifndef SACCADE_USER_GPU_H
#define SACCADE_USER_GPU_H

#include "stages/output/crop/warp.h"

/* Memory that only the GPU addresses. All zeros is empty. */
typedef struct {
    uint8_t *data;
    size_t capacity;
} device_buffer;

typedef struct {
    const memory_kind *pinned;
    /* Growing loses the contents. */
    saccade_status (*reserve)(device_buffer *buffer, size_t size, saccade_error *error);
    void (*free)(device_buffer *buffer);
    /* These only queue their work. A copy is from the GPU, unless `to_gpu`. */
    saccade_status (*copy)(plane to, plane from, bool to_gpu, gpu_stream stream,
                           saccade_error *error);
    saccade_status (*warp)(const warp_job *job, gpu_stream stream, saccade_error *error);
    saccade_status (*lend)(const shared_buffer *buffer, gpu_stream stream, saccade_error *error);
    /* Waits for the stream. The host then has `lent` back, unless that is NULL. */
    saccade_status (*drain)(const shared_buffer *lent, gpu_stream stream, saccade_error *error);
} user_gpu_calls;

extern const user_gpu_calls USER_GPU;

#endif
