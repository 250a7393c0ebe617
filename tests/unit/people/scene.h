/* Boxes through selection and the tracker, with no pictures. */
#ifndef SACCADE_TESTS_PEOPLE_SCENE_H
#define SACCADE_TESTS_PEOPLE_SCENE_H

#include "platform/base/inline.h"
#include "stages/people/tracks.h"

#include <string.h>

static const float WEAK = 0.55F, PLAIN = 0.72F, STRONG = 0.9F;
static const ignored_regions NOTHING_IGNORED;

typedef struct {
    selection rules;
    head_use use;
    tracked_frame frame;
    frame_boxes boxes;
    person_list persons;
    tracker tracks;
} scene;

static inline void scene_begin(scene *view, bool with_heads) {
    const score_steps steps = {.weak = 0.5F, .reported = 0.7F, .strong = 0.85F};
    memset(view, 0, sizeof *view);
    view->rules =
        (selection){.face = steps, .head = steps, .most = 5000, .ignored = &NOTHING_IGNORED};
    view->use = (head_use){.follows_heads = with_heads, .sure_head_from_px = with_heads ? 16 : 0};
    view->frame = (tracked_frame){.width = 2000, .height = 1000, .follows_heads = with_heads};
}

static inline void scene_show(scene *view, int64_t time_ns, saccade_face *faces, size_t face_count,
                              saccade_head *heads, size_t head_count) {
    view->frame.time_ns = time_ns;
    view->boxes = (frame_boxes){.faces = faces,
                                .heads = heads,
                                .face_count = face_count,
                                .head_count = head_count,
                                .width = view->frame.width,
                                .height = view->frame.height};
    select_reported(&view->rules, &view->boxes);
    persons_gather(&view->rules, view->use, &view->boxes, &view->persons);
    tracker_update(&view->tracks, view->frame, &view->persons);
}

static inline saccade_face face_at(float x, float y) {
    return (saccade_face){.x = x, .y = y, .width = 40, .height = 50, .score = STRONG};
}

/* Around face_at(x, y). */
static inline saccade_head head_at(float x, float y, float score) {
    return (saccade_head){.x = x - 9, .y = y - 16, .width = 58, .height = 70, .score = score};
}

#endif
