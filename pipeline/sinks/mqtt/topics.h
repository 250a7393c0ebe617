/* The topics under a run's prefix, and the message from which Home Assistant learns of them. */
#ifndef SACCADE_SINKS_MQTT_TOPICS_H
#define SACCADE_SINKS_MQTT_TOPICS_H

#include "pipeline/sinks/live/live_state.h"
#include "pipeline/sinks/mqtt/broker.h"

typedef struct {
    char text[8 * PREFIX_BYTES];
} mqtt_topic;

/* PREFIX/LEAF, or PREFIX/SOURCE/LEAF. A source's name is one level, whatever it holds. */
mqtt_topic topic_of(const char *prefix, const char *source, const char *leaf);

/* PREFIX/SOURCE/lines/LINE/DIRECTION. */
mqtt_topic topic_of_line(const char *prefix, const char *source, const char *line, int direction);

/* DISCOVERY/device/ID/config, where the ID follows from the prefix. */
mqtt_topic topic_of_discovery(const char *discovery_prefix, const char *prefix);

/* A source, or one of a source's lines, that an earlier run published and this one does not. */
typedef struct {
    char source[SACCADE_MAX_SOURCE_NAME + 1];
    char line[SACCADE_MAX_ZONE_NAME + 1]; /* empty for the source itself */
} leftover;

/* Adds to `leftovers` what a retained message shows of them, if it is a source's `stats`. */
void leftovers_find(byte_buffer *leftovers, const char *prefix, const live_state *state,
                    const char *topic, const char *payload);

/* One device, with entities for each source, and the stubs that remove those of `leftovers`. */
void discovery_write(byte_buffer *text, const char *prefix, const live_state *state,
                     const byte_buffer *leftovers);

#endif
