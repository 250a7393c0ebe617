/* The topics under a run's prefix, and the message from which Home Assistant learns of them. */
#ifndef SACCADE_SINKS_MQTT_TOPICS_H
#define SACCADE_SINKS_MQTT_TOPICS_H

#include "pipeline/sinks/live/live_state.h"
#include "pipeline/sinks/mqtt/broker.h"

typedef struct {
    char text[5 * PREFIX_BYTES];
} mqtt_topic;

/* PREFIX/LEAF, or PREFIX/SOURCE/LEAF. A source's name is one level, whatever it holds. */
mqtt_topic topic_of(const char *prefix, const char *source, const char *leaf);

/* DISCOVERY/device/ID/config, where the ID follows from the prefix. */
mqtt_topic topic_of_discovery(const char *discovery_prefix, const char *prefix);

/* One device, with entities for each source. `pictured` has a bit for each with snapshots. */
void discovery_write(byte_buffer *text, const char *prefix, const live_state *state,
                     uint64_t pictured);

#endif
