#include "stages/people/walk.h"

#include <math.h>

/* Standard deviations, in heights of the head, which walks about six of them in a second. Those of
 * changes are for one second. */
static const float BOX_ERROR = 0.12F, FIRST_SPEED = 5, SWAY = 0.3F, SPEED_CHANGE = 0.7F;
/* As shares: of the speed, of the size, and of the camera's estimated shift. */
static const float PACE_CHANGE = 0.4F, SIZE_ERROR = 0.12F, SIZE_CHANGE = 0.15F, SHIFT_ERROR = 0.15F;
static const float SIZE_SETTLING_S = 0.2F;
/* Someone who is out of sight may have stopped, after so long. */
static const float STOPPED_SHARE = 0.2F, STOPPING_S = 0.3F, STOPPED_SWAY = 0.7F;

static float square(float value) {
    return value * value;
}

walk_filter walk_begin(bounding_box head) {
    walk_filter walk = {.height = head.height};
    for (int axis = 0; axis < 2; axis++)
        walk.axes[axis] = (walk_axis){.at = box_centre(head, axis),
                                      .at_variance = square(BOX_ERROR * head.height),
                                      .speed_variance = square(FIRST_SPEED * head.height)};
    return walk;
}

static walk_axis predict(walk_axis was, float height, float time_s) {
    const float drift = (square(SPEED_CHANGE * height) + square(PACE_CHANGE * was.speed)) * time_s;
    return (walk_axis){.at = was.at + was.speed * time_s,
                       .speed = was.speed,
                       .at_variance =
                           was.at_variance + time_s * (2 * was.covariance + square(SWAY * height) +
                                                       time_s * (was.speed_variance + drift / 3)),
                       .covariance = was.covariance + time_s * (was.speed_variance + drift / 2),
                       .speed_variance = was.speed_variance + drift};
}

void walk_take(walk_filter *walk, bounding_box head, float elapsed_s) {
    for (int axis = 0; axis < 2; axis++) {
        const walk_axis was = predict(walk->axes[axis], walk->height, elapsed_s);
        const float surprise = box_centre(head, axis) - was.at,
                    error = square(BOX_ERROR * walk->height);
        /* A box far from where it was expected may be a wrong one, and counts for less. */
        const float doubt = fmaxf((4 + square(surprise) / (was.at_variance + error)) / 5, 1);
        const float spread = was.at_variance + doubt * error;
        const float at_gain = was.at_variance / spread, speed_gain = was.covariance / spread;
        walk->axes[axis] = (walk_axis){
            .at = was.at + at_gain * surprise,
            .speed = was.speed + speed_gain * surprise,
            .at_variance = (1 - at_gain) * was.at_variance,
            .covariance = (1 - at_gain) * was.covariance,
            .speed_variance = fmaxf(was.speed_variance - speed_gain * was.covariance, 0)};
    }
    walk->height += (head.height - walk->height) * elapsed_s / (elapsed_s + SIZE_SETTLING_S);
}

void walk_coast(walk_filter *walk, float elapsed_s) {
    for (int axis = 0; axis < 2; axis++)
        walk->axes[axis] = predict(walk->axes[axis], walk->height, elapsed_s);
}

/* Student's, with four degrees of freedom, since heads jerk. */
static float density_at(const float gaps[3], const float variances[3]) {
    static const float PEAK = 0.074F;
    float base = 1;
    for (int index = 0; index < 3; index++)
        base += square(gaps[index]) / variances[index] / 4;
    return PEAK / (base * base * base * sqrtf(base * variances[0] * variances[1] * variances[2]));
}

float walk_density(const walk_filter *walk, bounding_box head, float elapsed_s) {
    /* However seldom frames come, a head that is where it was stays the same one. */
    static const float LONGEST_S = 5;
    elapsed_s = fminf(elapsed_s, LONGEST_S);
    const float height = walk->height, growth = logf(head.height / height);
    const float growth_variance = square(SIZE_ERROR) + square(SIZE_CHANGE) * elapsed_s;
    float gaps[2][3] = {{0, 0, growth}, {0, 0, growth}};
    float variances[2][3] = {{0, 0, growth_variance}, {0, 0, growth_variance}};
    for (int axis = 0; axis < 2; axis++) {
        const walk_axis ways[2] = {predict(walk->axes[axis], height, elapsed_s),
                                   predict(walk->axes[axis], height, fminf(elapsed_s, STOPPING_S))};
        for (int stopped = 0; stopped < 2; stopped++) {
            gaps[stopped][axis] = (box_centre(head, axis) - ways[stopped].at) / height;
            variances[stopped][axis] = ways[stopped].at_variance / square(height) +
                                       square(BOX_ERROR) +
                                       (stopped ? square(STOPPED_SWAY) * elapsed_s : 0);
        }
    }
    return (1 - STOPPED_SHARE) * density_at(gaps[0], variances[0]) +
           STOPPED_SHARE * density_at(gaps[1], variances[1]);
}

void walk_shift(walk_filter *walk, float across, float down) {
    for (int axis = 0; axis < 2; axis++) {
        walk->axes[axis].at += axis ? down : across;
        walk->axes[axis].at_variance += square(SHIFT_ERROR) * (square(across) + square(down));
    }
}

void walk_scale(walk_filter *walk, const float scale[2]) {
    for (int axis = 0; axis < 2; axis++) {
        const walk_axis was = walk->axes[axis];
        const float by = scale[axis];
        walk->axes[axis] = (walk_axis){by * was.at, by * was.speed, by * by * was.at_variance,
                                       by * by * was.covariance, by * by * was.speed_variance};
    }
    walk->height *= scale[1];
}
