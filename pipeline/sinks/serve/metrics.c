#include "pipeline/sinks/serve/metrics.h"

#include "platform/base/inline.h"
#include "platform/base/json.h"
#include "platform/os/clock.h"

#include <math.h>
#include <saccade/report.h>
#include <stdlib.h>

/* The samples of one metric, which the format keeps together. */
typedef struct {
    byte_buffer *text;
    const char *name;
} family;

static family begin_family(byte_buffer *text, const char *name, const char *type,
                           const char *help) {
    bytes_printf(text, "# HELP saccade_%s %s\n# TYPE saccade_%s %s\n", name, help, name, type);
    return (family){.text = text, .name = name};
}

static void append_label(byte_buffer *text, char before, const char *key, const char *value) {
    bytes_printf(text, "%c%s=\"", before, key);
    while (*value) {
        const size_t length = utf8_length(value);
        if (!length)
            bytes_append_text(text, UTF8_REPLACEMENT);
        else if (*value == '"' || *value == '\\' || *value == '\n')
            bytes_printf(text, "\\%c", *value == '\n' ? 'n' : *value);
        else
            bytes_append(text, value, length);
        value += length ? length : 1;
    }
    bytes_append_text(text, "\"");
}

/* JSON's numbers are Prometheus's too, and ignore the locale. After a space, no comma comes. */
static void append_value(byte_buffer *text, double value, int decimals) {
    bytes_append_text(text, " ");
    json_number(text, NULL, value, decimals);
    bytes_append_text(text, "\n");
}

/* All of a sample but its value. `source` and `key` may be NULL. */
static byte_buffer *begin_sample(family metric, const char *source, const char *key,
                                 const char *label) {
    bytes_printf(metric.text, "saccade_%s", metric.name);
    if (source)
        append_label(metric.text, '{', "source", source);
    if (key)
        append_label(metric.text, source ? ',' : '{', key, label);
    if (source || key)
        bytes_append_text(metric.text, "}");
    return metric.text;
}

static void add_count(family metric, const char *source, const char *key, const char *label,
                      uint64_t count) {
    append_value(begin_sample(metric, source, key, label), (double)count, 0);
}

static void add_seconds(family metric, const char *source, const char *stage, int64_t value_ns) {
    append_value(begin_sample(metric, source, stage ? "stage" : NULL, stage),
                 (double)value_ns / NS_PER_S, 6);
}

