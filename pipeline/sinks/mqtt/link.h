/* The thread that stays joined to a broker, and publishes a live state there. */
#ifndef SACCADE_SINKS_MQTT_LINK_H
#define SACCADE_SINKS_MQTT_LINK_H

#include "pipeline/sinks/live/live_state.h"
#include "pipeline/sinks/mqtt/broker.h"
#include "platform/base/event.h"

typedef struct mqtt_link mqtt_link;

typedef struct {
    const broker_options *broker;
    const char *discovery_prefix; /* empty for no discovery */
    bool is_unpaced; /* so its end waits for as long as the broker goes on taking events */
    live_state *state;
    /* Called on the link's thread, or by the close. An event with no kind is not for the log. */
    void (*tell)(void *listener, run_event event);
    void *listener;
} mqtt_link_options;

/* It does not wait for the broker. Close the link even if this fails. */
saccade_status mqtt_link_open(const mqtt_link_options *options, mqtt_link **opened,
                              saccade_error *error);

/* Returns once no more than `backlog` events wait, or the broker is away or has stopped taking
 * them. */
void mqtt_link_wait(mqtt_link *link, uint64_t backlog);

/* Lets the broker take what is left. Afterwards nothing in the options is used. */
void mqtt_link_close(mqtt_link *link);

#endif
