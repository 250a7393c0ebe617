#include "pipeline/stream/people.h"

#include "pipeline/engine/search.h"
#include "platform/base/error.h"
#include "stages/people/pose.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum {
    USUAL_BOXES = 64,
    SURE_HEAD_FROM_PX = 16 /* the height of a face, as the network sees it */
};

/* Early in a boot the kernel has no randomness to give, and waiting would hold up the camera. */
uint64_t people_new_run(void) {
    uint64_t run = 0;
    if (getrandom(&run, sizeof run, GRND_NONBLOCK) != sizeof run)
        run = (uint64_t)clock_utc_ns_at(clock_now_ns());
    return run;
}

saccade_status people_open(stream_people *people, people_setup setup, const frame_pool *pool,
                           saccade_error *error) {
    const saccade_settings *settings = setup.settings;
    people->setup = setup;
    people->rules = search_selection(settings, setup.net);
    people->follows_heads = search_finds_heads(settings, setup.net);
    people->visits = (visit_book){.zones = &settings->zones,
                                  .crop_folder = setup.crop_folder,
                                  .run = setup.run,
                                  .notes = text_ring_create()};
    for (int index = 0; index < settings->lines.count; index++)
        people->line_counts[index].line = settings->lines.lines[index].name;
    const size_t usual_bytes = USUAL_VISITS * sizeof(saccade_visit);
    bool reserved = people->visits.notes && visits_reserve(&people->visits, USUAL_BOXES) &&
                    bytes_reserve(&people->scratch, USUAL_BOXES * sizeof(saccade_face));
    for (saccade_frame *frame = pool->frames; frame < pool->frames + pool->count; frame++)
        reserved &= bytes_reserve(&frame->heads, USUAL_BOXES * sizeof(saccade_head)) &&
                    bytes_reserve(&frame->visits, usual_bytes) &&
                    bytes_reserve(&frame->crossings, USUAL_VISITS * sizeof(saccade_crossing)) &&
                    (!setup.crop_folder || bytes_reserve(&frame->crops, usual_bytes));
    return reserved ? SACCADE_OK : FAIL_MEMORY(error, "the visits");
}

void people_close(stream_people *people) {
    visits_free(&people->visits);
    text_ring_free(people->visits.notes);
    bytes_free(&people->scratch);
}

static frame_boxes boxes_of(const saccade_frame *frame) {
    const saccade_result *result = &frame->result;
    return (frame_boxes){.faces = (saccade_face *)(void *)frame->faces.data,
                         .heads = (saccade_head *)(void *)frame->heads.data,
                         .face_count = result->face_count + frame->unreported_faces,
                         .head_count = result->head_count + frame->unreported_heads,
                         .reported_faces = result->face_count,
                         .reported_heads = result->head_count,
                         .width = result->width,
                         .height = result->height};
}

/* Chooses among the result's boxes, and adds the rest to the frame's unreported ones. */
static void choose(const stream_people *people, const selection *rules, saccade_frame *frame) {
    saccade_result *result = &frame->result;
    frame_boxes boxes = boxes_of(frame);
    boxes.face_count = result->face_count;
    boxes.head_count = result->head_count;
    select_reported(rules, &boxes);
    frame->unreported_faces += boxes.face_count - boxes.reported_faces;
    frame->unreported_heads += boxes.head_count - boxes.reported_heads;
    result->faces = boxes.faces;
    result->face_count = boxes.reported_faces;
    result->heads = people->follows_heads ? boxes.heads : NULL;
    result->head_count = boxes.reported_heads;
}

saccade_status people_select(stream_people *people, saccade_frame *frame, saccade_error *error) {
    (void)error;
    saccade_result *result = &frame->result;
    if (settings_hide_faces(people->setup.settings))
        result->face_count = search_drop_hints(people->setup.settings, people->setup.net, result,
                                               boxes_of(frame).faces, result->face_count);
    choose(people, &people->rules, frame);
    return SACCADE_OK;
}

_Static_assert(offsetof(saccade_face, score) == offsetof(saccade_head, score) &&
                   offsetof(saccade_head, score) == sizeof(bounding_box),
               "a face and a head both begin with a box and a score");

static float score_of(const void *item) {
    float score;
    memcpy(&score, (const char *)item + sizeof(bounding_box), sizeof score);
    return score;
}

static int by_falling_score(const void *first, const void *second) {
    return (score_of(first) < score_of(second)) - (score_of(first) > score_of(second));
}

/* Faces or heads. */
typedef struct {
    const void *items;
    size_t count, item_bytes;
} given_boxes;

