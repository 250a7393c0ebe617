/* The values of "zone", "line" and "ignore". */
#ifndef SACCADE_PEOPLE_REGIONS_H
#define SACCADE_PEOPLE_REGIONS_H

#include "platform/image/box.h"
#include "platform/image/polygon.h"

#include <saccade/visit.h>

enum {
    MAX_IGNORED_REGIONS = 16
};

typedef struct {
    char name[SACCADE_MAX_ZONE_NAME + 1];
    polygon shape;
} named_zone;

typedef struct {
    named_zone zones[SACCADE_MAX_ZONES];
    int count;
} zone_list;

typedef struct {
    char name[SACCADE_MAX_ZONE_NAME + 1];
    float ends[2][2]; /* x and y of each, in fractions of the frame */
} named_line;

typedef struct {
    named_line lines[SACCADE_MAX_LINES];
    int count;
} line_list;

typedef struct {
    polygon shapes[MAX_IGNORED_REGIONS];
    int count;
} ignored_regions;

/* A box is where its centre is. The size is the frame's. */
static inline bool region_has_box(const polygon *shape, bounding_box box, int width, int height) {
    return polygon_contains(shape, box_centre(box, 0) / (float)width,
                            box_centre(box, 1) / (float)height);
}

#endif
