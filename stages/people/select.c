#include "stages/people/select.h"

/* In heights of the face. The usual ones are medians over the training pictures' labels, and the
 * limits hold for 99 in 100 of those. */
static const float HEAD_WIDTH = 1.16F, HEAD_HEIGHT = 1.41F, HEAD_ABOVE_FACE = 0.12F;
static const float LEAST_SHARE_INSIDE = 0.6F, SMALLEST_FACE_SHARE = 0.125F;

float select_head_fit(const saccade_head *head, const saccade_face *face) {
    const bounding_box outer = BOX_OF(head), inner = BOX_OF(face);
    const float shared = box_shared_area(outer, inner);
    if (shared < LEAST_SHARE_INSIDE * box_area(inner) ||
        shared < SMALLEST_FACE_SHARE * box_area(outer))
        return 0;
    return box_iou(outer, inner);
}

bounding_box select_head_around(const saccade_face *face) {
    const float width = HEAD_WIDTH * face->height, height = HEAD_HEIGHT * face->height;
    return (bounding_box){box_centre(BOX_OF(face), 0) - width / 2,
                          box_centre(BOX_OF(face), 1) - HEAD_ABOVE_FACE * face->height - height / 2,
                          width, height};
}

void select_visible_part(saccade_face *face, int frame_width, int frame_height) {
    const bounding_box frame = {0, 0, (float)frame_width, (float)frame_height};
    if (box_shared_area(BOX_OF(face), frame) <= 0)
        return;
    /* Sums round, so a side that fits is left as it is. */
    if (face->x < 0 || face->x + face->width > frame.width)
        face->width = box_shared_length(face->x, face->width, 0, frame.width);
    if (face->y < 0 || face->y + face->height > frame.height)
        face->height = box_shared_length(face->y, face->height, 0, frame.height);
    face->x = face->x < 0 ? 0 : face->x;
    face->y = face->y < 0 ? 0 : face->y;
}

/* The face that the limits judge a head by. Only its centre and its height count. */
static bounding_box face_in(const selection *rules, const frame_boxes *boxes,
                            const saccade_head *head) {
    const float height = head->height / HEAD_HEIGHT;
    bounding_box best = {head->x, head->y + (head->height - height) / 2, head->width, height};
    float best_fit = 0;
    for (size_t index = 0; index < boxes->face_count; index++) {
        const saccade_face *face = &boxes->faces[index];
        const float fit = face->score >= rules->face.reported ? select_head_fit(head, face) : 0;
        if (fit > best_fit) {
            best_fit = fit;
            best = BOX_OF(face);
        }
    }
    return best;
}

static bool is_within_limits(const selection *rules, const frame_boxes *boxes, bounding_box face) {
    if (face.height < (float)rules->min_face_px ||
        (rules->max_face_px && face.height > (float)rules->max_face_px))
        return false;
    for (int index = 0; index < rules->ignored->count; index++)
        if (region_has_box(&rules->ignored->shapes[index], face, boxes->width, boxes->height))
            return false;
    return true;
}

void select_reported(const selection *rules, frame_boxes *boxes) {
    const bool has_limits = rules->min_face_px || rules->max_face_px || rules->ignored->count;
    size_t faces = 0, heads = 0;
    for (size_t index = 0; index < boxes->face_count && faces < rules->most; index++) {
        const saccade_face face = boxes->faces[index];
        if (face.score < rules->face.reported || !is_within_limits(rules, boxes, BOX_OF(&face)))
            continue;
        boxes->faces[index] = boxes->faces[faces];
        boxes->faces[faces++] = face;
    }
    for (size_t index = 0; index < boxes->head_count && heads < rules->most; index++) {
        const saccade_head head = boxes->heads[index];
        if (head.score < rules->head.reported ||
            (has_limits && !is_within_limits(rules, boxes, face_in(rules, boxes, &head))))
            continue;
        boxes->heads[index] = boxes->heads[heads];
        boxes->heads[heads++] = head;
    }
    boxes->reported_faces = faces;
    boxes->reported_heads = heads;
}
