/* Confines streams to some of the GPU's SMs, as a green context. No setting of the GPU changes. */
#ifndef SACCADE_PLATFORM_GPU_PARTITION_H
#define SACCADE_PLATFORM_GPU_PARTITION_H

#include "platform/gpu/gpu.h"

saccade_status gpu_partition_open(gpu_share *share, int sm_count, saccade_error *error);
saccade_status gpu_partition_add_stream(const gpu_share *share, gpu_stream *stream,
                                        saccade_error *error);
void gpu_partition_close(gpu_share *share);

#endif
