/* Where a head is likely to be next: a Kalman filter of steady motion on each axis. */
#ifndef SACCADE_PEOPLE_WALK_H
#define SACCADE_PEOPLE_WALK_H

#include "platform/image/box.h"

/* In pixels and seconds. */
typedef struct {
    float at, speed;
    float at_variance, covariance, speed_variance;
} walk_axis;

typedef struct {
    walk_axis axes[2];
    float height; /* of the head, averaged */
} walk_filter;

walk_filter walk_begin(bounding_box head);

/* `elapsed_s` runs from the head last taken. */
void walk_take(walk_filter *walk, bounding_box head, float elapsed_s);

/* Goes on without a box. */
void walk_coast(walk_filter *walk, float elapsed_s);

/* The probability density of that head, over its place in heights and the logarithm of its size. */
float walk_density(const walk_filter *walk, bounding_box head, float elapsed_s);

/* For a camera that moved, and for frames of another size. */
void walk_shift(walk_filter *walk, float across, float down);
void walk_scale(walk_filter *walk, const float scale[2]);

#endif
