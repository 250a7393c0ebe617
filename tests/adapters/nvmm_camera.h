/* The element "nvmmcamera": the moving portrait in NVMM, from a small pool of the stand-in's. */
#ifndef SACCADE_TESTS_NVMM_CAMERA_H
#define SACCADE_TESTS_NVMM_CAMERA_H

#include <stdbool.h>

enum {
    NVMM_POOL_SIZE = 3
};

typedef struct {
    int frames;
    bool block_linear;
    int new_pool_at; /* the frame, or 0; the new surfaces get the old ones' descriptors */
    bool new_caps;   /* whether the caps change with the pool */
} camera_plan;

/* Registers the element if need be. The plan holds for those made from now on. */
void nvmm_camera_plan(camera_plan wanted);

/* The last "sensor-id" that one was given, under its other name, nvarguscamerasrc. */
extern int nvmm_camera_sensor;

#endif
