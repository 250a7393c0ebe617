#include "stages/output/visit_json.h"

#include "platform/clock.h"
#include "platform/json.h"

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

static void append_best(byte_buffer *text, const saccade_visit *visit) {
    const saccade_face *face = &visit->best_face;
    json_open(text, "best", '{');
    append_sighting(text, &visit->best);
    append_pixels(text, "box", (const float[]){face->x, face->y, face->width, face->height}, 4);
    json_number(text, "score", face->score, SHARE_DECIMALS);
    json_number(text, "quality", face->quality, SHARE_DECIMALS);
    json_open(text, "landmarks", '[');
    for (int index = 0; index < SACCADE_LANDMARKS; index++)
        append_pixels(text, NULL, face->landmarks[index], 2);
    json_close(text, ']');
    json_close(text, '}');
}

void json_visit(byte_buffer *text, const char *key, const saccade_visit *visit) {
    const bool left = visit->event == SACCADE_VISIT_LEFT;
    json_open(text, key, '{');
    json_string(text, "event", left ? "left" : "arrived");
    json_string(text, "source", visit->source);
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

size_t saccade_visit_json(const saccade_visit *visit, char *text, size_t size) {
    byte_buffer line = {0};
    json_visit(&line, NULL, visit);
    const int length = snprintf(text, size, "%s", line.failed ? "" : (const char *)line.data);
    bytes_free(&line);
    return (size_t)length;
}
