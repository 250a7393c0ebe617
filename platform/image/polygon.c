#include "platform/image/polygon.h"

#include <math.h>

/* Less than a pixel of the largest frame. */
static const float INSET = 1e-5F;

static float into_picture(float share) {
    return fminf(fmaxf(share, INSET), 1 - INSET);
}

/* Its sign tells on which side of the line through `from` and `to` the point lies. */
static float side_of(const float from[2], const float to[2], float x, float y) {
    return (to[0] - from[0]) * (y - from[1]) - (to[1] - from[1]) * (x - from[0]);
}

static const float *corner_after(const polygon *shape, int index) {
    return shape->corners[(index + 1) % shape->count];
}

bool polygon_contains(const polygon *shape, float x, float y) {
    x = into_picture(x);
    y = into_picture(y);
    bool inside = false;
    for (int index = 0; index < shape->count; index++) {
        const float *from = shape->corners[index], *to = corner_after(shape, index);
        const bool spans_row = (from[1] > y) != (to[1] > y);
        inside ^= spans_row && (side_of(from, to, x, y) > 0) == (to[1] > from[1]);
    }
    return inside;
}

static bool edge_meets_box(const float from[2], const float to[2], const float low[2],
                           const float high[2]) {
    for (int axis = 0; axis < 2; axis++)
        if (fmaxf(from[axis], to[axis]) < low[axis] || fminf(from[axis], to[axis]) > high[axis])
            return false;
    int on_one_side = 0;
    for (int corner = 0; corner < 4; corner++)
        on_one_side +=
            side_of(from, to, (corner % 2 ? high : low)[0], (corner / 2 ? high : low)[1]) > 0;
    return on_one_side > 0 && on_one_side < 4;
}

bool polygon_covers(const polygon *shape, float left, float top, float right, float bottom) {
    const float low[2] = {into_picture(left), into_picture(top)};
    const float high[2] = {into_picture(right), into_picture(bottom)};
    for (int index = 0; index < shape->count; index++)
        if (edge_meets_box(shape->corners[index], corner_after(shape, index), low, high))
            return false;
    return polygon_contains(shape, (low[0] + high[0]) / 2, (low[1] + high[1]) / 2);
}

bool polygon_has_area(const polygon *shape) {
    for (int index = 1; index < shape->count; index++) {
        const float *next = corner_after(shape, index);
        if (fabsf(side_of(shape->corners[0], shape->corners[index], next[0], next[1])) > 1e-7F)
            return true;
    }
    return false;
}
