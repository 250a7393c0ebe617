#include "pipeline/device/graph_check.h"

#include "pipeline/engine/engine.h"
#include "platform/base/error.h"

#include <stdlib.h>

enum {
    SIDE = 32,
    FRAME_BYTES = SIDE * SIDE
};

static saccade_status find_best_face(engine *detector, saccade_frame *frame, saccade_face *best,
                                     saccade_error *error) {
    source_frame *picture = &frame->picture;
    const frame_pixels shape =
        pixels_shape(layout_from_format(SACCADE_FORMAT_GREY), SIDE, SIDE, SIDE);
    TRY(pixels_reserve(&picture->pixels, &shape, &picture->memory, SIDE, error));
    for (int at = 0; at < FRAME_BYTES; at++)
        picture->memory.host[at] = (uint8_t)(at * at / 7);
    picture->full_width = picture->full_height = SIDE;
    TRY(engine_submit(detector, frame, 0, error));
    TRY(engine_collect(detector, true, error));
    /* With no model there is no face, and the measures alone are compared. */
    *best = frame->result.face_count ? frame->result.faces[0]
                                     : (saccade_face){.width = SIDE, .height = SIDE};
    best->sharpness = engine_sharpness(detector, &frame->result, best);
    return SACCADE_OK;
}

/* With the gate off, the network and the measures read the frame side by side. */
static saccade_status compare(backend *shared, saccade_settings *settings, frame_pool *pool,
                              engine **detector, saccade_error *error) {
    saccade_face faces[2];
    settings->min_score = 0;
    settings->max_faces = 1;
    TRY(frame_pool_open(pool, 2, shared->facts.frame_memory, error));
    pool->frames[1].picture.memory.kind = shared->dump_memory;
    TRY(engine_open(shared, detector, error));
    engine_set_use(*detector, settings, (engine_use){.levels = 1});
    for (int index = 0; index < 2; index++)
        TRY(find_best_face(*detector, &pool->frames[index], &faces[index], error));
    if (faces[0].score != faces[1].score || faces[0].sharpness != faces[1].sharpness)
        return FAIL(error, SACCADE_ERROR_GPU,
                    "a frame gives another result from %s memory than from pinned memory; use "
                    "--memory pinned",
                    shared->facts.memory);
    return SACCADE_OK;
}

saccade_status graph_check(backend *shared, saccade_error *error) {
    saccade_settings *settings = saccade_settings_create();
    frame_pool pool = {0};
    engine *detector = NULL;
    const saccade_status status = settings ? compare(shared, settings, &pool, &detector, error)
                                           : FAIL_MEMORY(error, "the check of the GPU");
    engine_close(detector);
    frame_pool_close(&pool);
    saccade_settings_free(settings);
    return status;
}
