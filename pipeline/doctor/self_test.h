/* The drawn scene, pushed through a pipeline's shared buffer as any user would push it. */
#ifndef SACCADE_DOCTOR_SELF_TEST_H
#define SACCADE_DOCTOR_SELF_TEST_H

#include "pipeline/doctor/agreement.h"

#include <saccade/doctor.h>

enum {
    SCENE_WIDTH = 512,
    SCENE_HEIGHT = 384,
    SCENE_VIEWS = 2 /* as drawn, and mirrored */
};

/* scene.c. Three bytes a pixel, unpadded, with a sensor's grain: a smooth drawing would be far
 * quicker to decode than a photograph. */
void scene_draw_grainy(uint8_t *rgb, int width, int height);

typedef struct {
    const saccade_settings *settings; /* NULL, or those that choose the model and the memory */
    const char *backend, *kernels;
    const char *memory; /* or NULL for that of the settings */
    int width, height;
} scene_choices;

typedef struct {
    saccade_pipeline *pipeline;
    saccade_image image;
    uint8_t *gray; /* the shared buffer, which starts with the scene as drawn */
} scene_run;

/* Close it after a failure too. */
saccade_status scene_open(scene_run *run, const scene_choices *choices, saccade_error *error);
void scene_close(scene_run *run);

/* Turns the buffer into the other view, in place. */
void scene_mirror(scene_run *run);
saccade_status scene_detect(scene_run *run, box_list *found, saccade_error *error);

/* Opens, detects in each view, and closes. */
saccade_status scene_detect_views(const scene_choices *choices, box_list found[SCENE_VIEWS],
                                  saccade_error *error);

#endif
