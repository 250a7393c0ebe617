/* Takes one stream's frames through the stages, one at a time: submit a frame, collect its faces.
 * It knows nothing of deadlines. */
#ifndef SACCADE_PIPELINE_ENGINE_H
#define SACCADE_PIPELINE_ENGINE_H

#include "pipeline/engine/backend.h"

typedef struct engine engine;

/* What is known only once the source is open. */
typedef struct {
    bool gate;
    int levels;
} engine_use;

/* What a whole frame took while warming up. */
typedef struct {
    int64_t level_ns[MAX_LEVELS];
    int64_t longest_step_ns; /* for which the back end could not turn to another engine */
} engine_costs;

/* `shared` must outlive the engine. Close the engine even if this fails. */
saccade_status engine_open(backend *shared, engine **opened, saccade_error *error);
void engine_close(engine *self);

/* Call it once, before the first frame. `settings` must outlive the engine. */
void engine_set_use(engine *self, const saccade_settings *settings, engine_use use);

/* Plans every level for frames like `like`, but in `buffer`, and gives `spare`, unless it is NULL,
 * the memory that their results need. No pixels are read. */
saccade_status engine_plan(engine *self, const saccade_frame *like, const shared_buffer *buffer,
                           saccade_frame *spare, saccade_error *error);

/* Runs each level `runs` times, leaving no trace in the gate or in the frame's result. */
saccade_status engine_warm_up(engine *self, saccade_frame *frame, int runs, engine_costs *costs,
                              saccade_error *error);

/* Begins on the frame at the level `index`. SACCADE_ERROR_FRAME past a limit. After any error there
 * is nothing to collect. */
saccade_status engine_submit(engine *self, saccade_frame *frame, int index, saccade_error *error);

/* SACCADE_OK once the frame has its size, the times of its stages and every box that was found,
 * weak ones too. Without `to_the_end` it may give SACCADE_AGAIN: on the CPU after one step, on the
 * GPU at once. */
saccade_status engine_collect(engine *self, bool to_the_end, saccade_error *error);

/* The CUDA stream that its frames run on; NULL on the CPU. */
gpu_stream engine_stream(const engine *self);

/* What was measured in the frame last collected. It lasts until the next is submitted. */
const binarize_job *engine_last_measures(const engine *self);
float engine_sharpness(const engine *self, const saccade_result *result, const saccade_face *face);

#endif
