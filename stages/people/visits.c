#include "stages/people/visits.h"

#include "platform/base/json.h"
#include "stages/people/pose.h"

#include <inttypes.h>
#include <stdio.h>

/* A view of a higher rank is the better one, whatever its merit. */
typedef enum {
    VIEW_NONE,
    VIEW_HEAD,
    VIEW_UNCROPPED, /* a face before the arrival, or one whose crop was lost */
    VIEW_ASTRAY,    /* a face with a landmark astray */
    VIEW_SOUND
} view_rank;

typedef struct {
    view_rank rank;
    float merit;
    saccade_sighting seen;
    saccade_face face; /* of a head: its box, score and id */
    uint32_t index;
    byte_buffer notes; /* a JSON object, or empty */
} view;

typedef struct {
    saccade_visit visit; /* but for what `best` holds */
    bool has_arrived, is_best_in_frame;
    view best, earlier_best;
} followed_person;

static followed_person *first_followed(const visit_book *book) {
    return (followed_person *)(void *)book->followed.data;
}

static size_t followed_count(const visit_book *book) {
    return book->followed.size / sizeof(followed_person);
}

static followed_person *find_followed(const visit_book *book, uint32_t id) {
    for (size_t index = 0; index < followed_count(book); index++)
        if (first_followed(book)[index].visit.id == id)
            return &first_followed(book)[index];
    return NULL;
}

bool visits_reserve(visit_book *book, size_t persons) {
    return bytes_reserve(&book->followed, persons * sizeof(followed_person));
}

bool visits_have_arrived(const visit_book *book, uint32_t id) {
    const followed_person *followed = find_followed(book, id);
    return followed && followed->has_arrived;
}

static followed_person begin_visit(const visit_book *book, uint32_t id, const visit_frame *frame) {
    return (followed_person){.visit = {.id = id,
                                       .run = book->run,
                                       .source = frame->result->source,
                                       .source_index = frame->result->source_index,
                                       .first = frame->now}};
}

static saccade_visit visit_of(const followed_person *followed) {
    saccade_visit visit = followed->visit;
    visit.best = followed->best.seen;
    visit.best_face = followed->best.face;
    visit.best_index = followed->best.index;
    visit.is_faceless = followed->best.rank == VIEW_HEAD;
    return visit;
}

static void announce(const visit_book *book, const followed_person *followed,
                     saccade_visit_event event, byte_buffer *events) {
    saccade_visit visit = visit_of(followed);
    visit.event = event;
    if (event == SACCADE_VISIT_LEFT && followed->best.rank >= VIEW_ASTRAY)
        visit.crop_folder = book->crop_folder;
    if (followed->best.notes.size && !followed->best.notes.failed) {
        visit.notes = book->notes;
        visit.notes_serial = text_ring_add(book->notes, (const char *)followed->best.notes.data);
    }
    bytes_append(events, &visit, sizeof visit);
}

static void note_zones(const zone_list *list, saccade_visit *visit, bounding_box box,
                       const saccade_result *result) {
    for (const named_zone *zone = list->zones; zone < list->zones + list->count; zone++) {
        bool was_there = false;
        for (size_t index = 0; index < visit->zone_count; index++)
            was_there |= visit->zones[index] == zone->name;
        if (!was_there && region_has_box(&zone->shape, box, result->width, result->height))
            visit->zones[visit->zone_count++] = zone->name;
    }
}

static void write_notes(byte_buffer *text, const saccade_result *result) {
    bytes_clear(text);
    for (size_t index = 0; index < result->note_count; index++) {
        if (!result->notes[index].json)
            continue;
        if (!text->size)
            json_open(text, NULL, '{');
        json_verbatim(text, result->notes[index].stage, result->notes[index].json);
    }
    if (text->size)
        json_close(text, '}');
}

/* Names sort by date, and differ between runs and sources. */
static void name_crop(saccade_visit *visit) {
    const time_t seconds = visit->first.utc_ns / NS_PER_S;
    char date[24];
    strftime(date, sizeof date, "%Y%m%dT%H%M%S", gmtime_r(&seconds, &(struct tm){0}));
    snprintf(visit->crop_name, sizeof visit->crop_name, "%s.%03dZ-%s-%" PRIu32 ".jpg", date,
             (int)(visit->first.utc_ns % NS_PER_S / NS_PER_MS), visit->source, visit->id);
}

/* Crops begin with the arrival, so that a flicker never gets one. */
static view view_of(const person *seen, bool has_arrived, const visit_frame *frame) {
    const saccade_result *result = frame->result;
    if (seen->face_is_reported)
        return (view){.rank = !has_arrived                    ? VIEW_UNCROPPED
                              : pose_is_plausible(seen->face) ? VIEW_SOUND
                                                              : VIEW_ASTRAY,
                      .merit = seen->face->quality *
                               (result->heads ? pose_landmark_trust(seen->face) : 1),
                      .seen = frame->now,
                      .face = *seen->face,
                      .index = (uint32_t)(seen->face - result->faces)};
    const saccade_head *head = seen->head;
    return (view){.rank = VIEW_HEAD,
                  .merit = pose_head_quality(head, result->width, result->height),
                  .seen = frame->now,
                  .face = {.x = head->x,
                           .y = head->y,
                           .width = head->width,
                           .height = head->height,
                           .score = head->score,
                           .id = head->id},
                  .index = (uint32_t)(head - result->heads)};
}

