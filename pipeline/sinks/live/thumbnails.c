#include "pipeline/sinks/live/thumbnails.h"

#include "pipeline/sinks/live/resize.h"
#include "platform/base/json.h"
#include "platform/os/thread.h"
#include "stages/output/encode/encode.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEPT_IDS = 512, /* of each source */
    SIDE = 112,
    JPEG_QUALITY = 80
};

/* Less than any view has; a head's view has 0, and a face's its quality on top of one step. */
static const float NO_QUALITY = -1, QUALITY_STEP = 0.08F;
static const float SIDE_IN_FACES = 2, SIDE_IN_HEADS = 1.6F;

typedef struct {
    uint32_t id; /* 0 for a free place */
    float quality;
    int64_t arrived_ns;
    byte_buffer jpeg;
} thumbnail;

struct thumbnail_store {
    monitor guard;
    uint8_t rgb[SIDE * SIDE * 3];
    byte_buffer jpeg;
    size_t source_count;
    thumbnail kept[][KEPT_IDS]; /* by source, and by id, which counts up */
};

typedef struct {
    uint32_t id;
    float quality, centre_x, centre_y, side;
} person_view;

thumbnail_store *thumbnails_create(size_t source_count) {
    thumbnail_store *store = calloc(1, sizeof *store + source_count * sizeof *store->kept);
    if (store) {
        monitor_init(&store->guard);
        store->source_count = source_count;
    }
    return store;
}

void thumbnails_free(thumbnail_store *store) {
    if (!store)
        return;
    for (size_t source = 0; source < store->source_count; source++)
        for (size_t index = 0; index < KEPT_IDS; index++)
            bytes_free(&store->kept[source][index].jpeg);
    bytes_free(&store->jpeg);
    monitor_destroy(&store->guard);
    free(store);
}

void thumbnails_expect(thumbnail_store *store, size_t source, const saccade_visit *arrival) {
    thumbnail *place = &store->kept[source][arrival->id % KEPT_IDS];
    monitor_enter(&store->guard);
    place->id = arrival->id;
    place->quality = NO_QUALITY;
    place->arrived_ns = arrival->first.utc_ns;
    bytes_clear(&place->jpeg);
    monitor_leave(&store->guard);
}

static person_view view_of_face(const saccade_face *face, uint32_t id) {
    return (person_view){id, QUALITY_STEP + face->quality, face->x + face->width / 2,
                         face->y + face->height / 2, SIDE_IN_FACES * face->height};
}

/* In a still, faces and heads have no ids, so its views are those of its visits. */
static size_t view_count(const saccade_result *result) {
    return result->face_count + result->head_count + result->visit_count;
}

static person_view view_at(const saccade_result *result, size_t index) {
    if (index < result->face_count)
        return view_of_face(&result->faces[index], result->faces[index].id);
    index -= result->face_count;
    if (index < result->head_count) {
        const saccade_head *head = &result->heads[index];
        return (person_view){head->id, 0, head->x + head->width / 2, head->y + head->height / 2,
                             SIDE_IN_HEADS * head->height};
    }
    const saccade_visit *visit = &result->visits[index - result->head_count];
    return view_of_face(&visit->best_face, visit->file ? visit->id : 0);
}

/* Under the guard. NULL unless the view is a better one of a visit that is kept. */
static thumbnail *improved_by(thumbnail_store *store, size_t source, person_view view) {
    thumbnail *place = &store->kept[source][view.id % KEPT_IDS];
    const bool is_better = view.quality >= place->quality + QUALITY_STEP;
    return view.id && place->id == view.id && is_better ? place : NULL;
}

bool thumbnails_want(thumbnail_store *store, size_t source, const saccade_result *result) {
    bool is_wanted = false;
    monitor_enter(&store->guard);
    for (size_t index = 0; index < view_count(result) && !is_wanted; index++)
        is_wanted = improved_by(store, source, view_at(result, index));
    monitor_leave(&store->guard);
    return is_wanted;
}

/* The square moves as far as it must to stay in the picture. */
static bool encode_view(thumbnail_store *store, const saccade_result *result, const uint8_t *rgb,
                        person_view view) {
    const float width = (float)result->width, height = (float)result->height;
    const float side = floorf(fminf(fmaxf(view.side, 1), fminf(width, height)));
    const int left = (int)fminf(fmaxf(view.centre_x - side / 2, 0), width - side);
    const int top = (int)fminf(fmaxf(view.centre_y - side / 2, 0), height - side);
    const size_t stride = 3 * (size_t)result->width;
    rgb_resize(rgb + (size_t)top * stride + 3 * (size_t)left, stride, (int)side, (int)side,
               store->rgb, SIDE, SIDE);
    return encode_jpeg(store->rgb, SIDE, SIDE, JPEG_QUALITY, &store->jpeg, NULL) == SACCADE_OK;
}

void thumbnails_cut(thumbnail_store *store, size_t source, const saccade_result *result,
                    const uint8_t *rgb) {
    for (size_t index = 0; index < view_count(result); index++) {
        const person_view view = view_at(result, index);
        monitor_enter(&store->guard);
        const bool is_wanted = improved_by(store, source, view);
        monitor_leave(&store->guard);
        if (!is_wanted || !encode_view(store, result, rgb, view))
            continue;
        monitor_enter(&store->guard);
        thumbnail *place = improved_by(store, source, view);
        if (place) {
            place->quality = view.quality;
            bytes_clear(&place->jpeg);
            bytes_append(&place->jpeg, store->jpeg.data, store->jpeg.size);
        }
        monitor_leave(&store->guard);
    }
}

bool thumbnails_copy(thumbnail_store *store, size_t source, uint32_t id, const char *arrived_utc,
                     byte_buffer *jpeg) {
    const thumbnail *place = &store->kept[source][id % KEPT_IDS];
    bytes_clear(jpeg);
    monitor_enter(&store->guard);
    const int64_t arrived_ns = place->arrived_ns;
    if (place->id == id && place->jpeg.size)
        bytes_append(jpeg, place->jpeg.data, place->jpeg.size);
    monitor_leave(&store->guard);
    /* Ids start again with each run. */
    byte_buffer kept = {0}, asked = {0};
    json_date(&kept, NULL, arrived_ns);
    json_string(&asked, NULL, arrived_utc);
    const bool is_same = !kept.failed && !asked.failed &&
                         strcmp((const char *)kept.data, (const char *)asked.data) == 0;
    bytes_free(&kept);
    bytes_free(&asked);
    return is_same && jpeg->size;
}
