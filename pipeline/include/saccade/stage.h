/* Stages of your own, which run on each frame inside its deadline. docs/own-stages.md shows them.
 */
#ifndef SACCADE_STAGE_H
#define SACCADE_STAGE_H

#include <saccade/frame.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SACCADE_MAX_NOTE_DEPTH 32          /* of arrays and objects within each other */
#define SACCADE_MAX_BATCH_BYTES (1U << 30) /* of one frame's crops */

/* One frame in one stage. It lasts until the stage returns, and so does all that it gives. */
typedef struct saccade_work {
    /* The frame so far: its source, number, times, size, faces and heads, and earlier notes. */
    const saccade_result *result;
    /* Nonzero in the trial runs before the clock starts. Their one face is made up, and their
     * answers and failures go nowhere. */
    int is_warm_up;
} saccade_work;

typedef enum saccade_stage_place {
    SACCADE_AFTER_TRACKING = 0, /* it sees ids and poses */
    SACCADE_BEFORE_TRACKING     /* it may change the boxes */
} saccade_stage_place;

/* Start from all zeros; only `run` is needed. A source calls its stages one at a time, and
 * different sources call theirs side by side. */
typedef struct saccade_user_stage {
    saccade_stage_place place;
    /* Anything but SACCADE_OK fails this frame, with the message left in `error`. */
    saccade_status (*run)(void *state, saccade_work *work, saccade_error *error);
    /* Once for each source, while the pipeline opens. It may replace `*state`. A failure keeps the
     * pipeline from opening. `argument` is a plugin's, or empty. */
    saccade_status (*open)(void **state, const char *argument, const char *source,
                           saccade_error *error);
    /* Once for each source that opened it, after its last `run` has returned. */
    void (*close)(void *state);
    void *state;
    uint64_t reserved[4];
} saccade_user_stage;

/* What a plugin defines. The library does not. */
extern __attribute__((visibility("default"))) const saccade_user_stage saccade_plugin;

/* Gives the stage's answer, as JSON of up to SACCADE_MAX_NOTE_BYTES. It is copied, and replaces an
 * earlier one. Text that is refused fails the frame, whatever the stage returns. */
SACCADE_API saccade_status saccade_work_note(saccade_work *work, const char *json,
                                             saccade_error *error);

/* Before tracking: replaces the frame's faces and heads with copies of these, which may be the
 * result's own. Only their boxes, scores and landmarks count; landmarks of all zeros are none. */
SACCADE_API saccade_status saccade_work_set_boxes(saccade_work *work, const saccade_face *faces,
                                                  size_t face_count, const saccade_head *heads,
                                                  size_t head_count, saccade_error *error);

/* The frame's cudaStream_t, or NULL on the CPU back end. What the stage leaves in it is waited for,
 * and counts as the stage's time. */
SACCADE_API void *saccade_work_stream(saccade_work *work);

/* The three calls below give host memory that is ready, or CUDA memory that is ready in the frame's
 * stream. The latter needs the CUDA back end. */

/* The frame as its source gave it, to read in place: not turned by "rotate". A compressed frame is
 * decoded, in colour if it has any. Asking for the other `memory` ends the earlier view. */
SACCADE_API saccade_status saccade_work_pixels(saccade_work *work, saccade_memory memory,
                                               saccade_pixels *pixels, saccade_error *error);

/* The faces, aligned as recognisers of the ArcFace family take them: face_count by `side` by `side`
 * by 3 bytes of RGB. They last until the next call of this function. */
SACCADE_API saccade_status saccade_work_crops(saccade_work *work, int side, saccade_memory memory,
                                              const uint8_t **rgb, saccade_error *error);

/* The whole picture that the boxes' coordinates are in, stretched to `height` by `width` by 3 bytes
 * of RGB. It lasts until the next call of this function. */
SACCADE_API saccade_status saccade_work_picture(saccade_work *work, int width, int height,
                                                saccade_memory memory, const uint8_t **rgb,
                                                saccade_error *error);

/* Like saccade_frame_hold: keeps the host's view of the pixels past the stage's end. The frame's
 * result is not to be read until the pipeline has given it. SACCADE_AGAIN if a stage of this source
 * holds a frame already, or if the view is not of the frame's own memory: copy it then. */
SACCADE_API saccade_status saccade_work_hold(saccade_work *work, saccade_frame **frame,
                                             saccade_error *error);

#ifdef __cplusplus
}
#endif

#endif
