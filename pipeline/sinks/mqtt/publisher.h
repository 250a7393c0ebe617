/* What a run publishes, and when. Events and figures go in rounds, the next only when the broker
 * has acknowledged the last. Bulky messages (snapshots, notes and discovery) go one at a time, and
 * only when no event waits. So a slow broker gets fewer counts and pictures, and never old ones. */
#ifndef SACCADE_SINKS_MQTT_PUBLISHER_H
#define SACCADE_SINKS_MQTT_PUBLISHER_H

#include "pipeline/sinks/mqtt/session.h"
#include "pipeline/sinks/mqtt/topics.h"

#include <stdatomic.h>

/* What the broker has had of a source in this session. */
typedef struct {
    bool is_known, is_healthy;
    uint64_t present, heads, crossings[SACCADE_MAX_LINES][2];
    int64_t heads_due_ns;
    uint64_t items[LIVE_ITEM_COUNT]; /* their numbers */
} published_source;

typedef struct {
    size_t source; /* the count of sources stands for the discovery message */
    live_item item;
    uint64_t number; /* 0 if there is no such message */
} bulky_message;

/* The caller sets the first six fields. */
typedef struct {
    live_state *state;
    const char *prefix;
    char discovery_prefix[PREFIX_BYTES]; /* empty for no discovery */
    char instance[24];                   /* tells this run from others */
    bool (*run_session)(void *owner);    /* for a moment; false once it is over */
    void *owner;

    uint64_t lost_events, lost_snapshots, oversized_messages;
    bool has_rival;                 /* another run publishes under the same prefix */
    _Atomic uint64_t settled_event; /* the last that was acknowledged, or counted as lost */
    uint64_t sent_event;
    uint64_t settled_snapshots[SACCADE_MAX_SOURCES];
    published_source sources[SACCADE_MAX_SOURCES];
    uint64_t discovery_number, published_discovery;
    bulky_message in_flight;
    size_t turn; /* of the bulky messages, so that none crowds out the others */
    byte_buffer leftovers;
    size_t hidden_leftovers,
        removed_leftovers; /* how many have lost their snapshot, and the rest */
    bool owes_availability;
    int64_t stats_due_ns;
    byte_buffer payload;
} mqtt_publisher;

/* Once the broker has accepted a session. */
void publisher_begin(mqtt_publisher *publisher, mqtt_session *session);

/* Call it only when nothing is unacknowledged. False if there was nothing to send. */
bool publisher_send_round(mqtt_publisher *publisher, mqtt_session *session);

/* True if a bulky message waits, or is not acknowledged yet. */
bool publisher_has_bulk(mqtt_publisher *publisher);

/* Call it only when nothing is unacknowledged, on a session that may be another than the rounds'.
 * If that session fails, first call publisher_lose_bulk. */
void publisher_send_bulk(mqtt_publisher *publisher, mqtt_session *session);
void publisher_lose_bulk(mqtt_publisher *publisher);

/* The last figures, and "offline". */
void publisher_send_farewell(mqtt_publisher *publisher, mqtt_session *session);

/* For a session's on_message, whose owner is the publisher. */
void publisher_receive(void *argument, const char *topic, const char *payload, bool is_retained);

#endif
