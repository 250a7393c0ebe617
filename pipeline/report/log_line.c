#include "pipeline/report/log_line.h"

#include "pipeline/report/json_span.h"
#include "pipeline/report/user_text.h"
#include "platform/inline.h"

#include <limits.h>
#include <math.h>
#include <saccade/report.h>
#include <string.h>

enum {
    MAX_PARSED_BYTES = 1 << 20 /* cJSON's tree can take 40 times the size of its text */
};

static const uint64_t NO_FRAME = UINT64_MAX;

/* So that two values can be added. */
static const double LARGEST_WHOLE = 4e18;

static bool is(const char *word, const char *other) {
    return word[0] == other[0] && strcmp(word, other) == 0;
}

/* Null means the same as leaving a member out. */
static const cJSON *skip_nulls(const cJSON *member) {
    while (cJSON_IsNull(member))
        member = member->next;
    return member;
}

/* These mark the line as wrong, and give a harmless value, if the type or the range is. */

static const cJSON *first_member(log_line *line, const cJSON *object) {
    line->wrong |= !cJSON_IsObject(object);
    return line->wrong ? NULL : skip_nulls(object->child);
}

static const cJSON *first_element(log_line *line, const cJSON *array) {
    line->wrong |= !cJSON_IsArray(array);
    return line->wrong ? NULL : array->child;
}

static const char *take_string(log_line *line, const cJSON *value) {
    line->wrong |= !cJSON_IsString(value);
    return line->wrong ? "" : value->valuestring;
}

static int64_t take_scaled(log_line *line, const cJSON *value, double scale) {
    line->wrong |= !cJSON_IsNumber(value) || !(fabs(value->valuedouble * scale) <= LARGEST_WHOLE);
    return line->wrong ? 0 : llround(value->valuedouble * scale);
}

static int64_t take_microseconds(log_line *line, const cJSON *value) {
    return take_scaled(line, value, 1e3);
}

static double take_real(log_line *line, const cJSON *value) {
    return (double)take_scaled(line, value, 1e6) / 1e6;
}

static int64_t take_count(log_line *line, const cJSON *value, int64_t limit) {
    const int64_t count = take_scaled(line, value, 1);
    line->wrong |= count < 0 || count > limit;
    return line->wrong ? 0 : count;
}

static saccade_outcome outcome_named(const char *name) {
    saccade_outcome outcome = 0;
    while (outcome < SACCADE_OUTCOME_COUNT && !is(name, saccade_outcome_name(outcome)))
        outcome++;
    return outcome;
}

static saccade_cause cause_named(const char *name) {
    for (saccade_cause cause = 0; cause < SACCADE_CAUSE_COUNT; cause++)
        if (is(name, saccade_cause_name(cause)))
            return cause;
    return SACCADE_CAUSE_NONE;
}

/* A stage that is not built in is a user's. */
static void take_stages(log_line *line, const cJSON *stages) {
    saccade_result *result = &line->result;
    for (const cJSON *value = first_member(line, stages); value; value = skip_nulls(value->next)) {
        saccade_stage stage = 0;
        while (stage < SACCADE_STAGE_COUNT && !is(value->string, saccade_stage_name(stage)))
            stage++;
        if (stage < SACCADE_STAGE_COUNT)
            result->stage_ns[stage] = take_microseconds(line, value);
        else if (cJSON_IsNumber(value) && result->note_count < COUNT_OF(line->notes))
            line->notes[result->note_count++] =
                (saccade_note){.stage = value->string, .time_ns = take_microseconds(line, value)};
    }
}

static void take_telemetry(log_line *line, const cJSON *reading) {
    frame_telemetry *telemetry = &line->telemetry;
    *telemetry = (frame_telemetry){NAN, NAN, NAN, NAN, ""};
    line->record.telemetry = telemetry;
    for (const cJSON *value = first_member(line, reading); value; value = skip_nulls(value->next)) {
        const char *key = value->string;
        if (is(key, "cpu_mhz"))
            telemetry->cpu_mhz = take_real(line, value);
        else if (is(key, "gpu_mhz"))
            telemetry->gpu_mhz = take_real(line, value);
        else if (is(key, "memory_mhz"))
            telemetry->memory_mhz = take_real(line, value);
        else if (is(key, "temperature_c"))
            telemetry->temperature_c = take_real(line, value);
        else if (is(key, "power_mode"))
            keep_text(telemetry->power_mode, sizeof telemetry->power_mode,
                      take_string(line, value));
    }
}

