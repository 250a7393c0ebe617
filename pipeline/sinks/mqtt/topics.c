#include "pipeline/sinks/mqtt/topics.h"

#include "platform/base/inline.h"
#include "platform/base/json.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <string.h>

#define SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

enum {
    MOST_LEFTOVERS = SACCADE_MAX_SOURCES * (SACCADE_MAX_LINES + 1)
};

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

mqtt_topic topic_of_line(const char *prefix, const char *source, const char *line, int direction) {
    char leaf[sizeof(escaped) + 16];
    snprintf(leaf, sizeof leaf, "lines/%s/%s", escape(line, SAFE "_.", '%').text,
             DIRECTION_NAMES[direction]);
    return topic_of(prefix, source, leaf);
}

mqtt_topic topic_of_discovery(const char *discovery_prefix, const char *prefix) {
    mqtt_topic topic;
    snprintf(topic.text, sizeof topic.text, "%.255s/device/%s/config", discovery_prefix,
             identifier(prefix).text);
    return topic;
}

static void add_leftover(byte_buffer *leftovers, const char *source, const char *line) {
    leftover added = {0};
    snprintf(added.source, sizeof added.source, "%s", source);
    snprintf(added.line, sizeof added.line, "%s", line);
    for (size_t at = 0; at < leftovers->size; at += sizeof added)
        if (memcmp(leftovers->data + at, &added, sizeof added) == 0)
            return;
    if (leftovers->size < MOST_LEFTOVERS * sizeof added)
        bytes_append(leftovers, &added, sizeof added);
}

static bool has_line(const saccade_settings *settings, const char *name) {
    for (int line = 0; line < settings->lines.count; line++)
        if (strcmp(settings->lines.lines[line].name, name) == 0)
            return true;
    return false;
}

void leftovers_find(byte_buffer *leftovers, const char *prefix, const live_state *state,
                    const char *topic, const char *payload) {
    /* Other programs, and runs with a longer prefix, may publish under this one too. */
    static const char FIGURES[] = "{\"healthy\":";
    char name[SACCADE_MAX_SOURCE_NAME + 1];
    const char *level = topic + strnlen(topic, strlen(prefix) + 1);
    if (strncmp(payload, FIGURES, strlen(FIGURES)) != 0 ||
        !percent_decode(level, level + strcspn(level, "/"), name, sizeof name) ||
        strcmp(topic, topic_of(prefix, name, "stats").text) != 0)
        return;
    const size_t source = live_find_source(state, name);
    const bool is_gone = source == live_source_count(state);
    cJSON *figures = cJSON_Parse(payload);
    const cJSON *lines = cJSON_GetObjectItem(figures, "lines");
    if (is_gone && cJSON_HasObjectItem(figures, "deadline_us"))
        add_leftover(leftovers, name, "");
    for (const cJSON *line = cJSON_IsObject(lines) ? lines->child : NULL; line; line = line->next)
        if (line->string[0] &&
            (is_gone || !has_line(live_source(state, source).settings, line->string)))
            add_leftover(leftovers, name, line->string);
    cJSON_Delete(figures);
}

typedef struct {
    const char *name, *platform, *leaf;
    const char *label; /* if it is not the name, which stays for the sake of Home Assistant's ids */
    const char *value_template, *device_class, *unit;
    bool is_figure, is_total, has_attributes;
} entity;