static saccade_status check_boxes(given_boxes given, saccade_error *error) {
    static const float FARTHEST_PX = 1e6F;
    for (size_t index = 0; index < given.count; index++) {
        const char *item = (const char *)given.items + index * given.item_bytes;
        bounding_box box;
        memcpy(&box, item, sizeof box);
        if (!(box.width > 0 && box.height > 0 && isfinite(score_of(item)) &&
              fabsf(box.x) + fabsf(box.y) + box.width + box.height < FARTHEST_PX))
            return FAIL(error, SACCADE_ERROR_FRAME,
                        "%g,%g,%g,%g with a score of %g is no box in this frame", box.x, box.y,
                        box.width, box.height, score_of(item));
    }
    return SACCADE_OK;
}

/* The list holds `*reported` boxes and then the unreported ones, which stay. */
static bool replace_boxes(byte_buffer *list, size_t *reported, size_t unreported, given_boxes given,
                          byte_buffer *scratch) {
    bytes_clear(scratch);
    bytes_append(scratch, given.items, given.count * given.item_bytes);
    if (unreported)
        bytes_append(scratch, list->data + *reported * given.item_bytes,
                     unreported * given.item_bytes);
    if (scratch->failed || !bytes_reserve(list, scratch->size))
        return false;
    qsort(scratch->data, given.count, given.item_bytes, by_falling_score);
    memcpy(list->data, scratch->data, scratch->size);
    *reported = given.count;
    return true;
}

saccade_status people_set_boxes(stream_people *people, saccade_frame *frame,
                                const saccade_face *faces, size_t face_count,
                                const saccade_head *heads, size_t head_count,
                                saccade_error *error) {
    const saccade_settings *settings = people->setup.settings;
    const given_boxes given_faces = {faces, face_count, sizeof *faces},
                      given_heads = {heads, settings->heads ? head_count : 0, sizeof *heads};
    saccade_result *result = &frame->result;
    TRY(check_boxes(given_faces, error));
    TRY(check_boxes(given_heads, error));
    if (!replace_boxes(&frame->faces, &result->face_count, frame->unreported_faces, given_faces,
                       &people->scratch) ||
        !replace_boxes(&frame->heads, &result->head_count, frame->unreported_heads, given_heads,
                       &people->scratch))
        return FAIL_MEMORY(error, "a stage's boxes");
    const frame_boxes boxes = boxes_of(frame);
    for (size_t index = 0; index < boxes.reported_faces; index++)
        boxes.faces[index].id = 0;
    for (size_t index = 0; index < boxes.reported_heads; index++)
        boxes.heads[index].id = 0;
    people->follows_heads |= given_heads.count > 0;
    selection rules = people->rules;
    rules.face.reported = (float)settings->min_score;
    rules.head.reported = (float)settings->min_head_score;
    choose(people, &rules, frame);
    return SACCADE_OK;
}

saccade_status people_pose(stream_people *people, saccade_frame *frame, saccade_error *error) {
    (void)error;
    const frame_boxes boxes = boxes_of(frame);
    for (size_t index = 0; index < boxes.reported_faces; index++) {
        saccade_face *face = &boxes.faces[index];
        face->sharpness = engine_sharpness(people->setup.engine, &frame->result, face);
        pose_from_landmarks(face);
        face->quality = pose_quality(face, boxes.width, boxes.height);
    }
    return SACCADE_OK;
}

static void find_camera_shift(stream_people *people, tracked_frame *frame) {
    if (!people->tracks.count && !people->persons.reported) {
        camera_motion_forget(&people->motion);
        return;
    }
    const binarize_job *measured = engine_last_measures(people->setup.engine);
    const plane gray = measured->gray;
    camera_motion_estimate(&people->motion, &measured->tiles, gray.width, gray.height,
                           frame->shift_px);
    frame->shift_px[0] *= (float)frame->width / (float)gray.width;
    frame->shift_px[1] *= (float)frame->height / (float)gray.height;
}

saccade_status people_tracks(stream_people *people, saccade_frame *frame, saccade_error *error) {
    (void)error;
    const people_setup *setup = &people->setup;
    const saccade_result *result = &frame->result;
    if (!setup->has_tracks)
        return SACCADE_OK;
    const frame_boxes boxes = boxes_of(frame);
    head_use use = {.follows_heads = people->follows_heads};
    if (search_finds_heads(setup->settings, setup->net))
        use.sure_head_from_px = SURE_HEAD_FROM_PX / result->scale;
    persons_gather(&people->rules, use, &boxes, &people->persons);
    tracked_frame tracked = {.time_ns = result->media_ns,
                             .width = result->width,
                             .height = result->height,
                             .smooth = setup->settings->smooth,
                             .follows_heads = people->follows_heads};
    find_camera_shift(people, &tracked);
    tracker_update(&people->tracks, tracked, &people->persons);
    return SACCADE_OK;
}