static run_event take_event(log_line *line, const cJSON *object) {
    run_event event = {.kind = "unknown"};
    for (const cJSON *value = first_member(line, object); value; value = skip_nulls(value->next)) {
        if (is(value->string, "kind"))
            event.kind = take_string(line, value);
        else if (is(value->string, "count"))
            event.count = (uint64_t)take_count(line, value, INT64_MAX);
        else if (is(value->string, "message"))
            event.message = take_string(line, value);
    }
    return event;
}

static void take_events(log_line *line, const cJSON *events) {
    for (const cJSON *object = first_element(line, events); object; object = object->next) {
        const run_event event = take_event(line, object);
        bytes_append(&line->events, &event, sizeof event);
    }
    line->record.events = (const run_event *)(const void *)line->events.data;
    line->record.event_count = line->events.size / sizeof(run_event);
}

static void take_face(log_line *line, const cJSON *object) {
    float box[4] = {NAN, NAN, NAN, NAN};
    const cJSON *array = cJSON_GetObjectItemCaseSensitive(object, "box");
    const cJSON *value = cJSON_IsArray(array) ? array->child : NULL;
    for (int index = 0; index < 4 && value && cJSON_IsNumber(value); index++, value = value->next)
        box[index] = fabs(value->valuedouble) <= LARGEST_WHOLE ? (float)value->valuedouble : NAN;
    const saccade_face face = {.x = box[0], .y = box[1], .width = box[2], .height = box[3]};
    if (line->result.face_count++ < SACCADE_MAX_FACES)
        bytes_append(&line->faces, &face, sizeof face);
}

static void take_faces(log_line *line, const cJSON *faces) {
    for (const cJSON *object = first_element(line, faces); object; object = object->next)
        take_face(line, object);
}

static void take_run(log_line *line, const cJSON *run) {
    line->wrong |= !cJSON_IsObject(run);
    cJSON_free(line->run);
    line->record.run = line->run = cJSON_PrintUnformatted(run);
    line->events.failed |= !line->run;
}

static void take_field(log_line *line, const cJSON *value) {
    saccade_result *result = &line->result;
    const char *key = value->string;
    if (is(key, "frame"))
        result->frame = (uint64_t)take_count(line, value, INT64_MAX);
    else if (is(key, "source"))
        result->source = cJSON_IsString(value) ? value->valuestring : NULL;
    else if (is(key, "source_index"))
        result->source_index = (size_t)take_count(line, value, INT_MAX);
    else if (is(key, "waited_for") || is(key, "stage"))
        result->waited_for = take_string(line, value);
    else if (is(key, "file"))
        result->file = take_string(line, value);
    else if (is(key, "status"))
        result->status = outcome_named(take_string(line, value));
    else if (is(key, "cause"))
        result->cause = cause_named(take_string(line, value));
    else if (is(key, "detail"))
        result->detail = take_string(line, value);
    else if (is(key, "width"))
        result->width = (int)take_count(line, value, INT_MAX);
    else if (is(key, "height"))
        result->height = (int)take_count(line, value, INT_MAX);
    else if (is(key, "capture_us"))
        result->capture_ns = take_microseconds(line, value);
    else if (is(key, "deadline_us"))
        result->deadline_ns = take_microseconds(line, value);
    else if (is(key, "latency_us"))
        result->latency_ns = take_microseconds(line, value);
    else if (is(key, "dequeue_latency_us"))
        result->dequeue_latency_ns = take_microseconds(line, value);
    else if (is(key, "stages_us"))
        take_stages(line, value);
    else if (is(key, "preempted_us"))
        result->preempted_ns = take_microseconds(line, value);
    else if (is(key, "scale"))
        result->scale = (float)take_real(line, value);
    else if (is(key, "level"))
        result->level = (int)take_count(line, value, INT_MAX);
    else if (is(key, "active_tiles"))
        result->active_tiles = (float)take_real(line, value);
    else if (is(key, "recomputed_tiles"))
        result->recomputed_tiles = (float)take_real(line, value);
    else if (is(key, "faces"))
        take_faces(line, value);
    else if (is(key, "run"))
        take_run(line, value);
    else if (is(key, "telemetry"))
        take_telemetry(line, value);
    else if (is(key, "events"))
        take_events(line, value);
}

