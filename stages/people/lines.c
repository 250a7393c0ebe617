#include "stages/people/lines.h"

#include <math.h>

/* How far past a line someone must be, in heights of their box: more than it jitters or they sway.
 * Less tells on which side they first appeared. */
static const float CLEARANCE = 0.5F, FIRST_CLEARANCE = 0.1F;

/* In pixels. `right` is the unit vector to the right of one who looks along it. */
typedef struct {
    float start[2], right[2];
    float length;
} placed_line;

static placed_line place(const named_line *line, const float size[2]) {
    const float across = (line->ends[1][0] - line->ends[0][0]) * size[0];
    const float down = (line->ends[1][1] - line->ends[0][1]) * size[1];
    const float length = hypotf(across, down);
    return (placed_line){.start = {line->ends[0][0] * size[0], line->ends[0][1] * size[1]},
                         .right = {-down / length, across / length},
                         .length = length};
}

typedef struct {
    float along, right; /* from a line's start */
} offset;

static offset offset_from(const placed_line *line, const float point[2]) {
    const float x = point[0] - line->start[0], y = point[1] - line->start[1];
    return (offset){.along = x * line->right[1] - y * line->right[0],
                    .right = x * line->right[0] + y * line->right[1]};
}

/* From the line, through the point, to the frame's edge. */
static float room_beyond(const placed_line *line, const float point[2], float right,
                         const float size[2]) {
    float room = INFINITY;
    for (int axis = 0; axis < 2; axis++) {
        const float step = right > 0 ? line->right[axis] : -line->right[axis];
        if (step != 0)
            room = fminf(room, ((step > 0 ? size[axis] : 0) - point[axis]) / step);
    }
    return fabsf(right) + room;
}

/* The centre of a head that the frame cuts may lie outside, where no line reaches. */
static float into_frame(float share) {
    return fminf(fmaxf(share, 0.001F), 0.999F);
}

crossed_lines lines_follow(const line_list *list, line_sides *sides, bounding_box box, int width,
                           int height, bool counts) {
    const float size[2] = {(float)width, (float)height};
    float before[2], now[2];
    for (int axis = 0; axis < 2; axis++) {
        before[axis] = sides->centre[axis] * size[axis];
        sides->centre[axis] = into_frame(box_centre(box, axis) / size[axis]);
        now[axis] = sides->centre[axis] * size[axis];
    }
    crossed_lines crossed = {0};
    for (int index = 0; index < list->count; index++) {
        const placed_line line = place(&list->lines[index], size);
        const offset from = offset_from(&line, before), to = offset_from(&line, now);
        const int8_t side = to.right > 0 ? 1 : -1;
        if (!sides->side[index]) {
            if (fabsf(to.right) > FIRST_CLEARANCE * box.height)
                sides->side[index] = side;
            continue;
        }
        if ((from.right > 0) != (to.right > 0)) {
            const float along =
                from.along + (to.along - from.along) * from.right / (from.right - to.right);
            sides->went_through[index] = along >= 0 && along <= line.length;
        }
        /* Beside the frame's edge they would be out of sight before they were clear. */
        const float clearance =
            fminf(CLEARANCE * box.height, room_beyond(&line, now, to.right, size) / 3);
        if (side == sides->side[index] || fabsf(to.right) < clearance ||
            (sides->went_through[index] && !counts))
            continue;
        sides->side[index] = side;
        if (sides->went_through[index])
            *(side > 0 ? &crossed.in : &crossed.out) |= 1U << index;
    }
    return crossed;
}
