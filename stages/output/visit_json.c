#include "stages/output/visit_json.h"

#include "platform/base/json.h"
#include "platform/base/text_ring.h"
#include "platform/os/clock.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

enum {
    PIXEL_DECIMALS = 2,
    SECOND_DECIMALS = 3
};

static void append_sighting(byte_buffer *text, const saccade_sighting *seen) {
    json_date(text, "utc", seen->utc_ns);
    json_count(text, "frame", seen->frame);
    json_microseconds(text, "media_us", seen->media_ns);
}

static void append_pixels(byte_buffer *text, const char *key, const float *values, int count) {
    json_open(text, key, '[');
    for (int index = 0; index < count; index++)
        json_number(text, NULL, values[index], PIXEL_DECIMALS);
    json_close(text, ']');
}

/* A user's detector may give none. */
static bool has_landmarks(const saccade_face *face) {
    for (int index = 0; index < SACCADE_LANDMARKS; index++)
        if (face->landmarks[index][0] != 0 || face->landmarks[index][1] != 0)
            return true;
    return false;
}

static byte_buffer read_notes(const saccade_visit *visit) {
    byte_buffer notes = {0};
    if (visit->notes)
        text_ring_read(visit->notes, visit->notes_serial, &notes);
    return notes;
}

static void append_best(byte_buffer *text, const saccade_visit *visit) {
    const saccade_face *face = &visit->best_face;
    json_open(text, "best", '{');
    append_sighting(text, &visit->best);
    append_pixels(text, "box", (const float[]){face->x, face->y, face->width, face->height}, 4);
    json_number(text, "score", face->score, SHARE_DECIMALS);
    if (!visit->is_faceless)
        json_number(text, "quality", face->quality, SHARE_DECIMALS);
    if (has_landmarks(face)) {
        json_open(text, "landmarks", '[');
        for (int index = 0; index < SACCADE_LANDMARKS; index++)
            append_pixels(text, NULL, face->landmarks[index], 2);
        json_close(text, ']');
    }
    byte_buffer notes = read_notes(visit);
    if (notes.size) {
        json_count(text, "index", visit->best_index);
        json_verbatim(text, "notes", (const char *)notes.data);
    }
    bytes_free(&notes);
    json_close(text, '}');
}

static void open_event(byte_buffer *text, const char *key, const char *event, const char *source,
                       uint64_t run) {
    char digits[17];
    snprintf(digits, sizeof digits, "%016" PRIx64, run);
    json_open(text, key, '{');
    json_string(text, "event", event);
    json_string(text, "source", source);
    json_string(text, "run", digits);
}

void json_visit(byte_buffer *text, const char *key, const saccade_visit *visit) {
    const bool left = visit->event == SACCADE_VISIT_LEFT;
    open_event(text, key, left ? "left" : "arrived", visit->source, visit->run);
    json_count(text, "id", visit->id);
    if (visit->file)
        json_string(text, "file", visit->file);
    append_sighting(text, left ? &visit->last : &visit->first);
    if (left) {
        json_date(text, "arrived_utc", visit->first.utc_ns);
        json_number(text, "duration_s", (double)visit->duration_ns / NS_PER_S, SECOND_DECIMALS);
    }
    json_open(text, "zones", '[');
    for (size_t index = 0; index < visit->zone_count; index++)
        json_string(text, NULL, visit->zones[index]);
    json_close(text, ']');
    append_best(text, visit);
    if (visit->crop_folder) {
        char path[PATH_MAX + sizeof visit->crop_name];
        snprintf(path, sizeof path, "%s/%s", visit->crop_folder, visit->crop_name);
        json_string(text, "crop", path);
    }
    json_close(text, '}');
}

void json_crossing(byte_buffer *text, const char *key, const saccade_crossing *crossing) {
    open_event(text, key, "crossed", crossing->source, crossing->run);
    json_count(text, "id", crossing->id);
    json_string(text, "line", crossing->line);
    json_string(text, "direction", crossing->direction == SACCADE_DIRECTION_IN ? "in" : "out");
    append_sighting(text, &crossing->at);
    json_count(text, "in", crossing->in);
    json_count(text, "out", crossing->out);
    json_close(text, '}');
}

static size_t copy_and_free(byte_buffer line, char *text, size_t size) {
    const int length =
        snprintf(text, size, "%s", line.failed || !line.size ? "" : (const char *)line.data);
    bytes_free(&line);
    return (size_t)length;
}

size_t saccade_visit_json(const saccade_visit *visit, char *text, size_t size) {
    byte_buffer line = {0};
    json_visit(&line, NULL, visit);
    return copy_and_free(line, text, size);
}

size_t saccade_crossing_json(const saccade_crossing *crossing, char *text, size_t size) {
    byte_buffer line = {0};
    json_crossing(&line, NULL, crossing);
    return copy_and_free(line, text, size);
}

size_t saccade_visit_notes(const saccade_visit *visit, char *text, size_t size) {
    return copy_and_free(read_notes(visit), text, size);
}
