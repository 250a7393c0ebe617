#include "stages/output/frame_log.h"

#include "platform/base/json.h"

#include <math.h>
#include <saccade/report.h>

enum {
    SCORE_DECIMALS = 4
};

static void append_measured(byte_buffer *text, const char *key, int64_t value_ns) {
    if (value_ns >= 0)
        json_microseconds(text, key, value_ns);
}

static void append_times(byte_buffer *text, const saccade_result *result) {
    json_microseconds(text, "capture_us", result->capture_ns);
    if (result->media_ns != SACCADE_NOT_MEASURED)
        json_microseconds(text, "media_us", result->media_ns);
    append_measured(text, "deadline_us", result->deadline_ns);
    if (frame_has_result(result)) {
        append_measured(text, "latency_us", result->latency_ns);
        append_measured(text, "dequeue_latency_us", result->dequeue_latency_ns);
    }
    json_open(text, "stages_us", '{');
    for (saccade_stage stage = 0; stage < SACCADE_STAGE_COUNT; stage++)
        append_measured(text, saccade_stage_name(stage), result->stage_ns[stage]);
    for (size_t index = 0; index < result->note_count; index++)
        append_measured(text, result->notes[index].stage, result->notes[index].time_ns);
    json_close(text, '}');
}

static void append_work(byte_buffer *text, const saccade_result *result) {
    append_measured(text, "preempted_us", result->preempted_ns);
    if (result->decode)
        json_string(text, "decode", result->decode);
    json_number(text, "scale", result->scale, SHARE_DECIMALS);
    json_number(text, "level", result->level, 0);
    json_number(text, "active_tiles", result->active_tiles, SHARE_DECIMALS);
    json_number(text, "recomputed_tiles", result->recomputed_tiles, SHARE_DECIMALS);
}

static void append_pixels(byte_buffer *text, const char *key, const float *values, int count) {
    json_open(text, key, '[');
    for (int index = 0; index < count; index++)
        json_number(text, NULL, values[index], FACE_PX_DECIMALS);
    json_close(text, ']');
}

static void append_face(byte_buffer *text, const saccade_face *face) {
    json_open(text, NULL, '{');
    append_pixels(text, "box", (const float[]){face->x, face->y, face->width, face->height}, 4);
    json_number(text, "score", face->score, SCORE_DECIMALS);
    json_open(text, "landmarks", '[');
    for (int index = 0; index < SACCADE_LANDMARKS; index++)
        append_pixels(text, NULL, face->landmarks[index], 2);
    json_close(text, ']');
    json_number(text, "sharpness", face->sharpness, FACE_PX_DECIMALS);
    const bool has_pose = face->yaw != 0 || face->roll != 0 || face->quality != 0;
    if (has_pose) {
        json_number(text, "yaw", face->yaw, 1);
        json_number(text, "roll", face->roll, 1);
        json_number(text, "quality", face->quality, SCORE_DECIMALS);
    }
    if (face->id)
        json_count(text, "id", face->id);
    json_close(text, '}');
}

static void append_heads(byte_buffer *text, const saccade_head *heads, size_t count) {
    json_open(text, "heads", '[');
    for (const saccade_head *head = heads; head < heads + count; head++) {
        json_open(text, NULL, '{');
        append_pixels(text, "box", (const float[]){head->x, head->y, head->width, head->height}, 4);
        json_number(text, "score", head->score, SCORE_DECIMALS);
        if (head->id)
            json_count(text, "id", head->id);
        json_close(text, '}');
    }
    json_close(text, ']');
}

static void append_notes(byte_buffer *text, const saccade_note *notes, size_t count) {
    json_open(text, "notes", '{');
    for (const saccade_note *note = notes; note < notes + count; note++)
        if (note->json)
            json_verbatim(text, note->stage, note->json);
    json_close(text, '}');
}

