/* One stream's jobs and memory, for every level. They are laid out anew when its frames change. */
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

typedef struct {
    const saccade_settings *settings;
    backend *shared;
    backend_lane *lane;
    engine_use use;
    bool met_cuda_frame;
    bool is_being_timed; /* so a frame takes the whole GPU, and its time is what it costs */
    frame_layout planned;
    level levels[MAX_LEVELS];
    shared_buffer box_memory;
    box_workspace boxes;
    gpu_jpeg jpeg;
} stream_plan;

/* Close it even if this fails. */
saccade_status plan_open(stream_plan *self, backend *shared, saccade_error *error);
void plan_close(stream_plan *self);

static inline bool plan_decodes_on_gpu(const stream_plan *self, const source_frame *picture) {
    return self->shared->facts.decodes_jpeg && picture->encoding == ENCODING_JPEG;
}

/* Does the work of engine_plan. */
saccade_status plan_ahead(stream_plan *self, const saccade_frame *like, const shared_buffer *buffer,
                          saccade_frame *spare, saccade_error *error);

/* Makes `job` this frame's at the level `index`. `did_work` is set if that took new planning. */
saccade_status plan_job(stream_plan *self, saccade_frame *frame, int index, lane_job *job,
                        bool *did_work, saccade_error *error);

/* Gives the frame room for `count` faces. */
saccade_status plan_faces(saccade_frame *frame, size_t count, saccade_error *error);

/* True if the picture needs a new plan, which would forget the one that the gate keeps. */
bool plan_would_lose_gate(const stream_plan *self, const source_frame *picture);

#endif
