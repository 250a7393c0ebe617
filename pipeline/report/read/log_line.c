#include "pipeline/report/read/log_line.h"

#include "pipeline/report/text.h"
#include "platform/base/inline.h"

#include <limits.h>
#include <math.h>
#include <saccade/report.h>
#include <string.h>

enum {
    MAX_VALUES = 50 * SACCADE_MAX_FACES /* cJSON takes 80 bytes for each */
};

/* So that two values can be added. */
static const double LARGEST_WHOLE = 4e18;

/* NULL for a member that is absent or null, and for one of another type, which is wrong. */
static const cJSON *member(log_line *line, const cJSON *object, const char *key, int type) {
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, key);
    line->wrong |= value && !(value->type & (type | cJSON_NULL));
    return value && value->type & type ? value : NULL;
}

static const cJSON *first_in(log_line *line, const char *key, int type) {
    const cJSON *list = member(line, line->tree, key, type);
    return list ? list->child : NULL;
}

static const char *string_at(log_line *line, const cJSON *object, const char *key,
                             const char *absent) {
    const cJSON *value = member(line, object, key, cJSON_String);
    return value ? value->valuestring : absent;
}

static int64_t scaled(log_line *line, const cJSON *value, double scale, int64_t absent) {
    const bool fits = value && fabs(value->valuedouble * scale) <= LARGEST_WHOLE;
    line->wrong |= value && !fits;
    return fits ? llround(value->valuedouble * scale) : absent;
}

static int64_t time_at(log_line *line, const char *key, int64_t absent) {
    return scaled(line, member(line, line->tree, key, cJSON_Number), 1e3, absent);
}

static double real_at(log_line *line, const cJSON *object, const char *key) {
    const cJSON *value = member(line, object, key, cJSON_Number);
    return value ? (double)scaled(line, value, 1e6, 0) / 1e6 : NAN;
}

static uint64_t count_at(log_line *line, const cJSON *object, const char *key, int64_t limit,
                         uint64_t absent) {
    const cJSON *value = member(line, object, key, cJSON_Number);
    const int64_t count = scaled(line, value, 1, 0);
    line->wrong |= count < 0 || count > limit;
    return value && count >= 0 && count <= limit ? (uint64_t)count : absent;
}

static void take_outcome(log_line *line) {
    saccade_result *result = &line->result;
    const char *status = string_at(line, line->tree, "status", "");
    const char *cause = string_at(line, line->tree, "cause", "");
    while (result->status < SACCADE_OUTCOME_COUNT &&
           strcmp(status, saccade_outcome_name(result->status)) != 0)
        result->status++;
    result->cause = SACCADE_CAUSE_COUNT - 1;
    while (result->cause && strcmp(cause, saccade_cause_name(result->cause)) != 0)
        result->cause--;
    result->waited_for = string_at(
        line, line->tree, result->cause == SACCADE_CAUSE_USER_STAGE ? "stage" : "waited_for", NULL);
}

/* A stage that is not built in is a user's. */
static void take_stages(log_line *line) {
    saccade_result *result = &line->result;
    for (int stage = 0; stage < SACCADE_STAGE_SLOTS; stage++)
        result->stage_ns[stage] = SACCADE_NOT_MEASURED;
    for (const cJSON *value = first_in(line, "stages_us", cJSON_Object); value;
         value = value->next) {
        const int64_t time_ns =
            scaled(line, cJSON_IsNumber(value) ? value : NULL, 1e3, SACCADE_NOT_MEASURED);
        saccade_stage stage = 0;
        while (stage < SACCADE_STAGE_COUNT && strcmp(value->string, saccade_stage_name(stage)) != 0)
            stage++;
        if (stage < SACCADE_STAGE_COUNT)
            result->stage_ns[stage] = time_ns;
        else if (result->note_count < COUNT_OF(line->notes))
            line->notes[result->note_count++] =
                (saccade_note){.stage = value->string, .time_ns = time_ns};
    }
}

static void take_telemetry(log_line *line, const cJSON *reading) {
    line->record.telemetry = &line->telemetry;
    line->telemetry =
        (board_telemetry){.cpu_mhz = real_at(line, reading, "cpu_mhz"),
                          .gpu_mhz = real_at(line, reading, "gpu_mhz"),
                          .memory_mhz = real_at(line, reading, "memory_mhz"),
                          .temperature_c = real_at(line, reading, "temperature_c"),
                          .other_gpu_processes = real_at(line, reading, "other_gpu_processes")};
    keep_text(line->telemetry.power_mode, sizeof line->telemetry.power_mode,
              string_at(line, reading, "power_mode", ""));
}

