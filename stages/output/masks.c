#include "stages/output/masks.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* On a slow source, time alone would end a mask at its first miss. */
    MISSES_ALWAYS_HELD = 2,
    /* Past this, matching old masks to new faces would cost more than hiding both. */
    MOST_COMPARISONS = 1 << 24
};

static const float BOX_TO_MASK = 1.4F;
/* A face that is not seen may move, so its mask grows by this share over MASK_HOLD_NS. */
static const float GROWTH_WHILE_UNSEEN = 0.6F;
/* A new mask replaces an old one if it covers this share of it. */
static const float REPLACING_SHARE = 0.6F;

static face_mask *items(const mask_set *set) {
    return (face_mask *)set->masks.data;
}

static size_t item_count(const mask_set *set) {
    return set->masks.size / sizeof(face_mask);
}

static face_mask mask_of(const saccade_face *face, const saccade_result *result) {
    const float width = (float)result->width, height = (float)result->height;
    /* The box of a face in profile is narrow, and the head behind it is not. */
    const float across = fmaxf(face->width, 0.8F * face->height);
    return (face_mask){
        .centre = {(face->x + face->width / 2) / width, (face->y + face->height / 2) / height},
        .size = {BOX_TO_MASK * across / width, BOX_TO_MASK * face->height / height},
        .found_ns = result->media_ns,
        .is_new = true};
}

static float shared_area(const face_mask *one, const face_mask *other) {
    float area = 1;
    for (int axis = 0; axis < 2; axis++) {
        const float apart = fabsf(one->centre[axis] - other->centre[axis]);
        const float overlap = (one->size[axis] + other->size[axis]) / 2 - apart;
        area *= fmaxf(fminf(overlap, fminf(one->size[axis], other->size[axis])), 0);
    }
    return area;
}

/* True if one of `found` replaces `old`. Those that `old` led up to are no longer new. */
static bool hand_over(const face_mask *old, face_mask *found, size_t count) {
    bool replaced = false;
    for (face_mask *next = found; next < found + count; next++) {
        const float shared = shared_area(old, next);
        replaced |= shared >= REPLACING_SHARE * old->size[0] * old->size[1];
        if (!old->missed && shared >= REPLACING_SHARE * next->size[0] * next->size[1])
            next->is_new = false;
    }
    return replaced;
}

void masks_follow(mask_set *set, const saccade_result *result) {
    set->time_ns = result->media_ns;
    set->searched = result->status == SACCADE_ON_TIME || result->status == SACCADE_LATE;
    if (!set->searched)
        return;
    if (result->file || set->masks.failed)
        bytes_clear(&set->masks);
    const size_t old_count = item_count(set);
    for (size_t index = 0; index < result->face_count; index++) {
        const face_mask mask = mask_of(&result->faces[index], result);
        bytes_append(&set->masks, &mask, sizeof mask);
    }
    const size_t count = item_count(set), found_count = count - old_count;
    const size_t compared = old_count * found_count > MOST_COMPARISONS ? 0 : found_count;
    face_mask *masks = items(set);
    size_t kept = 0;
    for (size_t index = 0; index < old_count; index++) {
        face_mask old = masks[index];
        const bool expired =
            old.missed >= MISSES_ALWAYS_HELD && imaxabs(set->time_ns - old.found_ns) > MASK_HOLD_NS;
        if (hand_over(&old, masks + old_count, compared) || expired)
            continue;
        old.missed++;
        old.is_new = false;
        masks[kept++] = old;
    }
    for (size_t index = old_count; index < count; index++)
        masks[kept++] = masks[index];
    set->masks.size = kept * sizeof(face_mask);
}

void masks_start_early(mask_set *earlier, const mask_set *later) {
    for (size_t index = 0; later->searched && index < item_count(later); index++)
        if (items(later)[index].is_new)
            bytes_append(&earlier->masks, &items(later)[index], sizeof(face_mask));
}

void masks_copy(mask_set *copy, const mask_set *set) {
    bytes_clear(&copy->masks);
    if (set->masks.size)
        bytes_append(&copy->masks, set->masks.data, set->masks.size);
    copy->time_ns = set->time_ns;
    copy->searched = set->searched && !set->masks.failed;
}

void masks_free(mask_set *set) {
    bytes_free(&set->masks);
}

static bool hides_everything(const mask_set *set) {
    return !set->searched || set->masks.failed;
}

size_t masks_count(const mask_set *set) {
    return hides_everything(set) ? 1 : item_count(set);
}

/* A box at no number reaches the picture's edges, since fmaxf and fminf pass over a NaN. */
static int low_edge(float share, int side) {
    return (int)floorf(fminf(fmaxf(share, 0), 1) * (float)side);
}

static int high_edge(float share, int side) {
    return (int)ceilf(fmaxf(fminf(share, 1), 0) * (float)side);
}

pixel_area masks_area(const mask_set *set, size_t index, int width, int height) {
    if (hides_everything(set))
        return (pixel_area){.right = width, .bottom = height};
    const face_mask *mask = &items(set)[index];
    const float unseen = fminf((float)imaxabs(set->time_ns - mask->found_ns) / MASK_HOLD_NS, 1);
    const float half = (1 + GROWTH_WHILE_UNSEEN * unseen) / 2;
    return (pixel_area){.left = low_edge(mask->centre[0] - half * mask->size[0], width),
                        .top = low_edge(mask->centre[1] - half * mask->size[1], height),
                        .right = high_edge(mask->centre[0] + half * mask->size[0], width),
                        .bottom = high_edge(mask->centre[1] + half * mask->size[1], height)};
}
