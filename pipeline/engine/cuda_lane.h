/* One engine's part of the GPU: its stream, its work memory and its graphs. */
#ifndef SACCADE_PIPELINE_CUDA_LANE_H
#define SACCADE_PIPELINE_CUDA_LANE_H

#include "pipeline/engine/backend.h"
#include "platform/gpu/gpu.h"
#include "stages/detect/cuda/gpu_network.h"

/* What the lanes share. */
typedef struct {
    backend base;
    gpu_facts gpu;
    gpu_share share;
    bool sleeps; /* while it waits for the GPU */
    uint8_t *weight_memory;
    gpu_network weights;
} cuda_backend;

/* Each does the work of the backend_calls member of its name. */
saccade_status cuda_lane_open(backend *owner, backend_lane **opened, saccade_error *error);
void cuda_lane_close(backend_lane *base);
void cuda_lane_place(backend_lane *base, const level *levels, int level_count, const lane_job *like,
                     arena *work);
saccade_status cuda_lane_reserve(backend_lane *base, size_t size, size_t zeroed, uint8_t **work,
                                 saccade_error *error);
saccade_status cuda_lane_prepare(backend_lane *base, const lane_job *job, bool *did_work,
                                 saccade_error *error);
saccade_status cuda_lane_submit(backend_lane *base, const lane_job *job, saccade_error *error);
saccade_status cuda_lane_collect(backend_lane *base, const lane_job *job, bool to_the_end,
                                 saccade_error *error);

#endif
