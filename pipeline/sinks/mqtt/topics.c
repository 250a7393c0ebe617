#include "pipeline/sinks/mqtt/topics.h"

#include "platform/inline.h"
#include "platform/json.h"

#include <stdio.h>
#include <string.h>

#define SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

typedef struct {
    char text[3 * PREFIX_BYTES];
} escaped;

/* Writes each byte that is not in `kept` as `mark` and two digits, so that names stay distinct. */
static escaped escape(const char *name, const char *kept, char mark) {
    escaped result = {""};
    for (char *end = result.text; *name; name++)
        end += strchr(kept, *name) ? sprintf(end, "%c", *name)
                                   : sprintf(end, "%c%02X", mark, (uint8_t)*name);
    return result;
}

/* Home Assistant's ids have only letters, digits, _ and -. */
static escaped identifier(const char *name) {
    return escape(name, SAFE, '_');
}

mqtt_topic topic_of(const char *prefix, const char *source, const char *leaf) {
    mqtt_topic topic;
    snprintf(topic.text, sizeof topic.text, "%.255s/%s%s%s", prefix,
             source ? escape(source, SAFE "_.", '%').text : "", source ? "/" : "", leaf);
    return topic;
}

mqtt_topic topic_of_discovery(const char *discovery_prefix, const char *prefix) {
    mqtt_topic topic;
    snprintf(topic.text, sizeof topic.text, "%.255s/device/%s/config", discovery_prefix,
             identifier(prefix).text);
    return topic;
}

typedef struct {
    const char *name, *platform, *leaf;
    const char *value_template, *device_class, *unit;
    bool is_figure;
} entity;

static const entity ENTITIES[] = {
    {.name = "occupancy",
     .platform = "binary_sensor",
     .leaf = "count",
     .value_template = "{{ 'ON' if value | int > 0 else 'OFF' }}",
     .device_class = "occupancy"},
    {.name = "faces", .platform = "sensor", .leaf = "count", .unit = "faces"},
    {.name = "snapshot", .platform = "image", .leaf = "snapshot"},
    {.name = "latency",
     .platform = "sensor",
     .leaf = "stats",
     .value_template = "{% set us = value_json.recent.latency_us.p99 %}"
                       "{{ None if us is none else (us / 1000) | round(1) }}",
     .device_class = "duration",
     .unit = "ms",
     .is_figure = true},
    {.name = "misses",
     .platform = "sensor",
     .leaf = "stats",
     .value_template = "{% set rate = value_json.recent.miss_rate %}"
                       "{{ None if rate is none else (rate * 100) | round(1) }}",
     .unit = "%",
     .is_figure = true},
};

static void write_if_set(byte_buffer *text, const char *key, const char *value) {
    if (value)
        json_string(text, key, value);
}

static void write_availability(byte_buffer *text, const char *prefix, const char *source) {
    json_open(text, NULL, '{');
    json_string(text, "topic", topic_of(prefix, source, "available").text);
    json_close(text, '}');
}

static void write_entity(byte_buffer *text, const char *prefix, const char *source,
                         const entity *kind) {
    char key[sizeof(escaped) + 32], name[sizeof(escaped) + sizeof key + 32];
    snprintf(key, sizeof key, "%s_%s", identifier(source).text, kind->name);
    json_open(text, key, '{');
    json_string(text, "platform", kind->platform);
    snprintf(name, sizeof name, "%s %s", source, kind->name);
    json_string(text, "name", name);
    snprintf(name, sizeof name, "%s__%s", identifier(prefix).text, key);
    json_string(text, "unique_id", name);
    json_string(text, strcmp(kind->platform, "image") == 0 ? "image_topic" : "state_topic",
                topic_of(prefix, source, kind->leaf).text);
    write_if_set(text, "value_template", kind->value_template);
    write_if_set(text, "device_class", kind->device_class);
    write_if_set(text, "unit_of_measurement", kind->unit);
    write_if_set(text, "state_class", kind->unit ? "measurement" : NULL);
    write_if_set(text, "entity_category", kind->is_figure ? "diagnostic" : NULL);
    json_string(text, "availability_mode", "all");
    json_open(text, "availability", '[');
    write_availability(text, prefix, NULL);
    write_availability(text, prefix, source);
    json_close(text, ']');
    json_close(text, '}');
}

void discovery_write(byte_buffer *text, const char *prefix, const live_state *state,
                     uint64_t pictured) {
    json_open(text, NULL, '{');
    json_open(text, "device", '{');
    json_open(text, "identifiers", '[');
    json_string(text, NULL, identifier(prefix).text);
    json_close(text, ']');
    json_string(text, "name", prefix);
    json_string(text, "model", "Saccade");
    json_string(text, "sw_version", SACCADE_VERSION_TEXT);
    json_close(text, '}');
    json_open(text, "origin", '{');
    json_string(text, "name", "Saccade");
    json_string(text, "sw_version", SACCADE_VERSION_TEXT);
    json_close(text, '}');
    json_open(text, "components", '{');
    for (size_t source = 0; source < live_source_count(state); source++)
        for (const entity *kind = ENTITIES; kind < ENTITIES + COUNT_OF(ENTITIES); kind++)
            if ((pictured >> source & 1) || strcmp(kind->platform, "image") != 0)
                write_entity(text, prefix, live_source_name(state, source), kind);
    json_close(text, '}');
    json_close(text, '}');
}
