/* An engine's state, and how it lays out its memory for a kind of frame. For the engine's own
 * files. */
#ifndef SACCADE_PIPELINE_PLAN_H
#define SACCADE_PIPELINE_PLAN_H

#include "pipeline/engine/engine.h"
#include "pipeline/engine/gpu_jpeg.h"
#include "stages/people/boxes.h"

/* All that a plan depends on. */
typedef struct {
    saccade_image image; /* no width if there is no plan */
    int full_width, full_height;
    bool is_plane;
    bool is_gpu_jpeg; /* though some such frames come decoded */
} frame_layout;

struct engine {
    const saccade_settings *settings;
    backend *shared;
    backend_lane *lane;
    engine_use use;
    bool met_cuda_frame;
    frame_layout planned;
    level levels[MAX_LEVELS];
    shared_buffer box_memory;
    box_workspace boxes;
    gpu_jpeg jpeg;
    lane_job job;
    int64_t launched_ns;
    gate_schedule schedule_before; /* of the job's level, to go back to if its JPEG is rejected */
};

static inline bool is_gpu_jpeg(const engine *self, const source_frame *picture) {
    return self->shared->facts.decodes_jpeg && picture->encoding == ENCODING_JPEG;
}

/* Makes `job` this frame's at the level `index`. `did_work` is set if that took new planning. */
saccade_status plan_job(engine *self, saccade_frame *frame, int index, bool *did_work,
                        saccade_error *error);

/* Gives the frame room for its faces. */
saccade_status plan_faces(saccade_frame *frame, size_t count, saccade_error *error);

#endif
