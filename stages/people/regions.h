/* The values of "zone", "line" and "ignore". */
#ifndef SACCADE_PEOPLE_REGIONS_H
#define SACCADE_PEOPLE_REGIONS_H

#include "platform/polygon.h"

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

/* A face is where the centre of its box is. */
static inline bool region_has_face(const polygon *shape, const saccade_face *face,
                                   const saccade_result *result) {
    return polygon_contains(shape, (face->x + face->width / 2) / (float)result->width,
                            (face->y + face->height / 2) / (float)result->height);
}

#endif