static void note_best(const visit_book *book, followed_person *followed, view seen,
                      const visit_frame *frame) {
    const view *best = &followed->best;
    if (seen.rank < best->rank || (seen.rank == best->rank && seen.merit <= best->merit))
        return;
    seen.notes = followed->earlier_best.notes;
    write_notes(&seen.notes, frame->result);
    followed->earlier_best = *best;
    followed->best = seen;
    if (!book->crop_folder || seen.rank < VIEW_ASTRAY)
        return;
    followed->is_best_in_frame = true;
    name_crop(&followed->visit);
    const saccade_visit cropped = visit_of(followed);
    bytes_append(frame->crops, &cropped, sizeof cropped);
}

static void see(const visit_book *book, followed_person *followed, const person *seen,
                bool is_confirmed, const visit_frame *frame) {
    saccade_visit *visit = &followed->visit;
    visit->last = frame->now;
    visit->duration_ns = later_ns(visit->last.media_ns - visit->first.media_ns, 0);
    note_zones(book->zones, visit, seen->face_is_reported ? BOX_OF(seen->face) : BOX_OF(seen->head),
               frame->result);
    note_best(book, followed, view_of(seen, is_confirmed, frame), frame);
    if (is_confirmed && !followed->has_arrived)
        announce(book, followed, SACCADE_VISIT_ARRIVED, frame->events);
    followed->has_arrived = is_confirmed;
}

/* With NULL for `events`, it only frees. */
static void leave(const visit_book *book, followed_person *followed, byte_buffer *events) {
    if (events && followed->has_arrived)
        announce(book, followed, SACCADE_VISIT_LEFT, events);
    bytes_free(&followed->best.notes);
    bytes_free(&followed->earlier_best.notes);
}

static void come_and_go(visit_book *book, const person *seen, const visit_frame *frame) {
    followed_person whole = begin_visit(book, ++book->last_still_id, frame);
    whole.visit.file = frame->result->file;
    see(book, &whole, seen, true, frame);
    leave(book, &whole, frame->events);
}

void visits_take_still(visit_book *book, const visit_frame *frame) {
    const saccade_result *result = frame->result;
    for (size_t index = 0; index < result->face_count; index++)
        come_and_go(
            book,
            &(person){.face = (saccade_face *)&result->faces[index], .face_is_reported = true},
            frame);
    for (size_t index = 0; index < result->head_count; index++) {
        const saccade_head *head = &result->heads[index];
        bool shows_face = false;
        for (size_t face = 0; face < result->face_count && !shows_face; face++)
            shows_face = select_head_fit(head, &result->faces[face]) > 0;
        if (!shows_face)
            come_and_go(book, &(person){.head = (saccade_head *)head, .head_is_reported = true},
                        frame);
    }
}

void visits_follow(visit_book *book, const tracker *tracks, const person_list *persons,
                   const visit_frame *frame) {
    size_t kept = 0;
    for (size_t index = 0; index < followed_count(book); index++) {
        followed_person *followed = &first_followed(book)[index];
        followed->is_best_in_frame = false;
        if (!tracker_remembers(tracks, followed->visit.id))
            leave(book, followed, frame->events);
        else if (kept++ < index)
            first_followed(book)[kept - 1] = *followed;
    }
    book->followed.size = kept * sizeof(followed_person);
    for (const person *seen = persons->items; seen < persons->items + persons->reported; seen++) {
        if (!seen->track)
            continue;
        if (!find_followed(book, seen->track->id)) {
            const followed_person added = begin_visit(book, seen->track->id, frame);
            bytes_append(&book->followed, &added, sizeof added);
        }
        followed_person *followed = find_followed(book, seen->track->id);
        if (followed)
            see(book, followed, seen, seen->track->is_confirmed, frame);
    }
}

void visits_lose_crops(visit_book *book) {
    for (size_t index = 0; index < followed_count(book); index++) {
        followed_person *followed = &first_followed(book)[index];
        if (!followed->is_best_in_frame)
            continue;
        followed->is_best_in_frame = false;
        followed->best.rank = VIEW_UNCROPPED;
        if (followed->earlier_best.rank >= VIEW_ASTRAY) {
            const view lost = followed->best;
            followed->best = followed->earlier_best;
            followed->earlier_best = lost;
        }
    }
}

void visits_end(visit_book *book, byte_buffer *events) {
    for (size_t index = 0; index < followed_count(book); index++)
        leave(book, &first_followed(book)[index], events);
    bytes_clear(&book->followed);
}

void visits_free(visit_book *book) {
    visits_end(book, NULL);
    bytes_free(&book->followed);
}
