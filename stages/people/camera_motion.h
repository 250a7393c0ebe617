/* How far the whole picture moved between two frames, judged by where its texture lies. */
#ifndef SACCADE_PEOPLE_CAMERA_MOTION_H
#define SACCADE_PEOPLE_CAMERA_MOTION_H

#include "platform/image/tiles.h"

#include <stdbool.h>

enum {
    SKETCH_COLUMNS = 64,
    SKETCH_ROWS = 40,
    SKETCH_REACH = 12, /* the longest shift that is looked for, in a sketch's pixels */
    SKETCH_MARGIN = SKETCH_REACH + 1
};

/* A frame's gradient, much reduced. Around its picture lies its mean value. */
typedef struct {
    uint8_t pixels[SKETCH_ROWS + 2 * SKETCH_MARGIN][SKETCH_COLUMNS + 2 * SKETCH_MARGIN];
    int columns, rows;
    int side_px; /* of one of its pixels; 0 if there is no sketch */
} frame_sketch;

/* All zeros has seen no frame. */
typedef struct {
    frame_sketch sketches[2];
    int latest;
    int last_shift[2]; /* in a sketch's pixels; the search starts there */
} camera_motion;

/* Sets `shift_px` to the move, across and down, since the frame last given. It is zero if the two
 * cannot be compared, or do not show one scene. The size is that of the measured plane. */
void camera_motion_estimate(camera_motion *motion, const tile_measures *tiles, int width,
                            int height, float shift_px[2]);

/* The next frame is compared with none. */
void camera_motion_forget(camera_motion *motion);

#endif