static void append_reading(byte_buffer *text, const char *key, double value) {
    if (isfinite(value))
        json_number(text, key, value, SENSOR_DECIMALS);
}

static void append_telemetry(byte_buffer *text, const board_telemetry *telemetry) {
    json_open(text, "telemetry", '{');
    for (int sensor = 0; sensor < SENSOR_COUNT; sensor++)
        append_reading(text, SENSOR_KEYS[sensor], sensor_reading(telemetry, sensor));
    append_reading(text, "other_gpu_processes", telemetry->other_gpu_processes);
    if (telemetry->power_mode[0])
        json_string(text, "power_mode", telemetry->power_mode);
    json_close(text, '}');
}

static void append_events(byte_buffer *text, const run_event *events, size_t count) {
    json_open(text, "events", '[');
    for (const run_event *event = events; event < events + count; event++) {
        json_open(text, NULL, '{');
        json_string(text, "kind", event->kind);
        if (event->count)
            json_count(text, "count", event->count);
        if (event->message)
            json_string(text, "message", event->message);
        json_close(text, '}');
    }
    json_close(text, ']');
}

const char *frame_blamed_stage(const saccade_result *result) {
    if (result->status == SACCADE_ON_TIME || result->cause != SACCADE_CAUSE_USER_STAGE)
        return NULL;
    const saccade_note *blamed = NULL;
    for (size_t index = 0; index < result->note_count; index++) {
        const bool competes = blamed && result->status != SACCADE_FAILED;
        if (result->notes[index].time_ns > (competes ? blamed->time_ns : SACCADE_NOT_MEASURED))
            blamed = &result->notes[index];
    }
    return result->waited_for ? result->waited_for : blamed ? blamed->stage : NULL;
}

void frame_log_append_outcome(byte_buffer *text, const saccade_result *result) {
    if (result->file)
        json_string(text, "file", result->file);
    json_string(text, "status", saccade_outcome_name(result->status));
    if (result->status != SACCADE_ON_TIME)
        json_string(text, "cause", saccade_cause_name(result->cause));
    if (frame_waited_for(result))
        json_string(text, "waited_for", result->waited_for);
    if (frame_blamed_stage(result))
        json_string(text, "stage", frame_blamed_stage(result));
    if (result->detail)
        json_string(text, "detail", result->detail);
}

void frame_log_append(byte_buffer *text, const frame_record *record) {
    const saccade_result *result = record->result;
    bytes_append_text(text, "{");
    json_count(text, "frame", result->frame);
    if (record->names_source)
        json_string(text, "source", result->source);
    if (record->run)
        json_count(text, "version", record->names_source ? SHARED_LOG_VERSION : LONE_LOG_VERSION);
    if (record->run && record->names_source)
        json_count(text, "source_index", result->source_index);
    if (record->run && record->names_source && record->source_count)
        json_count(text, "source_count", record->source_count);
    frame_log_append_outcome(text, result);
    if (result->width > 0 && result->height > 0) {
        json_count(text, "width", (uint64_t)result->width);
        json_count(text, "height", (uint64_t)result->height);
    }
    append_times(text, result);
    if (frame_has_result(result))
        append_work(text, result);
    json_open(text, "faces", '[');
    for (size_t index = 0; index < result->face_count; index++)
        append_face(text, &result->faces[index]);
    json_close(text, ']');
    if (result->heads)
        append_heads(text, result->heads, result->head_count);
    if (record->masks)
        json_verbatim(text, "masks", record->masks);
    if (record->earlier_masks)
        json_verbatim(text, "earlier_masks", record->earlier_masks);
    if (result->note_count)
        append_notes(text, result->notes, result->note_count);
    if (record->run)
        json_verbatim(text, "run", record->run);
    if (record->telemetry)
        append_telemetry(text, record->telemetry);
    if (record->event_count)
        append_events(text, record->events, record->event_count);
    bytes_append_text(text, "}\n");
}