static const entity ENTITIES[] = {
    {.name = "occupancy",
     .platform = "binary_sensor",
     .leaf = "count",
     .value_template = "{{ 'ON' if value | int > 0 else 'OFF' }}",
     .device_class = "occupancy"},
    {.name = "faces", .label = "people", .platform = "sensor", .leaf = "count", .unit = "people"},
    {.name = "heads", .platform = "sensor", .leaf = "heads", .unit = "heads"},
    {.name = "notes",
     .platform = "sensor",
     .leaf = "notes",
     .value_template = "{{ (value_json.notes | tojson)[:255] }}",
     .has_attributes = true},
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

/* Without a topic it is a stub, which has Home Assistant remove the entity. */
static void write_entity(byte_buffer *text, const char *prefix, const char *source,
                         const entity *kind, const char *topic) {
    char key[2 * sizeof(escaped) + 32], name[sizeof(escaped) + sizeof key + 32];
    snprintf(key, sizeof key, "%s_%s", identifier(source).text, kind->name);
    json_open(text, key, '{');
    json_string(text, "platform", kind->platform);
    if (!topic) {
        json_close(text, '}');
        return;
    }
    snprintf(name, sizeof name, "%s %s", source, kind->label ? kind->label : kind->name);
    json_string(text, "name", name);
    snprintf(name, sizeof name, "%s__%s", identifier(prefix).text, key);
    json_string(text, "unique_id", name);
    json_string(text, strcmp(kind->platform, "image") == 0 ? "image_topic" : "state_topic", topic);
    write_if_set(text, "value_template", kind->value_template);
    write_if_set(text, "device_class", kind->device_class);
    write_if_set(text, "unit_of_measurement", kind->unit);
    if (kind->unit)
        json_string(text, "state_class", kind->is_total ? "total_increasing" : "measurement");
    write_if_set(text, "entity_category", kind->is_figure ? "diagnostic" : NULL);
    if (kind->has_attributes) {
        json_string(text, "json_attributes_topic", topic);
        json_string(text, "json_attributes_template", "{{ value_json.notes | tojson }}");
    }
    json_string(text, "availability_mode", "all");
    json_open(text, "availability", '[');
    write_availability(text, prefix, NULL);
    write_availability(text, prefix, source);
    json_close(text, ']');
    json_close(text, '}');
}

static void write_line(byte_buffer *text, const char *prefix, const char *source, const char *line,
                       bool is_gone) {
    for (int direction = 0; direction < 2; direction++) {
        char name[sizeof(escaped) + 16], label[sizeof name];
        snprintf(name, sizeof name, "line_%s_%s", identifier(line).text,
                 DIRECTION_NAMES[direction]);
        snprintf(label, sizeof label, "%s %s", line, DIRECTION_NAMES[direction]);
        const entity kind = {
            .name = name, .label = label, .platform = "sensor", .unit = "people", .is_total = true};
        const mqtt_topic topic = topic_of_line(prefix, source, line, direction);
        write_entity(text, prefix, source, &kind, is_gone ? NULL : topic.text);
    }
}

static void write_source(byte_buffer *text, const char *prefix, source_identity source) {
    for (const entity *kind = ENTITIES; kind < ENTITIES + COUNT_OF(ENTITIES); kind++) {
        const bool is_off =
            (strcmp(kind->leaf, "snapshot") == 0 && !source.settings->mqtt_snapshots) ||
            (strcmp(kind->leaf, "notes") == 0 && !source.settings->stages.count);
        const mqtt_topic topic = topic_of(prefix, source.name, kind->leaf);
        write_entity(text, prefix, source.name, kind, is_off ? NULL : topic.text);
    }
    for (int line = 0; line < source.settings->lines.count; line++)
        write_line(text, prefix, source.name, source.settings->lines.lines[line].name, false);
}

static void write_stubs(byte_buffer *text, const char *prefix, const leftover *gone) {
    if (gone->line[0])
        write_line(text, prefix, gone->source, gone->line, true);
    else
        for (const entity *kind = ENTITIES; kind < ENTITIES + COUNT_OF(ENTITIES); kind++)
            write_entity(text, prefix, gone->source, kind, NULL);
}

void discovery_write(byte_buffer *text, const char *prefix, const live_state *state,
                     const byte_buffer *leftovers) {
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
        write_source(text, prefix, live_source(state, source));
    for (size_t at = 0; at < leftovers->size; at += sizeof(leftover))
        write_stubs(text, prefix, (const leftover *)(leftovers->data + at));
    json_close(text, '}');
    json_close(text, '}');
}
