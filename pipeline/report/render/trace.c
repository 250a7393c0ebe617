/* Trace Event JSON. docs/formats.md describes the tracks. */
#include "pipeline/report/trace.h"

#include "platform/base/json.h"

#include <inttypes.h>
#include <math.h>
#include <saccade/report.h>
#include <stdio.h>

enum {
    TRACE_VERSION = 1,
    LONE_PROCESS_ID = 1,
    IDS_FOR_A_SOURCE = 100 /* its process's, then its tracks': viewers expect no id twice */
};

typedef enum {
    TRACK_CAPTURE = 1,
    TRACK_DETECTOR,
    TRACK_MISSES,
    TRACK_EVENTS,
    TRACK_USER_STAGES
} track;

/* Where one frame's events go. A trace groups tracks by process, so each source poses as one. */
typedef struct {
    byte_buffer *text;
    uint64_t process_id;
    int64_t capture_ns; /* on the trace's clock */
} track_group;

static void open_event(const track_group *group, const char *phase, const char *name, track where,
                       int64_t time_ns) {
    /* Always a comma first: the caller may have flushed what came before. */
    bytes_append_text(group->text, ",\n{");
    json_string(group->text, "ph", phase);
    json_string(group->text, "name", name);
    json_count(group->text, "pid", group->process_id);
    json_count(group->text, "tid",
               where + (group->process_id == LONE_PROCESS_ID ? 0 : group->process_id));
    json_microseconds(group->text, "ts", time_ns);
}

static void open_arguments(const track_group *group, const saccade_result *result) {
    json_open(group->text, "args", '{');
    json_count(group->text, "frame", result->frame);
}

static void close_arguments_and_event(const track_group *group) {
    bytes_append_text(group->text, "}}");
}

static void append_name(const track_group *group, const char *of, track where, const char *name) {
    open_event(group, "M", of, where, 0);
    json_open(group->text, "args", '{');
    json_string(group->text, "name", name);
    close_arguments_and_event(group);
}

static void name_tracks(const track_group *group) {
    static const char *const NAMES[] = {"capture", "detector", "misses", "events", "your stages"};
    for (track where = TRACK_CAPTURE; where <= TRACK_USER_STAGES; where++)
        append_name(group, "thread_name", where, NAMES[where - TRACK_CAPTURE]);
}

void trace_begin(byte_buffer *text) {
    bytes_printf(text,
                 "{\"displayTimeUnit\":\"ms\",\"otherData\":{\"version\":%d},\"traceEvents\":[\n"
                 "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,"
                 "\"args\":{\"name\":\"saccade\"}}",
                 TRACE_VERSION, LONE_PROCESS_ID);
    name_tracks(&(track_group){.text = text, .process_id = LONE_PROCESS_ID});
}

void trace_end(byte_buffer *text) {
    bytes_append_text(text, "\n]}\n");
}

/* A log may hold any times, and their sum must not overflow. */
static int64_t later(int64_t time_ns, int64_t duration_ns) {
    int64_t sum_ns;
    return __builtin_add_overflow(time_ns, duration_ns, &sum_ns) ? INT64_MAX : sum_ns;
}

/* Frames and their waits overlap one another, which only asynchronous slices may do. */
static void open_async(const track_group *group, const char *phase, const char *name,
                       uint64_t frame, int64_t time_ns) {
    open_event(group, phase, name, TRACK_CAPTURE, time_ns);
    json_string(group->text, "cat", name);
    if (group->process_id == LONE_PROCESS_ID) {
        json_count(group->text, "id", frame);
        return;
    }
    /* A plain id is global, and every source has a frame of this number. */
    json_open(group->text, "id2", '{');
    char id[24];
    snprintf(id, sizeof id, "0x%" PRIx64, frame);
    json_string(group->text, "local", id);
    json_close(group->text, '}');
}

static void append_async_edge(const track_group *group, const char *phase, const char *name,
                              uint64_t frame, int64_t time_ns) {
    open_async(group, phase, name, frame, time_ns);
    json_close(group->text, '}');
}

