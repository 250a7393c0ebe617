#include "pipeline/report/log_line.h"

#include "pipeline/report/notable.h"

#include <limits.h>
#include <math.h>
#include <saccade/report.h>
#include <string.h>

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

static void take_stages(log_line *line, const cJSON *stages) {
    for (const cJSON *value = first_member(line, stages); value; value = skip_nulls(value->next))
        for (saccade_stage stage = 0; stage < SACCADE_STAGE_COUNT; stage++)
            if (is(value->string, saccade_stage_name(stage)))
                line->result.stage_ns[stage] = take_microseconds(line, value);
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
            notable_copy_text(telemetry->power_mode, sizeof telemetry->power_mode,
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
        result->face_count = first_element(line, value) ? (size_t)cJSON_GetArraySize(value) : 0;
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
                                    .scale = NAN,
                                    .active_tiles = NAN,
                                    .recomputed_tiles = NAN};
    for (int stage = 0; stage < SACCADE_STAGE_SLOTS; stage++)
        line->result.stage_ns[stage] = SACCADE_NOT_MEASURED;
    bytes_clear(&line->events);
}

int64_t log_line_version(const char *text) {
    log_line line = {.tree = cJSON_Parse(text)};
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(line.tree, "version");
    const int64_t version = value ? take_count(&line, value, INT64_MAX) : 0;
    log_line_free(&line);
    return version;
}

const char *log_line_parse(log_line *line, const char *text, size_t size) {
    reset(line);
    cJSON_Delete(line->tree);
    line->tree = cJSON_ParseWithOpts(text, NULL, true);
    line->wrong = strlen(text) != size;
    for (const cJSON *value = first_member(line, line->tree); value;
         value = skip_nulls(value->next))
        take_field(line, value);
    if (line->wrong)
        return "is not a JSON object with the fields of a frame";
    if (line->events.failed)
        return "does not fit in memory";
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
}
