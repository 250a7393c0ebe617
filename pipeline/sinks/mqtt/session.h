/* One connection to a broker. Each is a new client, so that nothing queues up across outages. */
#ifndef SACCADE_SINKS_MQTT_SESSION_H
#define SACCADE_SINKS_MQTT_SESSION_H

#include "pipeline/sinks/mqtt/broker.h"

typedef struct {
    void (*on_message)(void *owner, const char *topic, const char *payload, bool is_retained);
    void *owner;

    struct mosquitto *client;
    bool is_accepted;
    int unacknowledged; /* messages */
    char failure[200];  /* the first cause; once it is set, the session is over */
} mqtt_session;

/* Before any session. */
saccade_status session_load_library(saccade_error *error);

/* Blocks until the broker's machine answers or the system gives up, which can take minutes. The
 * broker publishes "offline" to `will_topic` if the connection breaks. */
void session_connect(mqtt_session *session, const broker_options *broker, const char *client_id,
                     const char *will_topic);

/* Sends and receives for a moment. False once the session is over. */
bool session_run(mqtt_session *session);

void session_subscribe(mqtt_session *session, const char *topic);

/* At least once. */
void session_publish(mqtt_session *session, const char *topic, const void *payload, size_t size,
                     bool is_retained);

void session_fail(mqtt_session *session, const char *cause);

/* With `cancels_will`, it tells the broker that the end is meant. */
void session_close(mqtt_session *session, bool cancels_will);

#endif
