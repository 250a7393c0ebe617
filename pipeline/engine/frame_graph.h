/* All of one frame's GPU work as one CUDA graph, with events between its stages. */
#ifndef SACCADE_PIPELINE_FRAME_GRAPH_H
#define SACCADE_PIPELINE_FRAME_GRAPH_H

#include "pipeline/engine/backend.h"
#include "platform/gpu/gpu_check.h"
#include "stages/detect/cuda/gpu_network.h"

enum {
    MARK_START,
    MARK_UPLOADED,
    MARK_GRAY,
    MARK_MEASURED,
    MARK_DETECTED,
    MARK_COUNT
};

typedef struct {
    gpu_stream stream;
    const cudaEvent_t *marks;
    const gpu_network *weights;
    const gpu_tensors *tensors; /* for each pass */
    uint8_t *upload; /* where the pixels are copied to first, with device memory; else NULL */
    const lane_job *job;
} frame_work;

/* Where the stages find the pixels of a job that has a buffer. */
const uint8_t *frame_graph_pixels(const frame_work *work);

saccade_status frame_graph_build(const frame_work *work, cudaGraphExec_t *graph,
                                 saccade_error *error);

/* A graph holds its addresses, and a caller's CUDA memory may be anywhere. So for that, grayscale
 * is launched before the graph, which starts from the gray plane. */
saccade_status frame_graph_launch(const frame_work *work, cudaGraphExec_t graph,
                                  saccade_error *error);

/* The GPU time of each stage of the graph that last ran, and their sum. */
saccade_status frame_graph_times(const frame_work *work, int64_t *stage_ns, int64_t *total_ns,
                                 saccade_error *error);

#endif
