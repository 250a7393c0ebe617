/* An upright rectangle, and how two overlap. */
#ifndef SACCADE_PLATFORM_BOX_H
#define SACCADE_PLATFORM_BOX_H

typedef struct {
    float x, y, width, height;
} bounding_box;

/* Of a pointer to a face, a head or anything else with those four fields. */
#define BOX_OF(item) ((bounding_box){(item)->x, (item)->y, (item)->width, (item)->height})

static inline float box_area(bounding_box shape) {
    return shape.width * shape.height;
}

/* Axis 0 is across, and 1 down. */
static inline float box_centre(bounding_box shape, int axis) {
    return axis ? shape.y + shape.height / 2 : shape.x + shape.width / 2;
}

/* fminf and fmaxf are calls, for the sake of NaNs that cannot come here. */
static inline float box_shared_length(float first, float first_size, float second,
                                      float second_size) {
    const float first_end = first + first_size, second_end = second + second_size;
    return (first_end < second_end ? first_end : second_end) - (first > second ? first : second);
}

static inline float box_shared_area(bounding_box first, bounding_box second) {
    const float across = box_shared_length(first.x, first.width, second.x, second.width);
    const float down = box_shared_length(first.y, first.height, second.y, second.height);
    return across > 0 && down > 0 ? across * down : 0;
}

static inline float box_iou(bounding_box first, bounding_box second) {
    const float shared = box_shared_area(first, second);
    return shared > 0 ? shared / (box_area(first) + box_area(second) - shared) : 0;
}

#endif