saccade_status people_clip(stream_people *people, saccade_frame *frame, saccade_error *error) {
    (void)error;
    const frame_boxes boxes = boxes_of(frame);
    for (size_t index = 0; people->setup.net->clips_faces && index < boxes.reported_faces; index++)
        select_visible_part(&boxes.faces[index], boxes.width, boxes.height);
    return SACCADE_OK;
}

static saccade_sighting sighting_of(const saccade_result *result) {
    return (saccade_sighting){.frame = result->frame,
                              .utc_ns = clock_utc_ns_at(result->monotonic_ns),
                              .media_ns = result->media_ns};
}

static void show_visits(saccade_frame *frame) {
    frame->result.visits = (const saccade_visit *)(const void *)frame->visits.data;
    frame->result.visit_count = frame->visits.size / sizeof(saccade_visit);
}

saccade_status people_visits(stream_people *people, saccade_frame *frame, saccade_error *error) {
    (void)error;
    const visit_frame seen = {.result = &frame->result,
                              .now = sighting_of(&frame->result),
                              .events = &frame->visits,
                              .crops = &frame->crops};
    people->heard_ns = frame->result.media_ns;
    if (people->setup.has_tracks)
        visits_follow(&people->visits, &people->tracks, &people->persons, &seen);
    else
        visits_take_still(&people->visits, &seen);
    show_visits(frame);
    return SACCADE_OK;
}

static void show_lines(const stream_people *people, saccade_frame *frame) {
    saccade_result *result = &frame->result;
    result->line_count = (size_t)people->setup.settings->lines.count;
    result->lines =
        memcpy(frame->line_counts, people->line_counts, result->line_count * sizeof *result->lines);
    result->crossings = (const saccade_crossing *)(const void *)frame->crossings.data;
    result->crossing_count = frame->crossings.size / sizeof *result->crossings;
}

static void count_crossings(stream_people *people, saccade_frame *frame, uint32_t id,
                            crossed_lines crossed) {
    const saccade_result *result = &frame->result;
    for (uint32_t left = crossed.in | crossed.out; left; left &= left - 1) {
        const int index = __builtin_ctz(left);
        const bool is_in = crossed.in >> index & 1;
        saccade_line_count *count = &people->line_counts[index];
        count->in += is_in;
        count->out += !is_in;
        const saccade_crossing crossing = {.id = id,
                                           .direction =
                                               is_in ? SACCADE_DIRECTION_IN : SACCADE_DIRECTION_OUT,
                                           .source = result->source,
                                           .source_index = result->source_index,
                                           .line = count->line,
                                           .at = sighting_of(result),
                                           .run = people->setup.run,
                                           .in = count->in,
                                           .out = count->out};
        bytes_append(&frame->crossings, &crossing, sizeof crossing);
    }
}

saccade_status people_lines(stream_people *people, saccade_frame *frame, saccade_error *error) {
    (void)error;
    const line_list *lines = &people->setup.settings->lines;
    for (int index = 0; lines->count && index < people->persons.count; index++) {
        const person *seen = &people->persons.items[index];
        if (seen->track)
            count_crossings(people, frame, seen->track->id,
                            lines_follow(lines, &seen->track->lines, seen->box, frame->result.width,
                                         frame->result.height,
                                         visits_have_arrived(&people->visits, seen->track->id)));
    }
    show_lines(people, frame);
    return SACCADE_OK;
}

void people_miss(stream_people *people, saccade_frame *frame) {
    static const saccade_head NO_HEADS[1];
    saccade_result *result = &frame->result;
    result->heads = people->follows_heads ? NO_HEADS : NULL;
    show_lines(people, frame);
    const bool is_blind = result->cause == SACCADE_CAUSE_SOURCE_LOST ||
                          result->cause == SACCADE_CAUSE_BAD_FRAME ||
                          result->cause == SACCADE_CAUSE_USER_STAGE;
    if (!is_blind) {
        people->heard_ns = result->media_ns;
    } else if (result->media_ns - people->heard_ns > TRACK_MEMORY_NS) {
        /* A push does not return the frames lost before it, so its own result has the leavings. */
        people->tracks.count = 0;
        if (people->setup.settings->source[0] || result->cause != SACCADE_CAUSE_SOURCE_LOST)
            visits_end(&people->visits, &frame->visits);
        show_visits(frame);
    }
}

void people_lose_crops(stream_people *people) {
    visits_lose_crops(&people->visits);
}

void people_end_visits(stream_people *people, byte_buffer *leavings) {
    visits_end(&people->visits, leavings);
    people->tracks.count = 0;
}