static void reset(log_line *line) {
    line->record = (frame_record){.result = &line->result};
    line->result = (saccade_result){.frame = NO_FRAME,
                                    .status = SACCADE_OUTCOME_COUNT,
                                    .deadline_ns = SACCADE_NOT_MEASURED,
                                    .latency_ns = SACCADE_NOT_MEASURED,
                                    .dequeue_latency_ns = SACCADE_NOT_MEASURED,
                                    .preempted_ns = SACCADE_NOT_MEASURED,
                                    .notes = line->notes,
                                    .scale = NAN,
                                    .active_tiles = NAN,
                                    .recomputed_tiles = NAN,
                                    .source_index = SIZE_MAX};
    for (int stage = 0; stage < SACCADE_STAGE_SLOTS; stage++)
        line->result.stage_ns[stage] = SACCADE_NOT_MEASURED;
    bytes_clear(&line->events);
    bytes_clear(&line->faces);
    bytes_clear(&line->piece);
    cJSON_Delete(line->tree);
    line->tree = NULL;
    line->version = 0;
}

/* Parses the bytes gathered in `piece`, and empties it. */
static cJSON *parse_piece(log_line *line) {
    cJSON *tree =
        line->piece.failed ? NULL : cJSON_ParseWithOpts((const char *)line->piece.data, NULL, true);
    line->piece.size = 0;
    line->wrong |= !tree;
    return tree;
}

/* Only faces make a line long, and they are parsed one at a time. False if the rest, or one face,
 * is still too long. */
static bool parse_long_line(log_line *line, json_span whole) {
    const json_span faces = json_span_member(whole, "faces");
    const size_t size_before = (size_t)(faces.start - whole.start);
    const size_t size_after = (size_t)(whole.end - faces.end);
    if (size_before + size_after > MAX_PARSED_BYTES || *faces.start != '[')
        return false;
    line->wrong |= faces.end[-1] != ']';
    json_span rest = {.start = faces.start + 1, .end = faces.end - 1};
    while (!line->wrong && rest.start < rest.end && line->result.face_count <= SACCADE_MAX_FACES) {
        const json_span face = json_span_next(&rest);
        if (face.end - face.start > MAX_PARSED_BYTES)
            return false;
        bytes_append(&line->piece, face.start, (size_t)(face.end - face.start));
        cJSON *object = parse_piece(line);
        take_face(line, object);
        cJSON_Delete(object);
    }
    bytes_append(&line->piece, whole.start, size_before);
    bytes_append_text(&line->piece, "[]");
    bytes_append(&line->piece, faces.end, size_after);
    return true;
}

const char *log_line_parse(log_line *line, const char *text, size_t size) {
    reset(line);
    line->wrong = memchr(text, 0, size) != NULL;
    if (size <= MAX_PARSED_BYTES)
        bytes_append(&line->piece, text, size);
    else if (!parse_long_line(line, (json_span){.start = text, .end = text + size}))
        return "has more than 1 MiB beside its faces, or in one of them";
    line->tree = parse_piece(line);
    const cJSON *version = cJSON_GetObjectItemCaseSensitive(line->tree, "version");
    if (cJSON_IsNumber(version))
        line->version = take_count(line, version, INT64_MAX);
    for (const cJSON *value = first_member(line, line->tree); value;
         value = skip_nulls(value->next))
        take_field(line, value);
    line->result.faces = (const saccade_face *)(const void *)line->faces.data;
    if (line->events.failed || line->faces.failed || line->piece.failed)
        return "does not fit in memory";
    if (line->wrong)
        return "is not a JSON object with the fields of a frame";
    if (line->result.face_count > SACCADE_MAX_FACES)
        return "has more than 100,000 faces";
    if (line->result.frame == NO_FRAME)
        return "has no \"frame\"";
    if (line->result.status == SACCADE_OUTCOME_COUNT)
        return "has no \"status\" of on_time, late, dropped or failed";
    return NULL;
}

void log_line_free(log_line *line) {
    cJSON_Delete(line->tree);
    cJSON_free(line->run);
    bytes_free(&line->events);
    bytes_free(&line->faces);
    bytes_free(&line->piece);
}
