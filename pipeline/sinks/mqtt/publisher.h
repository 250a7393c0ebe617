/* What a run publishes, and when. It sends a round of what has changed, and the next only when the
 * broker has acknowledged that one. So a slow broker gets fewer counts and pictures, not old ones,
 * and events wait in the live state. */
#ifndef SACCADE_SINKS_MQTT_PUBLISHER_H
#define SACCADE_SINKS_MQTT_PUBLISHER_H

#include "pipeline/sinks/mqtt/session.h"
#include "pipeline/sinks/mqtt/topics.h"

typedef struct {
    bool is_known, is_healthy;
    uint64_t present;
} published_source;

/* The caller sets the first five fields. */
typedef struct {
    live_state *state;
    const char *prefix;
    char discovery_prefix[PREFIX_BYTES]; /* empty for no discovery */
    char instance[24];                   /* tells this run from others */
    uint64_t pictured;                   /* a bit for each source that has snapshots */

    uint64_t lost_events;
    bool has_rival; /* another run publishes under the same prefix */
    uint64_t acknowledged_event, sent_event;
    uint64_t sent_pictures[SACCADE_MAX_SOURCES];
    published_source sources[SACCADE_MAX_SOURCES];
    bool owes_availability, owes_discovery;
    int64_t stats_due_ns;
    byte_buffer payload;
} mqtt_publisher;

/* Once the broker has accepted a session. */
void publisher_begin(mqtt_publisher *publisher, mqtt_session *session);

/* Call it only when nothing is unacknowledged. False if there was nothing to send. */
bool publisher_send_round(mqtt_publisher *publisher, mqtt_session *session);

/* The last figures, and "offline". */
void publisher_send_farewell(mqtt_publisher *publisher, mqtt_session *session);

/* For a session's on_message, whose owner is the publisher. */
void publisher_receive(void *argument, const char *topic, const char *payload, bool is_retained);

#endif
