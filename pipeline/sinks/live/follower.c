#include "pipeline/sinks/live/follower.h"

#include "pipeline/sinks/live/resize.h"
#include "pipeline/sinks/pictures.h"
#include "platform/base/error.h"
#include "platform/base/json.h"
#include "platform/os/clock.h"
#include "stages/output/draw/annotate.h"
#include "stages/output/encode/encode.h"
#include "stages/output/visit_json.h"

#include <string.h>

/* After this long, a frame that the runner never handed over no longer keeps out the next. */
#define CLAIM_NS NS_PER_S

enum {
    JPEG_QUALITY = 80,
    LEAST_SHRUNK_SIDE = 32
};

saccade_status follower_open(frame_follower *follower, const sink *owner, saccade_error *error) {
    source_identity served[SACCADE_MAX_SOURCES];
    size_t count = 0;
    for (size_t index = 0; index < owner->source_count; index++)
        if (sink_serves(owner, index)) {
            follower->sources[index].place = count;
            served[count++] =
                (source_identity){owner->sources[index].name, owner->sources[index].settings};
        }
    follower->state = live_state_create(served, count);
    return follower->state ? SACCADE_OK : FAIL_MEMORY(error, "the live figures");
}

void follower_close(frame_follower *follower) {
    for (size_t index = 0; index < SACCADE_MAX_SOURCES; index++)
        bytes_free(&follower->sources[index].notes);
    bytes_free(&follower->text);
    bytes_free(&follower->rgb);
    bytes_free(&follower->scratch);
    bytes_free(&follower->jpeg);
    bytes_free(&follower->view);
    thumbnails_free(follower->thumbnails);
    live_state_free(follower->state);
}

/* Adds the follower's text. */
static void add_event(sink *self, size_t source_index) {
    frame_follower *follower = self->state;
    if (follower->before_event)
        follower->before_event(self, source_index);
    if (!follower->text.failed)
        live_add_event(follower->state, (const char *)follower->text.data);
    bytes_clear(&follower->text);
}

void follower_take_visits(sink *self, const saccade_visit *visits, size_t count) {
    frame_follower *follower = self->state;
    for (size_t index = 0; index < count; index++) {
        const saccade_visit *visit = &visits[index];
        const size_t place = follower->sources[visit->source_index].place;
        if (follower->thumbnails && visit->event == SACCADE_VISIT_ARRIVED)
            thumbnails_expect(follower->thumbnails, place, visit);
        json_visit(&follower->text, NULL, visit);
        add_event(self, visit->source_index);
        live_count_visit(follower->state, place, visit->event);
    }
}

static void write_notes(byte_buffer *text, const char *key, const saccade_result *result) {
    json_open(text, key, '{');
    for (size_t index = 0; index < result->note_count; index++)
        if (result->notes[index].json)
            json_verbatim(text, result->notes[index].stage, result->notes[index].json);
    json_close(text, '}');
}

/* Notes are news only when they differ from the last frame's. */
static void follow_notes(frame_follower *follower, const saccade_result *result) {
    followed_source *watched = &follower->sources[result->source_index];
    byte_buffer *text = &follower->text, *last = &watched->notes;
    write_notes(text, NULL, result);
    if (!text->failed &&
        (text->size != last->size || memcmp(text->data, last->data, text->size) != 0)) {
        bytes_clear(last);
        bytes_append(last, text->data, text->size);
        bytes_clear(text);
        json_open(text, NULL, '{');
        json_string(text, "source", result->source);
        json_count(text, "frame", result->frame);
        write_notes(text, "notes", result);
        json_close(text, '}');
        live_put_item(follower->state, watched->place, LIVE_NOTES, text);
    }
    bytes_clear(text);
}

static bool shows_arrival(const followed_source *watched, const saccade_result *result) {
    for (size_t index = 0; watched->snapshots_arrivals && index < result->visit_count; index++)
        if (result->visits[index].event == SACCADE_VISIT_ARRIVED)
            return true;
    return false;
}

static bool wants_thumbnails(const frame_follower *follower, const saccade_result *result) {
    return follower->thumbnails &&
           thumbnails_want(follower->thumbnails, follower->sources[result->source_index].place,
                           result);
}

