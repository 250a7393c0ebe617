#include "pipeline/sinks/mqtt/publisher.h"

#include "platform/clock.h"
#include "platform/json.h"

#include <inttypes.h>
#include <string.h>

#define STATS_PERIOD_NS (10 * NS_PER_S)

enum {
    EVENTS_PER_ROUND = 16
};

static void send_payload(mqtt_publisher *publisher, mqtt_session *session, const char *topic,
                         bool is_retained) {
    byte_buffer *payload = &publisher->payload;
    if (payload->failed)
        session_fail(session, "out of memory");
    else
        session_publish(session, topic, payload->data, payload->size, is_retained);
    bytes_clear(payload);
}

/* The payload, retained, under the prefix. `source` may be NULL. */
static void send_state(mqtt_publisher *publisher, mqtt_session *session, const char *source,
                       const char *leaf) {
    send_payload(publisher, session, topic_of(publisher->prefix, source, leaf).text, true);
}

static void send_availability(mqtt_publisher *publisher, mqtt_session *session, const char *source,
                              bool is_online) {
    bytes_append_text(&publisher->payload, is_online ? "online" : "offline");
    send_state(publisher, session, source, "available");
}

static void send_discovery(mqtt_publisher *publisher, mqtt_session *session) {
    discovery_write(&publisher->payload, publisher->prefix, publisher->state, publisher->pictured);
    send_payload(publisher, session,
                 topic_of_discovery(publisher->discovery_prefix, publisher->prefix).text, true);
}

static void send_source_stats(mqtt_publisher *publisher, mqtt_session *session,
                              const source_tally *tally) {
    json_open(&publisher->payload, NULL, '{');
    tally_write_figures(&publisher->payload, tally, clock_now_ns());
    json_close(&publisher->payload, '}');
    send_state(publisher, session, tally->name, "stats");
}

static void send_stats(mqtt_publisher *publisher, mqtt_session *session) {
    byte_buffer *text = &publisher->payload;
    const size_t count = live_source_count(publisher->state);
    source_tally tally;
    json_open(text, NULL, '{');
    json_string(text, "instance", publisher->instance);
    json_string(text, "saccade", SACCADE_VERSION_TEXT);
    json_count(text, "lost_events", publisher->lost_events);
    json_open(text, "sources", '{');
    for (size_t source = 0; source < count; source++) {
        live_copy_tally(publisher->state, source, &tally);
        json_open(text, tally.name, '{');
        tally_write_figures(text, &tally, clock_now_ns());
        json_close(text, '}');
    }
    json_close(text, '}');
    json_close(text, '}');
    send_state(publisher, session, NULL, "stats");
    for (size_t source = 0; source < count; source++) {
        live_copy_tally(publisher->state, source, &tally);
        send_source_stats(publisher, session, &tally);
    }
    publisher->stats_due_ns = clock_now_ns() + STATS_PERIOD_NS;
}

static void send_source(mqtt_publisher *publisher, mqtt_session *session, size_t source) {
    source_tally tally;
    live_copy_tally(publisher->state, source, &tally);
    const published_source earlier = publisher->sources[source];
    const published_source now = {.is_known = true,
                                  .is_healthy = tally_is_healthy(&tally, clock_now_ns()),
                                  .present = tally_present(&tally)};
    publisher->sources[source] = now;
    if (live_last_picture(publisher->state, source) > publisher->sent_pictures[source]) {
        publisher->sent_pictures[source] =
            live_copy_picture(publisher->state, source, &publisher->payload);
        send_state(publisher, session, tally.name, "snapshot");
    }
    /* An empty message has the broker forget a picture that an earlier run left. */
    if (!earlier.is_known && !(publisher->pictured >> source & 1))
        send_state(publisher, session, tally.name, "snapshot");
    if (!earlier.is_known || earlier.present != now.present) {
        bytes_printf(&publisher->payload, "%" PRIu64, now.present);
        send_state(publisher, session, tally.name, "count");
    }
    if (!earlier.is_known || earlier.is_healthy != now.is_healthy) {
        send_availability(publisher, session, tally.name, now.is_healthy);
        publisher->stats_due_ns = 0;
    }
}

static void send_events(mqtt_publisher *publisher, mqtt_session *session) {
    for (int count = 0; count < EVENTS_PER_ROUND; count++) {
        const uint64_t number =
            live_copy_visit_event(publisher->state, publisher->sent_event, &publisher->payload);
        if (!number)
            return;
        if (number > publisher->sent_event + 1) {
            publisher->lost_events += number - publisher->sent_event - 1;
            publisher->acknowledged_event = number - 1;
        }
        publisher->sent_event = number;
        send_payload(publisher, session, topic_of(publisher->prefix, NULL, "events").text, false);
    }
}

void publisher_begin(mqtt_publisher *publisher, mqtt_session *session) {
    /* A broker that was restarted may have forgotten what it retained. */
    memset(publisher->sources, 0, sizeof publisher->sources);
    memset(publisher->sent_pictures, 0, sizeof publisher->sent_pictures);
    publisher->sent_event = publisher->acknowledged_event;
    publisher->owes_availability = true;
    publisher->owes_discovery = publisher->discovery_prefix[0];
    if (publisher->owes_discovery)
        session_subscribe(session, topic_of(publisher->discovery_prefix, NULL, "status").text);
    session_subscribe(session, topic_of(publisher->prefix, NULL, "available").text);
    session_subscribe(session, topic_of(publisher->prefix, NULL, "stats").text);
}

bool publisher_send_round(mqtt_publisher *publisher, mqtt_session *session) {
    publisher->acknowledged_event = publisher->sent_event;
    if (publisher->owes_discovery)
        send_discovery(publisher, session);
    if (publisher->owes_availability)
        send_availability(publisher, session, NULL, true);
    publisher->owes_discovery = publisher->owes_availability = false;
    for (size_t source = 0; source < live_source_count(publisher->state); source++)
        send_source(publisher, session, source);
    send_events(publisher, session);
    if (clock_now_ns() >= publisher->stats_due_ns)
        send_stats(publisher, session);
    return session->unacknowledged > 0;
}

void publisher_send_farewell(mqtt_publisher *publisher, mqtt_session *session) {
    send_stats(publisher, session);
    for (size_t source = 0; source < live_source_count(publisher->state); source++)
        send_availability(publisher, session, live_source_name(publisher->state, source), false);
    send_availability(publisher, session, NULL, false);
}

void publisher_receive(void *argument, const char *topic, const char *payload, bool is_retained) {
    mqtt_publisher *publisher = argument;
    if (is_retained)
        return;
    if (strcmp(topic, topic_of(publisher->prefix, NULL, "stats").text) == 0)
        publisher->has_rival |= payload[0] && !strstr(payload, publisher->instance);
    /* After a board's power cut, the will of its last run can come when the next has begun. */
    else if (strcmp(topic, topic_of(publisher->prefix, NULL, "available").text) == 0)
        publisher->owes_availability |= strcmp(payload, "offline") == 0;
    else
        publisher->owes_discovery |= strcmp(payload, "online") == 0;
}
