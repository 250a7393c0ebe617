/* The library searches the upright picture, while what goes downstream stays as it came. */
#ifndef SACCADE_GSTREAMER_ORIENTATION_H
#define SACCADE_GSTREAMER_ORIENTATION_H

#include <gst/gst.h>
#include <saccade/saccade.h>

/* The degrees clockwise that make a sink pad's pictures upright, by its tags. */
int orientation_of(GstPad *pad);

/* A result's boxes as they lie in the buffer. */
typedef struct {
    saccade_result result;
    GArray *faces, *heads;
} stored_boxes;

/* What it returns lasts until the next call. All zeros is a new `stored`. */
const saccade_result *orientation_turn_back(stored_boxes *stored, const saccade_result *upright,
                                            int degrees);
void orientation_free(stored_boxes *stored);

#endif
