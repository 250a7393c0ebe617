#include "stages/people/steady.h"

#include <math.h>

static const float SETTLING_S = 0.2F;

static float weight_of(bounding_box shown, bounding_box found, int64_t elapsed_ns) {
    const float elapsed_s = fmaxf((float)elapsed_ns * 1e-9F, 0);
    const float moved =
        (fabsf(box_centre(found, 0) - box_centre(shown, 0)) +
         fabsf(box_centre(found, 1) - box_centre(shown, 1)) + fabsf(found.height - shown.height)) /
        found.height;
    return fminf(elapsed_s / (elapsed_s + SETTLING_S) + 25 * moved * moved, 1);
}

/* The first box is at a height's distance from none, so it has all the weight. */
static void blend(float *shown, float *found, float weight) {
    *found = *shown += weight * (*found - *shown);
}

void steady_person(steady_boxes *shown, const person *seen, int64_t time_ns) {
    if (seen->face_is_reported) {
        saccade_face *face = seen->face;
        const float weight = weight_of(shown->face, BOX_OF(face), time_ns - shown->face_ns);
        blend(&shown->face.x, &face->x, weight);
        blend(&shown->face.y, &face->y, weight);
        blend(&shown->face.width, &face->width, weight);
        blend(&shown->face.height, &face->height, weight);
        for (int point = 0; point < SACCADE_LANDMARKS; point++)
            for (int axis = 0; axis < 2; axis++)
                blend(&shown->landmarks[point][axis], &face->landmarks[point][axis], weight);
    }
    if (seen->head_is_reported) {
        saccade_head *head = seen->head;
        const float weight = weight_of(shown->head, BOX_OF(head), time_ns - shown->head_ns);
        blend(&shown->head.x, &head->x, weight);
        blend(&shown->head.y, &head->y, weight);
        blend(&shown->head.width, &head->width, weight);
        blend(&shown->head.height, &head->height, weight);
    }
    shown->face_ns = seen->face ? time_ns : shown->face_ns;
    shown->head_ns = seen->head ? time_ns : shown->head_ns;
}
