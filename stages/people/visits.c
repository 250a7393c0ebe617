#include "stages/people/visits.h"

#include "platform/clock.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    saccade_sighting seen;
    saccade_face face;
} best_sighting;

typedef struct {
    saccade_visit visit;
    int sightings; /* up to SIGHTINGS_TO_ARRIVE */
    bool is_best_in_frame;
    bool has_best, had_best; /* now, and before this frame */
    best_sighting earlier_best;
} followed_face;

static followed_face *first_followed(const visit_book *book) {
    return (followed_face *)(void *)book->followed.data;
}

static size_t followed_count(const visit_book *book) {
    return book->followed.size / sizeof(followed_face);
}

static followed_face *find_followed(const visit_book *book, uint32_t id) {
    for (size_t index = 0; index < followed_count(book); index++)
        if (first_followed(book)[index].visit.id == id)
            return &first_followed(book)[index];
    return NULL;
}

static followed_face begin_visit(uint32_t id, const saccade_result *result, saccade_sighting now) {
    return (followed_face){.visit = {.id = id,
                                     .source = result->source,
                                     .source_index = result->source_index,
                                     .first = now}};
}

static void note_zones(const zone_list *list, saccade_visit *visit, const saccade_face *face,
                       const saccade_result *result) {
    for (const named_zone *zone = list->zones; zone < list->zones + list->count; zone++) {
        bool was_there = false;
        for (size_t index = 0; index < visit->zone_count; index++)
            was_there |= visit->zones[index] == zone->name;
        if (!was_there && region_has_face(&zone->shape, face, result))
            visit->zones[visit->zone_count++] = zone->name;
    }
}

/* Names sort by date, and differ between runs and sources. */
static void name_crop(saccade_visit *visit) {
    const time_t seconds = visit->first.utc_ns / NS_PER_S;
    char date[24];
    strftime(date, sizeof date, "%Y%m%dT%H%M%S", gmtime_r(&seconds, &(struct tm){0}));
    snprintf(visit->crop_name, sizeof visit->crop_name, "%s.%03dZ-%s-%" PRIu32 ".jpg", date,
             (int)(visit->first.utc_ns % NS_PER_S / NS_PER_MS), visit->source, visit->id);
}

static void note_best(const visit_book *book, followed_face *followed, const saccade_face *face,
                      byte_buffer *crops) {
    saccade_visit *visit = &followed->visit;
    if (followed->has_best && face->quality <= visit->best_face.quality)
        return;
    followed->earlier_best = (best_sighting){.seen = visit->best, .face = visit->best_face};
    followed->had_best = followed->has_best;
    followed->has_best = followed->is_best_in_frame = true;
    visit->best = visit->last;
    visit->best_face = *face;
    if (!book->crop_folder)
        return;
    name_crop(visit);
    bytes_append(crops, visit, sizeof *visit);
}

/* A best face is chosen only from the arrival on, so that a flicker never gets a crop. */
static void see(const visit_book *book, followed_face *followed, const saccade_face *face,
                const saccade_result *result, saccade_sighting now, byte_buffer *events,
                byte_buffer *crops) {
    saccade_visit *visit = &followed->visit;
    visit->last = now;
    visit->duration_ns =
        now.media_ns > visit->first.media_ns ? now.media_ns - visit->first.media_ns : 0;
    note_zones(book->zones, visit, face, result);
    const bool had_arrived = followed->sightings == SIGHTINGS_TO_ARRIVE;
    if (!had_arrived && ++followed->sightings < SIGHTINGS_TO_ARRIVE)
        return;
    note_best(book, followed, face, crops);
    if (!had_arrived)
        bytes_append(events, visit, sizeof *visit);
}

static void leave(const visit_book *book, const followed_face *followed, byte_buffer *events) {
    if (followed->sightings < SIGHTINGS_TO_ARRIVE)
        return;
    saccade_visit left = followed->visit;
    left.event = SACCADE_VISIT_LEFT;
    left.crop_folder = followed->has_best ? book->crop_folder : NULL;
    bytes_append(events, &left, sizeof left);
}

static void follow_still(visit_book *book, const saccade_result *result, saccade_sighting now,
                         byte_buffer *events, byte_buffer *crops) {
    for (size_t index = 0; index < result->face_count; index++) {
        followed_face whole = begin_visit(++book->last_still_id, result, now);
        whole.visit.file = result->file;
        whole.sightings = SIGHTINGS_TO_ARRIVE - 1;
        see(book, &whole, &result->faces[index], result, now, events, crops);
        leave(book, &whole, events);
    }
}

void visits_follow(visit_book *book, const saccade_result *result, int64_t utc_ns,
                   byte_buffer *events, byte_buffer *crops) {
    const saccade_sighting now = {
        .frame = result->frame, .utc_ns = utc_ns, .media_ns = result->media_ns};
    if (!book->tracks) {
        follow_still(book, result, now, events, crops);
        return;
    }
    size_t kept = 0;
    for (size_t index = 0; index < followed_count(book); index++) {
        followed_face *followed = &first_followed(book)[index];
        followed->is_best_in_frame = false;
        if (tracker_remembers(book->tracks, followed->visit.id))
            first_followed(book)[kept++] = *followed;
        else
            leave(book, followed, events);
    }
    book->followed.size = kept * sizeof(followed_face);
    for (size_t index = 0; index < result->face_count; index++) {
        const saccade_face *face = &result->faces[index];
        if (face->id && !find_followed(book, face->id)) {
            const followed_face added = begin_visit(face->id, result, now);
            bytes_append(&book->followed, &added, sizeof added);
        }
        followed_face *followed = find_followed(book, face->id);
        if (followed)
            see(book, followed, face, result, now, events, crops);
    }
}

void visits_lose_crops(visit_book *book) {
    for (size_t index = 0; index < followed_count(book); index++) {
        followed_face *followed = &first_followed(book)[index];
        if (!followed->is_best_in_frame)
            continue;
        followed->has_best = followed->had_best;
        if (followed->had_best) {
            followed->visit.best = followed->earlier_best.seen;
            followed->visit.best_face = followed->earlier_best.face;
        }
    }
}

void visits_end(visit_book *book, byte_buffer *events) {
    for (size_t index = 0; index < followed_count(book); index++)
        leave(book, &first_followed(book)[index], events);
    bytes_clear(&book->followed);
}

void visits_free(visit_book *book) {
    bytes_free(&book->followed);
}
