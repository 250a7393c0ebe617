/* Trace Event JSON. docs/formats.md describes the tracks. */
#include "pipeline/report/trace.h"

#include "platform/json.h"

#include <math.h>
#include <saccade/report.h>

enum {
    TRACE_VERSION = 1,
    PROCESS_ID = 1
};

typedef enum {
    TRACK_CAPTURE = 1,
    TRACK_DETECTOR,
    TRACK_MISSES,
    TRACK_EVENTS
} track;

static void open_event(byte_buffer *text, const char *phase, const char *name, track where,
                       int64_t time_ns) {
    /* Always a comma first: the caller may have flushed what came before. */
    bytes_append_text(text, ",\n{");
    json_string(text, "ph", phase);
    json_string(text, "name", name);
    json_count(text, "pid", PROCESS_ID);
    json_count(text, "tid", where);
    json_microseconds(text, "ts", time_ns);
}

static void open_arguments(byte_buffer *text, const saccade_result *result) {
    json_open(text, "args", '{');
    json_count(text, "frame", result->frame);
}

static void close_arguments_and_event(byte_buffer *text) {
    bytes_append_text(text, "}}");
}

static void name_track(byte_buffer *text, track where, const char *name) {
    open_event(text, "M", "thread_name", where, 0);
    json_open(text, "args", '{');
    json_string(text, "name", name);
    close_arguments_and_event(text);
}

void trace_begin(byte_buffer *text) {
    bytes_printf(text,
                 "{\"displayTimeUnit\":\"ms\",\"otherData\":{\"version\":%d},\"traceEvents\":[\n"
                 "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,"
                 "\"args\":{\"name\":\"saccade\"}}",
                 TRACE_VERSION, PROCESS_ID);
    name_track(text, TRACK_CAPTURE, "capture");
    name_track(text, TRACK_DETECTOR, "detector");
    name_track(text, TRACK_MISSES, "misses");
    name_track(text, TRACK_EVENTS, "events");
}

void trace_end(byte_buffer *text) {
    bytes_append_text(text, "\n]}\n");
}

/* A log may hold any times, and their sum must not overflow. */
static int64_t later(int64_t time_ns, int64_t duration_ns) {
    int64_t sum_ns;
    return __builtin_add_overflow(time_ns, duration_ns, &sum_ns) ? INT64_MAX : sum_ns;
}

static void append_outcome(byte_buffer *text, const saccade_result *result) {
    json_string(text, "status", saccade_outcome_name(result->status));
    if (result->status != SACCADE_ON_TIME)
        json_string(text, "cause", saccade_cause_name(result->cause));
    if (result->file)
        json_string(text, "file", result->file);
    if (result->detail)
        json_string(text, "detail", result->detail);
}

/* Frames and their waits overlap one another, which only asynchronous slices may do. */
static void open_async(byte_buffer *text, const char *phase, const char *name, uint64_t frame,
                       int64_t time_ns) {
    open_event(text, phase, name, TRACK_CAPTURE, time_ns);
    json_string(text, "cat", name);
    json_count(text, "id", frame);
}

static void append_async_edge(byte_buffer *text, const char *phase, const char *name,
                              uint64_t frame, int64_t time_ns) {
    open_async(text, phase, name, frame, time_ns);
    json_close(text, '}');
}

static void append_frame(byte_buffer *text, const saccade_result *result) {
    open_async(text, "b", "frame", result->frame, result->capture_ns);
    open_arguments(text, result);
    append_outcome(text, result);
    json_count(text, "faces", result->face_count);
    json_number(text, "level", result->level, 0);
    if (result->preempted_ns > 0)
        json_microseconds(text, "preempted_us", result->preempted_ns);
    close_arguments_and_event(text);
    append_async_edge(text, "e", "frame", result->frame,
                      later(result->capture_ns, result->latency_ns));
}

static void append_stages(byte_buffer *text, const saccade_result *result) {
    int64_t start_ns = result->capture_ns;
    for (saccade_stage stage = 0; stage < SACCADE_STAGE_COUNT; stage++) {
        const int64_t duration_ns = result->stage_ns[stage];
        if (duration_ns <= 0)
            continue;
        const char *name = saccade_stage_name(stage);
        if (stage == SACCADE_STAGE_SOURCE || stage == SACCADE_STAGE_QUEUE) {
            append_async_edge(text, "b", name, result->frame, start_ns);
            append_async_edge(text, "e", name, result->frame, later(start_ns, duration_ns));
        } else {
            const track where = stage == SACCADE_STAGE_CAPTURE ? TRACK_CAPTURE : TRACK_DETECTOR;
            open_event(text, "X", name, where, start_ns);
            json_microseconds(text, "dur", duration_ns);
            open_arguments(text, result);
            close_arguments_and_event(text);
        }
        start_ns = later(start_ns, duration_ns);
    }
}

static void append_counter(byte_buffer *text, const char *name, int64_t time_ns, double value,
                           int decimals) {
    if (isnan(json_rounded(value, decimals)))
        return;
    open_event(text, "C", name, TRACK_CAPTURE, time_ns);
    json_open(text, "args", '{');
    json_number(text, "value", value, decimals);
    close_arguments_and_event(text);
}

static void append_telemetry(byte_buffer *text, const frame_telemetry *telemetry, int64_t time_ns) {
    append_counter(text, "cpu_mhz", time_ns, telemetry->cpu_mhz, SENSOR_DECIMALS);
    append_counter(text, "gpu_mhz", time_ns, telemetry->gpu_mhz, SENSOR_DECIMALS);
    append_counter(text, "memory_mhz", time_ns, telemetry->memory_mhz, SENSOR_DECIMALS);
    append_counter(text, "temperature_c", time_ns, telemetry->temperature_c, SENSOR_DECIMALS);
}

static void open_instant(byte_buffer *text, const char *name, track where, int64_t time_ns,
                         const saccade_result *result) {
    open_event(text, "i", name, where, time_ns);
    json_string(text, "s", "t");
    open_arguments(text, result);
}

static void append_miss(byte_buffer *text, const saccade_result *result) {
    const bool overran = result->status == SACCADE_LATE && result->deadline_ns > 0;
    open_instant(text, saccade_outcome_name(result->status), TRACK_MISSES,
                 later(result->capture_ns, overran ? result->deadline_ns : 0), result);
    append_outcome(text, result);
    close_arguments_and_event(text);
}

void trace_append(byte_buffer *text, const frame_record *record) {
    const saccade_result *result = record->result;
    if (frame_has_result(result) && result->latency_ns >= 0) {
        append_frame(text, result);
        append_stages(text, result);
        append_counter(text, "latency_ms", result->capture_ns, (double)result->latency_ns / 1e6, 3);
    }
    if (result->status != SACCADE_ON_TIME)
        append_miss(text, result);
    if (record->telemetry)
        append_telemetry(text, record->telemetry, result->capture_ns);
    for (size_t index = 0; index < record->event_count; index++) {
        const run_event *event = &record->events[index];
        open_instant(text, event->kind, TRACK_EVENTS, result->capture_ns, result);
        json_count(text, "count", event->count);
        if (event->message)
            json_string(text, "message", event->message);
        close_arguments_and_event(text);
    }
}
