/* A region of a picture, in fractions of its width and height. */
#ifndef SACCADE_PLATFORM_POLYGON_H
#define SACCADE_PLATFORM_POLYGON_H

#include <stdbool.h>

enum {
    MAX_POLYGON_CORNERS = 64
};

typedef struct {
    int count;
    float corners[MAX_POLYGON_CORNERS][2];
} polygon;

/* A point past the picture's edge counts as just inside it. Where the outline crosses itself, what
 * it encloses twice is outside. */
bool polygon_contains(const polygon *shape, float x, float y);

/* True if all of the box that lies in the picture is inside. */
bool polygon_covers(const polygon *shape, float left, float top, float right, float bottom);

/* False if its corners lie on one line. */
bool polygon_has_area(const polygon *shape);

#endif