static void take_events(log_line *line) {
    for (const cJSON *object = first_in(line, "events", cJSON_Array); object;
         object = object->next) {
        const run_event event = {.kind = string_at(line, object, "kind", "unknown"),
                                 .count = count_at(line, object, "count", INT64_MAX, 0),
                                 .message = string_at(line, object, "message", NULL)};
        line->wrong |= !cJSON_IsObject(object);
        bytes_append(&line->events, &event, sizeof event);
    }
    line->record.events = (const run_event *)(const void *)line->events.data;
    line->record.event_count = line->events.size / sizeof(run_event);
}

static void take_faces(log_line *line) {
    for (const cJSON *object = first_in(line, "faces", cJSON_Array); object;
         object = object->next) {
        float box[4] = {NAN, NAN, NAN, NAN};
        const cJSON *array = cJSON_GetObjectItemCaseSensitive(object, "box");
        const cJSON *value = cJSON_IsArray(array) ? array->child : NULL;
        for (int index = 0; index < 4 && value && cJSON_IsNumber(value);
             index++, value = value->next)
            box[index] =
                fabs(value->valuedouble) <= LARGEST_WHOLE ? (float)value->valuedouble : NAN;
        const saccade_face face = {.x = box[0], .y = box[1], .width = box[2], .height = box[3]};
        if (line->result.face_count++ < SACCADE_MAX_FACES)
            bytes_append(&line->faces, &face, sizeof face);
    }
    line->result.faces = (const saccade_face *)(const void *)line->faces.data;
}

static void take_record(log_line *line, const cJSON *tree) {
    const cJSON *source = cJSON_GetObjectItemCaseSensitive(tree, "source");
    const cJSON *run = member(line, tree, "run", cJSON_Object);
    const cJSON *telemetry = member(line, tree, "telemetry", cJSON_Object);
    line->version = (int64_t)count_at(line, tree, "version", INT64_MAX, 0);
    line->result = (saccade_result){
        .frame = count_at(line, tree, "frame", INT64_MAX, UINT64_MAX),
        .source = cJSON_IsString(source) ? source->valuestring : NULL,
        .source_index = count_at(line, tree, "source_index", INT_MAX, SIZE_MAX),
        .file = string_at(line, tree, "file", NULL),
        .detail = string_at(line, tree, "detail", NULL),
        .width = (int)count_at(line, tree, "width", INT_MAX, 0),
        .height = (int)count_at(line, tree, "height", INT_MAX, 0),
        .level = (int)count_at(line, tree, "level", INT_MAX, 0),
        .capture_ns = time_at(line, "capture_us", 0),
        .deadline_ns = time_at(line, "deadline_us", SACCADE_NOT_MEASURED),
        .latency_ns = time_at(line, "latency_us", SACCADE_NOT_MEASURED),
        .dequeue_latency_ns = time_at(line, "dequeue_latency_us", SACCADE_NOT_MEASURED),
        .preempted_ns = time_at(line, "preempted_us", SACCADE_NOT_MEASURED),
        .scale = (float)real_at(line, tree, "scale"),
        .active_tiles = (float)real_at(line, tree, "active_tiles"),
        .recomputed_tiles = (float)real_at(line, tree, "recomputed_tiles"),
        .notes = line->notes};
    line->run = run ? cJSON_PrintUnformatted(run) : NULL;
    line->record = (frame_record){.result = &line->result,
                                  .run = line->run,
                                  .source_count =
                                      count_at(line, tree, "source_count", SACCADE_MAX_SOURCES, 0)};
    line->events.failed |= run && !line->run;
    take_outcome(line);
    take_stages(line);
    take_faces(line);
    take_events(line);
    if (telemetry)
        take_telemetry(line, telemetry);
}

const char *log_line_parse(log_line *line, const char *text) {
    log_line_free(line);
    size_t values = 0;
    for (const char *at = strlen(text) > MAX_VALUES ? text : ""; *at; at++)
        values += *at == ',' || *at == '[' || *at == '{';
    if (values > MAX_VALUES)
        return "has more than 5,000,000 values";
    line->tree = cJSON_ParseWithOpts(text, NULL, true);
    line->wrong = !cJSON_IsObject(line->tree);
    if (!line->wrong)
        take_record(line, line->tree);
    if (line->events.failed || line->faces.failed)
        return "does not fit in memory";
    if (line->wrong)
        return "is not a JSON object with the fields of a frame";
    if (line->result.face_count > SACCADE_MAX_FACES)
        return "has more than 100,000 faces";
    if (line->result.frame == UINT64_MAX)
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
    *line = (log_line){0};
}
