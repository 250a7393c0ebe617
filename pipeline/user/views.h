/* A frame's pixels as a user's stage asks for them: in place, as crops or as a scaled picture, on
 * the host or on the GPU. Managed memory is the GPU's only from the first such need until the stage
 * returns or asks for the host's view. One thread at a time uses it. */
#ifndef SACCADE_USER_VIEWS_H
#define SACCADE_USER_VIEWS_H

#include "pipeline/user/gpu.h"
#include "stages/capture/source.h"

#include <saccade/frame.h>

typedef struct {
    shared_buffer host;
    device_buffer device;
} picture_batch;

/* All zeros is one for the CPU back end. */
typedef struct {
    gpu_stream stream;
    int quarter_turns;

    /* Of the present frame. */
    const source_frame *picture;
    const frame_pixels *pixels; /* the picture's own or `colour`'s; NULL until they are needed */
    /* Of the present stage. */
    bool stream_is_used, is_lent, host_has_view;

    source_frame colour; /* a compressed frame, decoded */
    struct jpeg_reader *reader;
    shared_buffer host_copy; /* of pixels in CUDA memory */
    picture_batch crops, whole;
    uint8_t tones[WARP_TONES];
    device_buffer device_tones;
} frame_views;

/* `stream` is NULL on the CPU. */
void views_init(frame_views *views, gpu_stream stream, int quarter_turns);
void views_free(frame_views *views);

void views_begin_frame(frame_views *views, const source_frame *picture);

/* Waits for what the stage left in the stream, and gives the pixels back to the host. */
saccade_status views_end_stage(frame_views *views, saccade_error *error);

saccade_status views_pixels(frame_views *views, saccade_memory memory, saccade_pixels *pixels,
                            saccade_error *error);

/* `result` has the frame's upright size, and the faces. */
saccade_status views_crops(frame_views *views, const saccade_result *result, int side,
                           saccade_memory memory, const uint8_t **rgb, saccade_error *error);
saccade_status views_picture(frame_views *views, const saccade_result *result, int width,
                             int height, saccade_memory memory, const uint8_t **rgb,
                             saccade_error *error);

#endif
