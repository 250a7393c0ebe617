/* Lays a network out for the GPU: its weights once, and its tensors and jobs for each frame size.
 */
#ifndef SACCADE_DETECT_GPU_NETWORK_H
#define SACCADE_DETECT_GPU_NETWORK_H

#include "stages/detect/cuda/jobs.h"

typedef struct {
    const network *net;
    matrix_method method;
    tap_place taps;
    int sm_count;
    bool has_front; /* chain 0 is the front of the next, and has no job of its own */
    const uint16_t *stem;
    unit_job units[MAX_UNITS]; /* with weights, and no tensors */
} gpu_network;

typedef struct {
    half_tensor tensors[MAX_TENSORS];
    uint32_t *counters;
} gpu_tensors;

/* The best that both this GPU and the code built for it have. */
matrix_method gpu_best_method(int sm_version);

/* Points `placed` into `weights`, and fills `staging`, the host's copy of it, unless it is NULL. */
void gpu_network_place(gpu_network *placed, arena *weights, uint8_t *staging);

/* The arena must start as zeros. */
void gpu_tensors_place(gpu_tensors *placed, const network *net, int width, int height, arena *work);

/* The same in less memory, for a network that is computed whole for every frame. */
void gpu_tensors_place_reusing(gpu_tensors *placed, const network *net, int width, int height,
                               arena *work);

/* For gpu_network_place. */
bool gpu_can_have_front(const gpu_network *placed);

/* The first that has a job. */
static inline int gpu_first_chain(const gpu_network *placed) {
    return placed->has_front ? 1 : 0;
}

/* Its blocks fill `sm_count` SMs. */
chain_job gpu_chain_job(const gpu_network *placed, const gpu_tensors *tensors,
                        const network_pass *pass, int chain, int sm_count);
candidates_job gpu_candidates_job(const gpu_network *placed, const gpu_tensors *tensors,
                                  const network_pass *pass);

#endif
