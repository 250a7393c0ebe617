#include "stages/people/persons.h"

#include <math.h>

/* The body beneath a head, in that head's sizes and from its centre. */
static const float BODY_REACH_ACROSS = 1.5F, BODY_FROM = 0.6F, BODY_TO = 4.5F;
/* A larger head is in front of that body. A smaller one would be behind it, and hidden. */
static const float LARGEST_ON_BODY = 1.3F, SMALLEST_BEFORE_BODY = 0.4F;

/* A box that scores enough and is not reported lies outside the user's limits. */
static bool takes_part(size_t index, size_t reported, float score, score_steps steps) {
    if (index < reported)
        return index < MAX_TRACKED;
    return index - reported < MAX_TRACKED && score >= steps.weak && score < steps.reported;
}

static person *add(person_list *list) {
    person *added = &list->items[list->count++];
    *added = (person){0};
    return added;
}

/* Among the first `head_count` persons, who have a head each. */
static person *owner_of(person_list *list, int head_count, const saccade_face *face) {
    person *best = NULL;
    float best_fit = 0;
    for (person *each = list->items; each < list->items + head_count; each++) {
        const float fit = each->face ? 0 : select_head_fit(each->head, face) * each->head->score;
        if (fit > best_fit) {
            best_fit = fit;
            best = each;
        }
    }
    return best;
}

static void join(const selection *rules, head_use use, const frame_boxes *boxes,
                 person_list *list) {
    list->count = 0;
    for (size_t index = 0; index < boxes->head_count; index++) {
        saccade_head *head = &boxes->heads[index];
        if (takes_part(index, boxes->reported_heads, head->score, rules->head))
            *add(list) = (person){.box = BOX_OF(head),
                                  .head = head,
                                  .head_is_reported = index < boxes->reported_heads};
    }
    const int head_count = list->count;
    for (size_t index = 0; index < boxes->face_count; index++) {
        saccade_face *face = &boxes->faces[index];
        if (!takes_part(index, boxes->reported_faces, face->score, rules->face))
            continue;
        person *owner = owner_of(list, head_count, face);
        if (!owner) {
            owner = add(list);
            owner->box = use.follows_heads ? select_head_around(face) : BOX_OF(face);
        }
        owner->face = face;
        owner->face_is_reported = index < boxes->reported_faces;
    }
}

/* Lettering, hands and bags pass for faces and heads, and walk with whoever has them. */
static bool lies_on_a_body(const person_list *list, const person *doubted, float largest) {
    const float score = doubted->head ? doubted->head->score : 0;
    for (const person *other = list->items; other < list->items + list->count; other++) {
        if (!other->head_is_reported || other->head->score <= score)
            continue;
        const bounding_box head = other->box, part = doubted->box;
        const float across = (box_centre(part, 0) - box_centre(head, 0)) / head.width;
        const float down = (box_centre(part, 1) - box_centre(head, 1)) / head.height;
        if (fabsf(across) < BODY_REACH_ACROSS && down > BODY_FROM && down < BODY_TO &&
            part.height < largest * head.height)
            return true;
    }
    return false;
}

static evidence weigh(const selection *rules, head_use use, const person_list *list,
                      const person *seen) {
    if (!seen->face_is_reported && !seen->head_is_reported)
        return EVIDENCE_WEAK;
    const bool strong_face = seen->face_is_reported && seen->face->score >= rules->face.strong;
    const bool strong_head = seen->head_is_reported && seen->head->score >= rules->head.strong;
    if (!use.sure_head_from_px)
        return EVIDENCE_STRONG;
    const bool is_sure = strong_head || (strong_face && seen->head_is_reported);
    if (lies_on_a_body(list, seen, is_sure ? SMALLEST_BEFORE_BODY : LARGEST_ON_BODY))
        return EVIDENCE_DOUBTFUL;
    /* The network finds a head around most false faces too, so the two together prove nothing. */
    if (strong_head || strong_face)
        return EVIDENCE_STRONG;
    return seen->head || seen->face->height < use.sure_head_from_px ? EVIDENCE_PLAIN
                                                                    : EVIDENCE_DOUBTFUL;
}

void persons_gather(const selection *rules, head_use use, const frame_boxes *boxes,
                    person_list *list) {
    join(rules, use, boxes, list);
    for (person *seen = list->items; seen < list->items + list->count; seen++)
        seen->weight = weigh(rules, use, list, seen);
    list->reported = 0;
    for (int index = 0; index < list->count; index++) {
        const person seen = list->items[index];
        if (seen.weight == EVIDENCE_WEAK)
            continue;
        list->items[index] = list->items[list->reported];
        list->items[list->reported++] = seen;
    }
}
