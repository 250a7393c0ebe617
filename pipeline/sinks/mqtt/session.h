/* One connection to a broker. Each is a new client, so that nothing queues up across outages. */
#ifndef SACCADE_SINKS_MQTT_SESSION_H
#define SACCADE_SINKS_MQTT_SESSION_H

#include "pipeline/sinks/mqtt/broker.h"

enum {
    ORDINARY_MESSAGE_BYTES = 1024 /* no broker refuses these for their size */
};

/* MQTT 3.1.1 cannot say that a message is too large: the broker hangs up, or a slow link runs out
 * of time. So a message larger than any that was taken goes alone, as a probe, and a size on which
 * several sessions in a row end is not sent again. All zeros knows nothing yet. */
typedef struct {
    size_t taken_bytes, suspect_bytes;
    size_t refused_bytes; /* or 0 */
    int strikes;
} size_limit;

/* The caller sets the first three fields, of which the first two may be NULL. */
typedef struct {
    void (*on_message)(void *owner, const char *topic, const char *payload, bool is_retained);
    void *owner;
    size_limit *limit;

    struct mosquitto *client;
    bool is_accepted;
    int unacknowledged;  /* messages */
    size_t probe_bytes;  /* of the unacknowledged probe, or 0 */
    int64_t answered_ns; /* when the broker last took a message, or owed nothing */
    char failure[200];   /* the first cause; once it is set, the session is over */
} mqtt_session;

/* Before any session. */
saccade_status session_load_library(saccade_error *error);

/* Blocks until the broker's machine answers or the system gives up, which can take minutes. The
 * broker publishes "offline" to `will_topic` if the connection breaks, unless that is NULL. */
void session_connect(mqtt_session *session, const broker_options *broker, const char *client_id,
                     const char *will_topic);

/* Sends and receives for up to `wait_ms`. False once the session is over. */
bool session_run(mqtt_session *session, int wait_ms);

void session_subscribe(mqtt_session *session, const char *topic);

/* True if a message with this payload must be the only unacknowledged one. */
bool session_needs_probe(const mqtt_session *session, const char *topic, size_t size);

/* At least once. False if it is too large to try. */
bool session_publish(mqtt_session *session, const char *topic, const void *payload, size_t size,
                     bool is_retained);

void session_fail(mqtt_session *session, const char *cause);

/* With `cancels_will`, it tells the broker that the end is meant. True if the session failed
 * on a probe. */
bool session_close(mqtt_session *session, bool cancels_will);

#endif