bool follower_wants(sink *self, const saccade_frame *frame) {
    frame_follower *follower = self->state;
    const saccade_result *result = &frame->result;
    followed_source *watched = &follower->sources[result->source_index];
    const frame_record record = frame_as_record(frame, false, false);
    live_add_frame(follower->state, watched->place, &record);
    follower_take_visits(self, result->visits, result->visit_count);
    for (size_t index = 0; index < result->crossing_count; index++) {
        json_crossing(&follower->text, NULL, &result->crossings[index]);
        add_event(self, result->source_index);
    }
    if (result->note_count && frame_has_result(result))
        follow_notes(follower, result);
    /* It is asked for as well, so that a later frame stands in if the queue is full. */
    const bool has_arrival = shows_arrival(watched, result);
    if (has_arrival)
        live_await_item(follower->state, watched->place, LIVE_SNAPSHOT, UINT64_MAX);
    if (!frame_has_pixels(frame))
        return false;
    if (has_arrival || wants_thumbnails(follower, result))
        return true;
    /* One frame at a time for viewers, so that they do not hold up an unpaced source either. */
    const bool is_watched = live_wants_item(follower->state, watched->place, LIVE_SNAPSHOT) ||
                            live_wants_item(follower->state, watched->place, LIVE_VIEW);
    const int64_t now_ns = clock_now_ns(), claimed_ns = watched->claimed_ns;
    if (!is_watched || (claimed_ns && now_ns - claimed_ns < CLAIM_NS))
        return false;
    watched->claimed_ns = now_ns;
    return true;
}

/* Halves the picture, in place, until it is within the limit. */
static bool encode(frame_follower *follower, const saccade_result *result) {
    const size_t limit = live_picture_limit(follower->state);
    uint8_t *rgb = follower->rgb.data;
    for (int width = result->width, height = result->height;; width /= 2, height /= 2) {
        if (encode_jpeg(rgb, width, height, JPEG_QUALITY, &follower->jpeg, NULL) != SACCADE_OK)
            return false;
        if (!limit || follower->jpeg.size <= limit ||
            min_int(width, height) / 2 < LEAST_SHRUNK_SIDE)
            return true;
        rgb_resize(rgb, 3 * (size_t)width, width, height, rgb, width / 2, height / 2);
    }
}

static void write_box(byte_buffer *text, const float box[4], uint32_t id) {
    json_open(text, NULL, '{');
    json_open(text, "box", '[');
    for (int index = 0; index < 4; index++)
        json_number(text, NULL, box[index], 1);
    json_close(text, ']');
    json_count(text, "id", id);
    json_close(text, '}');
}

static void write_view(byte_buffer *text, const saccade_result *result, const byte_buffer *jpeg) {
    bytes_clear(text);
    json_open(text, NULL, '{');
    json_count(text, "width", (uint64_t)result->width);
    json_count(text, "height", (uint64_t)result->height);
    json_open(text, "faces", '[');
    for (size_t index = 0; index < result->face_count; index++) {
        const saccade_face *face = &result->faces[index];
        write_box(text, (const float[]){face->x, face->y, face->width, face->height}, face->id);
    }
    json_close(text, ']');
    json_open(text, "heads", '[');
    for (size_t index = 0; index < result->head_count; index++) {
        const saccade_head *head = &result->heads[index];
        write_box(text, (const float[]){head->x, head->y, head->width, head->height}, head->id);
    }
    json_close(text, ']');
    bytes_append_text(text, "}\n");
    bytes_append(text, jpeg->data, jpeg->size);
}

saccade_status follower_take(sink *self, const saccade_frame *frame, saccade_error *error) {
    frame_follower *follower = self->state;
    const saccade_result *result = &frame->result;
    followed_source *watched = &follower->sources[result->source_index];
    live_state *state = follower->state;
    (void)error;
    const bool makes_view = live_wants_item(state, watched->place, LIVE_VIEW);
    const bool makes_snapshot =
        live_wants_item(state, watched->place, LIVE_SNAPSHOT) || shows_arrival(watched, result);
    if ((makes_view || makes_snapshot || wants_thumbnails(follower, result)) &&
        frame_to_shown_rgb(frame, self->sources[result->source_index].settings, &follower->rgb,
                           &follower->scratch, NULL) == SACCADE_OK) {
        if (follower->thumbnails)
            thumbnails_cut(follower->thumbnails, watched->place, result, follower->rgb.data);
        if (makes_view && encode_jpeg(follower->rgb.data, result->width, result->height,
                                      JPEG_QUALITY, &follower->jpeg, NULL) == SACCADE_OK) {
            write_view(&follower->view, result, &follower->jpeg);
            live_put_item(state, watched->place, LIVE_VIEW, &follower->view);
        }
        if (makes_snapshot)
            annotate_draw(follower->rgb.data, result);
        if (makes_snapshot && encode(follower, result))
            live_put_item(state, watched->place, LIVE_SNAPSHOT, &follower->jpeg);
    }
    watched->claimed_ns = 0;
    return SACCADE_OK;
}
