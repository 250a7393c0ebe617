#include "pipeline/report/read/face_match.h"

#include "platform/image/box.h"

#include <math.h>
#include <stdlib.h>

/* The benchmarks' overlap for one face. It allows for another model, scale or back end. */
static const float SAME_FACE_IOU = 0.5F;

typedef struct {
    uint64_t frame;
    float x, y, width, height;
} framed_box;

static void append_boxes(byte_buffer *boxes, const saccade_result *result) {
    for (size_t index = 0; frame_has_result(result) && index < result->face_count; index++) {
        const saccade_face *face = &result->faces[index];
        const framed_box box = {.frame = result->frame,
                                .x = face->x,
                                .y = face->y,
                                .width = face->width,
                                .height = face->height};
        if (isfinite(box.x + box.y + box.width + box.height))
            bytes_append(boxes, &box, sizeof box);
    }
}

bool face_match_keep(face_match *match, const saccade_result *result) {
    append_boxes(&match->kept, result);
    return !match->kept.failed;
}

static int by_left_edge(const void *first, const void *second) {
    const float a = ((const framed_box *)first)->x, b = ((const framed_box *)second)->x;
    return (a > b) - (a < b);
}

static size_t first_right_of(const framed_box *boxes, size_t count, float x) {
    size_t low = 0;
    while (low < count) {
        const size_t middle = (low + count) / 2;
        if (boxes[middle].x < x)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* A box that pairs starts within one width of `wanted`, so a crowd needs no search of all pairs. */
static bool claim_best(framed_box *boxes, size_t count, const framed_box *wanted) {
    framed_box *best = NULL;
    float best_iou = SAME_FACE_IOU;
    for (size_t index = first_right_of(boxes, count, wanted->x - wanted->width);
         index < count && boxes[index].x <= wanted->x + wanted->width; index++) {
        const float iou = box_iou(BOX_OF(&boxes[index]), BOX_OF(wanted));
        if (iou >= best_iou) {
            best = &boxes[index];
            best_iou = iou;
        }
    }
    if (best)
        best->width = 0; /* it overlaps nothing now, and keeps its place in the order */
    return best;
}

bool face_match_compare(face_match *match, const saccade_result *result) {
    bytes_clear(&match->candidates);
    append_boxes(&match->candidates, result);
    framed_box *boxes = (framed_box *)(void *)match->candidates.data;
    const size_t count = match->candidates.size / sizeof *boxes;
    if (count)
        qsort(boxes, count, sizeof *boxes, by_left_edge);
    const framed_box *kept = (const framed_box *)(const void *)match->kept.data;
    const size_t kept_count = match->kept.size / sizeof *kept;
    for (; match->next < kept_count && kept[match->next].frame <= result->frame; match->next++)
        if (kept[match->next].frame == result->frame)
            match->found_again += claim_best(boxes, count, &kept[match->next]);
    return !match->candidates.failed;
}

void face_match_free(face_match *match) {
    bytes_free(&match->kept);
    bytes_free(&match->candidates);
}