static void write_frames(family metric, const source_tally *tally) {
    for (saccade_outcome outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        add_count(metric, tally->source.name, "status", saccade_outcome_name(outcome),
                  tally->outcomes[outcome]);
}

static void write_misses(family metric, const source_tally *tally) {
    for (saccade_cause cause = SACCADE_CAUSE_NONE + 1; cause < SACCADE_CAUSE_COUNT; cause++)
        add_count(metric, tally->source.name, "cause", saccade_cause_name(cause),
                  tally->causes[cause]);
}

static void write_latency(family metric, const source_tally *tally) {
    const uint64_t results = tally->outcomes[SACCADE_ON_TIME] + tally->outcomes[SACCADE_LATE];
    byte_buffer bound = {0};
    metric.name = "latency_seconds_bucket";
    for (int index = 0; index < TALLY_LATENCY_BOUNDS; index++) {
        bytes_clear(&bound);
        json_number(&bound, NULL, (double)TALLY_LATENCY_BOUNDS_NS[index] / NS_PER_S, 6);
        if (!bound.failed)
            add_count(metric, tally->source.name, "le", (const char *)bound.data,
                      tally->latencies_within[index]);
    }
    bytes_free(&bound);
    add_count(metric, tally->source.name, "le", "+Inf", results);
    metric.name = "latency_seconds_sum";
    add_seconds(metric, tally->source.name, NULL, tally->latency_sum_ns);
    metric.name = "latency_seconds_count";
    add_count(metric, tally->source.name, NULL, NULL, results);
}

static void write_deadline(family metric, const source_tally *tally) {
    if (tally->deadline_ns > 0)
        add_seconds(metric, tally->source.name, NULL, tally->deadline_ns);
}

static void write_health(family metric, const source_tally *tally) {
    add_count(metric, tally->source.name, NULL, NULL, tally_is_healthy(tally, clock_now_ns()));
}

static void write_faces(family metric, const source_tally *tally) {
    add_count(metric, tally->source.name, NULL, NULL,
              tally_is_healthy(tally, clock_now_ns()) ? tally->faces : 0);
}

static void write_heads(family metric, const source_tally *tally) {
    add_count(metric, tally->source.name, NULL, NULL,
              tally_is_healthy(tally, clock_now_ns()) ? tally->heads : 0);
}

static void write_result_age(family metric, const source_tally *tally) {
    if (tally->result_ns)
        add_seconds(metric, tally->source.name, NULL, clock_now_ns() - tally->result_ns);
}

static void write_crossings(family metric, const source_tally *tally) {
    const line_list *list = &tally->source.settings->lines;
    for (int line = 0; line < list->count; line++)
        for (int direction = 0; direction < 2; direction++) {
            bytes_printf(metric.text, "saccade_%s", metric.name);
            append_label(metric.text, '{', "source", tally->source.name);
            append_label(metric.text, ',', "line", list->lines[line].name);
            bytes_printf(metric.text, ",direction=\"%s\"}", DIRECTION_NAMES[direction]);
            append_value(metric.text, (double)tally->crossings[line][direction], 0);
        }
}

static void write_stages(family metric, const source_tally *tally) {
    for (const stage_tally *stage = tally->stages; stage < tally->stages + tally->stage_count;
         stage++) {
        metric.name = "user_stage_seconds_sum";
        add_seconds(metric, tally->source.name, stage->name, stage->sum_ns);
        metric.name = "user_stage_seconds_count";
        add_count(metric, tally->source.name, "stage", stage->name, stage->runs);
    }
}

static void write_visits(family metric, const source_tally *tally) {
    add_count(metric, tally->source.name, NULL, NULL, tally->arrivals);
}

static void write_present(family metric, const source_tally *tally) {
    add_count(metric, tally->source.name, NULL, NULL, tally_present(tally));
}

static void write_events(family metric, const source_tally *tally) {
    for (int index = 0; index < TALLY_EVENT_KINDS && tally->events[index].times; index++)
        add_count(metric, tally->source.name, "kind", tally->events[index].kind,
                  tally->events[index].times);
}

static const struct {
    const char *name, *type, *help;
    void (*write)(family metric, const source_tally *tally);
} SOURCE_METRICS[] = {
    {"frames_total", "counter", "Frames, by what became of them.", write_frames},
    {"misses_total", "counter", "Late, dropped and failed frames, by cause.", write_misses},
    {"latency_seconds", "histogram", "From capture to result.", write_latency},
    {"deadline_seconds", "gauge", "The budget from capture to result.", write_deadline},
    {"source_healthy", "gauge", "1 while the source gives results.", write_health},
    {"result_age_seconds", "gauge", "Since the latest result.", write_result_age},
    {"user_stage_seconds", "summary", "The time of each of the user's stages.", write_stages},
    {"heads", "gauge", "Heads in the latest result.", write_heads},
    {"crossings_total", "counter", "People who crossed a line.", write_crossings},
    {"faces", "gauge", "Faces in the latest result.", write_faces},
    {"visits_total", "counter", "Visits that have begun.", write_visits},
    {"present", "gauge", "Visits that are open.", write_present},
    {"events_total", "counter", "Outages, losses in outputs and notices.", write_events},
};

static void write_reading(byte_buffer *text, const char *name, const char *help, double value) {
    if (isfinite(value))
        append_value(begin_sample(begin_family(text, name, "gauge", help), NULL, NULL, NULL), value,
                     SENSOR_DECIMALS);
}

static void write_board(byte_buffer *text, live_state *state) {
    board_telemetry board;
    if (!live_copy_telemetry(state, &board))
        return;
    write_reading(text, "temperature_celsius", "The board's temperature.", board.temperature_c);
    write_reading(text, "cpu_hertz", "The CPU's clock.", board.cpu_mhz * 1e6);
    write_reading(text, "gpu_hertz", "The GPU's clock.", board.gpu_mhz * 1e6);
    write_reading(text, "memory_hertz", "The memory's clock.", board.memory_mhz * 1e6);
    write_reading(text, "other_gpu_processes", "Other processes on the GPU.",
                  board.other_gpu_processes);
}

static void write_server(byte_buffer *text, live_state *state, const server_counts *counts) {
    const family pictures =
        begin_family(text, "http_pictures_total", "counter", "Pictures encoded for viewers.");
    for (size_t source = 0; source < live_source_count(state); source++)
        add_count(pictures, live_source(state, source).name, NULL, NULL,
                  live_last_item(state, source, LIVE_SNAPSHOT) +
                      live_last_item(state, source, LIVE_VIEW));
    write_reading(text, "http_connections", "Open connections.", (double)counts->connections);
    write_reading(text, "http_viewers", "Open streams of pictures or events.",
                  (double)counts->viewers);
    add_count(begin_family(text, "http_refused_total", "counter",
                           "Requests refused for their Host, token, method or size, or for room."),
              NULL, NULL, NULL, counts->refused_requests);
    add_count(begin_family(text, "http_lost_events_total", "counter",
                           "Events that a slow reader of /events missed."),
              NULL, NULL, NULL, counts->lost_events);
}

void metrics_write(byte_buffer *text, live_state *state, const server_counts *counts) {
    /* One copy of each, so that a source's metrics agree with each other. */
    const size_t count = live_source_count(state);
    source_tally *tallies = calloc(count, sizeof *tallies);
    if (!tallies) {
        text->failed = true;
        return;
    }
    for (size_t source = 0; source < count; source++)
        live_copy_tally(state, source, &tallies[source]);
    for (size_t index = 0; index < COUNT_OF(SOURCE_METRICS); index++) {
        const family metric = begin_family(text, SOURCE_METRICS[index].name,
                                           SOURCE_METRICS[index].type, SOURCE_METRICS[index].help);
        for (size_t source = 0; source < count; source++)
            SOURCE_METRICS[index].write(metric, &tallies[source]);
    }
    free(tallies);
    write_board(text, state);
    write_server(text, state, counts);
    add_count(begin_family(text, "build_info", "gauge", "The program's version."), NULL, "version",
              SACCADE_VERSION_TEXT, 1);
}