static void append_frame(const track_group *group, const saccade_result *result) {
    open_async(group, "b", "frame", result->frame, group->capture_ns);
    open_arguments(group, result);
    frame_log_append_outcome(group->text, result);
    json_count(group->text, "faces", result->face_count);
    json_number(group->text, "level", result->level, 0);
    if (result->preempted_ns > 0)
        json_microseconds(group->text, "preempted_us", result->preempted_ns);
    close_arguments_and_event(group);
    append_async_edge(group, "e", "frame", result->frame,
                      later(group->capture_ns, result->latency_ns));
}

/* Returns the stage's end. */
static int64_t append_stage(const track_group *group, const saccade_result *result,
                            const char *name, saccade_stage stage, int64_t start_ns,
                            int64_t duration_ns) {
    if (duration_ns <= 0)
        return start_ns;
    if (stage == SACCADE_STAGE_SOURCE || stage == SACCADE_STAGE_QUEUE) {
        append_async_edge(group, "b", name, result->frame, start_ns);
        append_async_edge(group, "e", name, result->frame, later(start_ns, duration_ns));
    } else {
        const track where = stage == SACCADE_STAGE_CAPTURE ? TRACK_CAPTURE
                            : stage == SACCADE_STAGE_COUNT ? TRACK_USER_STAGES
                                                           : TRACK_DETECTOR;
        open_event(group, "X", name, where, start_ns);
        json_microseconds(group->text, "dur", duration_ns);
        open_arguments(group, result);
        close_arguments_and_event(group);
    }
    return later(start_ns, duration_ns);
}

static void append_stages(const track_group *group, const saccade_result *result) {
    int64_t at_ns = group->capture_ns;
    for (saccade_stage stage = 0; stage < SACCADE_STAGE_COUNT; stage++)
        at_ns = append_stage(group, result, saccade_stage_name(stage), stage, at_ns,
                             result->stage_ns[stage]);
    for (size_t index = 0; index < result->note_count; index++)
        at_ns = append_stage(group, result, result->notes[index].stage, SACCADE_STAGE_COUNT, at_ns,
                             result->notes[index].time_ns);
}

static void append_counter(const track_group *group, const char *name, int64_t time_ns,
                           double value, int decimals) {
    if (isnan(json_rounded(value, decimals)))
        return;
    open_event(group, "C", name, TRACK_CAPTURE, time_ns);
    json_open(group->text, "args", '{');
    json_number(group->text, "value", value, decimals);
    close_arguments_and_event(group);
}

static void open_instant(const track_group *group, const char *name, track where, int64_t time_ns,
                         const saccade_result *result) {
    open_event(group, "i", name, where, time_ns);
    json_string(group->text, "s", "t");
    open_arguments(group, result);
}

static void append_miss(const track_group *group, const saccade_result *result) {
    const bool overran = result->status == SACCADE_LATE && result->deadline_ns > 0;
    open_instant(group, saccade_outcome_name(result->status), TRACK_MISSES,
                 later(group->capture_ns, overran ? result->deadline_ns : 0), result);
    frame_log_append_outcome(group->text, result);
    close_arguments_and_event(group);
}

void trace_append(byte_buffer *text, const frame_record *record) {
    const saccade_result *result = record->result;
    const bool is_shared = record->names_source;
    const track_group *group = &(track_group){
        .text = text,
        .process_id = is_shared ? IDS_FOR_A_SOURCE * (result->source_index + 1) : LONE_PROCESS_ID,
        .capture_ns = is_shared ? result->monotonic_ns : result->capture_ns};
    if (is_shared && record->run) {
        append_name(group, "process_name", TRACK_CAPTURE, result->source);
        name_tracks(group);
    }
    if (frame_has_result(result) && result->latency_ns >= 0) {
        append_frame(group, result);
        append_stages(group, result);
        append_counter(group, "latency_ms", group->capture_ns, (double)result->latency_ns / 1e6, 3);
    }
    if (result->status != SACCADE_ON_TIME)
        append_miss(group, result);
    for (int sensor = 0; record->telemetry && sensor < SENSOR_COUNT; sensor++)
        append_counter(group, SENSOR_KEYS[sensor], group->capture_ns,
                       sensor_reading(record->telemetry, sensor), SENSOR_DECIMALS);
    for (size_t index = 0; index < record->event_count; index++) {
        const run_event *event = &record->events[index];
        open_instant(group, event->kind, TRACK_EVENTS, group->capture_ns, result);
        json_count(group->text, "count", event->count);
        if (event->message)
            json_string(group->text, "message", event->message);
        close_arguments_and_event(group);
    }
}
