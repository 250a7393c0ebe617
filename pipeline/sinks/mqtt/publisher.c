#include "pipeline/sinks/mqtt/publisher.h"

#include "platform/base/inline.h"
#include "platform/base/json.h"
#include "platform/os/clock.h"

#include <inttypes.h>
#include <string.h>

#define STATS_PERIOD_NS (10 * NS_PER_S)
#define HEADS_PERIOD_NS NS_PER_S

enum {
    EVENTS_PER_ROUND = 16
};

/* Waits until the broker has acknowledged all. False if the session ends first. */
static bool settle(mqtt_publisher *publisher, mqtt_session *session) {
    while (session->unacknowledged && publisher->run_session(publisher->owner))
        continue;
    if (!session->failure[0])
        publisher->settled_event = publisher->sent_event;
    return !session->failure[0];
}

/* False if the payload is too large to try. */
static bool publish(mqtt_publisher *publisher, mqtt_session *session, const char *topic,
                    bool is_retained) {
    byte_buffer *payload = &publisher->payload;
    if (payload->failed)
        session_fail(session, "out of memory");
    const bool fits = session_publish(session, topic, payload->data, payload->size, is_retained);
    publisher->oversized_messages += !fits;
    bytes_clear(payload);
    return fits;
}

static bool send_payload(mqtt_publisher *publisher, mqtt_session *session, const char *topic,
                         bool is_retained) {
    const bool is_probe = session_needs_probe(session, topic, publisher->payload.size);
    if (is_probe)
        settle(publisher, session);
    const bool fits = publish(publisher, session, topic, is_retained);
    if (is_probe)
        settle(publisher, session);
    return fits;
}

/* The payload, retained, under the prefix. An empty one has the broker forget the topic. */
static void send_state(mqtt_publisher *publisher, mqtt_session *session, const char *source,
                       const char *leaf) {
    send_payload(publisher, session, topic_of(publisher->prefix, source, leaf).text, true);
}

static void send_count(mqtt_publisher *publisher, mqtt_session *session, const char *topic,
                       uint64_t *published, uint64_t count) {
    if (*published == count)
        return;
    *published = count;
    bytes_printf(&publisher->payload, "%" PRIu64, count);
    send_payload(publisher, session, topic, true);
}

static void send_availability(mqtt_publisher *publisher, mqtt_session *session, const char *source,
                              bool is_online) {
    bytes_append_text(&publisher->payload, is_online ? "online" : "offline");
    send_state(publisher, session, source, "available");
}

static void write_figures(mqtt_publisher *publisher, const char *key, size_t source) {
    source_tally tally;
    live_copy_tally(publisher->state, source, &tally);
    json_open(&publisher->payload, key, '{');
    tally_write_figures(&publisher->payload, &tally, clock_now_ns());
    json_close(&publisher->payload, '}');
}

static void send_stats(mqtt_publisher *publisher, mqtt_session *session) {
    byte_buffer *text = &publisher->payload;
    const size_t count = live_source_count(publisher->state);
    for (size_t source = 0; source < count; source++) {
        write_figures(publisher, NULL, source);
        send_state(publisher, session, live_source(publisher->state, source).name, "stats");
    }
    /* If the whole is too large, the losses are still told. */
    const mqtt_topic topic = topic_of(publisher->prefix, NULL, "stats");
    for (size_t listed = count;; listed = 0) {
        json_open(text, NULL, '{');
        json_string(text, "instance", publisher->instance);
        json_string(text, "saccade", SACCADE_VERSION_TEXT);
        json_count(text, "lost_events", publisher->lost_events);
        json_count(text, "lost_snapshots", publisher->lost_snapshots);
        json_count(text, "oversized_messages", publisher->oversized_messages);
        json_open(text, "sources", '{');
        for (size_t source = 0; source < listed; source++)
            write_figures(publisher, live_source(publisher->state, source).name, source);
        json_close(text, '}');
        json_close(text, '}');
        if (send_payload(publisher, session, topic.text, true) || !listed)
            break;
    }
    publisher->stats_due_ns = clock_now_ns() + STATS_PERIOD_NS;
}

static void send_source(mqtt_publisher *publisher, mqtt_session *session, size_t source) {
    source_tally tally;
    live_copy_tally(publisher->state, source, &tally);
    const char *prefix = publisher->prefix, *name = tally.source.name;
    const saccade_settings *settings = tally.source.settings;
    const int64_t now_ns = clock_now_ns();
    const bool is_healthy = tally_is_healthy(&tally, now_ns);
    published_source *published = &publisher->sources[source];
    if (!published->is_known) {
        published->present = published->heads = UINT64_MAX;
        memset(published->crossings, 0xff, sizeof published->crossings);
        /* An earlier run may have left a bare face there. */
        if (!settings->mqtt_snapshots || settings_hide_faces(settings))
            send_state(publisher, session, name, "snapshot");
    }
    send_count(publisher, session, topic_of(prefix, name, "count").text, &published->present,
               tally_present(&tally));
    const uint64_t heads = is_healthy ? tally.heads : 0;
    if (heads != published->heads && now_ns >= published->heads_due_ns) {
        send_count(publisher, session, topic_of(prefix, name, "heads").text, &published->heads,
                   heads);
        published->heads_due_ns = now_ns + HEADS_PERIOD_NS;
    }
    for (int line = 0; line < settings->lines.count; line++)
        for (int way = 0; way < 2; way++)
            send_count(publisher, session,
                       topic_of_line(prefix, name, settings->lines.lines[line].name, way).text,
                       &published->crossings[line][way], tally.crossings[line][way]);
    if (!published->is_known || published->is_healthy != is_healthy) {
        send_availability(publisher, session, name, is_healthy);
        publisher->stats_due_ns = 0;
    }
    published->is_known = true;
    published->is_healthy = is_healthy;
}

/* Those before them are settled first, so that no later session counts them again. */
static void lose_events(mqtt_publisher *publisher, mqtt_session *session, uint64_t last) {
    if (!settle(publisher, session))
        return;
    publisher->lost_events += last - publisher->sent_event;
    publisher->settled_event = publisher->sent_event = last;
}

static void send_events(mqtt_publisher *publisher, mqtt_session *session) {
    const mqtt_topic topic = topic_of(publisher->prefix, NULL, "events");
    for (int count = 0; count < EVENTS_PER_ROUND && !session->failure[0]; count++) {
        const uint64_t number =
            live_copy_event(publisher->state, publisher->sent_event, &publisher->payload);
        if (!number)
            return;
        if (number > publisher->sent_event + 1)
            lose_events(publisher, session, number - 1);
        if (send_payload(publisher, session, topic.text, false))
            publisher->sent_event = number;
        else
            lose_events(publisher, session, number);
    }
}

/* A snapshot goes at once. The rest waits for the stubs, since it is how a later run would know
 * that they are still owed. */
static void remove_leftovers(mqtt_publisher *publisher, mqtt_session *session) {
    static const char *const LEAVES[] = {"count", "heads", "available", "stats"};
    const size_t count = publisher->leftovers.size / sizeof(leftover);
    const bool has_stubs = publisher->published_discovery == publisher->discovery_number;
    /* By value, since a send may receive further ones. */
    while (publisher->hidden_leftovers < count) {
        const leftover gone =
            ((leftover *)publisher->leftovers.data)[publisher->hidden_leftovers++];
        if (!gone.line[0])
            send_state(publisher, session, gone.source, "snapshot");
    }
    while (has_stubs && publisher->removed_leftovers < count) {
        const leftover gone =
            ((leftover *)publisher->leftovers.data)[publisher->removed_leftovers++];
        for (int way = 0; gone.line[0] && way < 2; way++)
            send_payload(publisher, session,
                         topic_of_line(publisher->prefix, gone.source, gone.line, way).text, true);
        for (size_t leaf = 0; !gone.line[0] && leaf < COUNT_OF(LEAVES); leaf++)
            send_state(publisher, session, gone.source, LEAVES[leaf]);
    }
}

static void owe_discovery(mqtt_publisher *publisher) {
    publisher->discovery_number += publisher->discovery_prefix[0] != 0;
}

void publisher_begin(mqtt_publisher *publisher, mqtt_session *session) {
    /* A broker that was restarted may have forgotten what it retained. */
    memset(publisher->sources, 0, sizeof publisher->sources);
    publisher->hidden_leftovers = publisher->removed_leftovers = 0;
    publisher->sent_event = publisher->settled_event;
    publisher->owes_availability = true;
    publisher_lose_bulk(publisher);
    owe_discovery(publisher);
    if (publisher->discovery_prefix[0])
        session_subscribe(session, topic_of(publisher->discovery_prefix, NULL, "status").text);
    session_subscribe(session, topic_of(publisher->prefix, NULL, "available").text);
    session_subscribe(session, topic_of(publisher->prefix, NULL, "stats").text);
    session_subscribe(session, topic_of(publisher->prefix, NULL, "+/stats").text);
}

bool publisher_send_round(mqtt_publisher *publisher, mqtt_session *session) {
    const uint64_t first_event = publisher->sent_event;
    publisher->settled_event = first_event;
    if (publisher->owes_availability) {
        publisher->owes_availability = false;
        send_availability(publisher, session, NULL, true);
    }
    send_events(publisher, session);
    for (size_t source = 0; source < live_source_count(publisher->state); source++)
        send_source(publisher, session, source);
    remove_leftovers(publisher, session);
    if (clock_now_ns() >= publisher->stats_due_ns)
        send_stats(publisher, session);
    return session->unacknowledged || publisher->sent_event != first_event || session->failure[0];
}

/* Counts the snapshots up to this one that the broker never had: a newer one took their place. */
static void settle_snapshots(mqtt_publisher *publisher, size_t source, uint64_t number,
                             bool was_taken) {
    uint64_t *settled = &publisher->settled_snapshots[source];
    if (number <= *settled)
        return;
    publisher->lost_snapshots += number - *settled - was_taken;
    *settled = number;
}

static void settle_bulk(mqtt_publisher *publisher, bool was_taken) {
    const bulky_message sent = publisher->in_flight;
    publisher->in_flight.number = 0;
    if (sent.source == live_source_count(publisher->state)) {
        publisher->published_discovery = sent.number;
        return;
    }
    if (sent.item == LIVE_SNAPSHOT)
        settle_snapshots(publisher, sent.source, sent.number, was_taken);
    publisher->sources[sent.source].items[sent.item] = sent.number;
}

/* The next in turn that the broker lacks. */
static bulky_message find_bulk(mqtt_publisher *publisher) {
    const size_t count = live_source_count(publisher->state), turns = 2 * count + 1;
    for (size_t tried = 0; tried < turns; tried++, publisher->turn++) {
        const size_t source = publisher->turn % turns / 2;
        const live_item item = publisher->turn % turns % 2 ? LIVE_NOTES : LIVE_SNAPSHOT;
        const uint64_t number = source == count ? publisher->discovery_number
                                                : live_last_item(publisher->state, source, item);
        if (number > (source == count ? publisher->published_discovery
                                      : publisher->sources[source].items[item]))
            return (bulky_message){.source = source, .item = item, .number = number};
    }
    return (bulky_message){0};
}

bool publisher_has_bulk(mqtt_publisher *publisher) {
    return find_bulk(publisher).number;
}

void publisher_send_bulk(mqtt_publisher *publisher, mqtt_session *session) {
    live_state *state = publisher->state;
    if (publisher->in_flight.number)
        settle_bulk(publisher, true);
    bulky_message next = find_bulk(publisher);
    if (!next.number)
        return;
    const bool is_discovery = next.source == live_source_count(state);
    mqtt_topic topic = topic_of_discovery(publisher->discovery_prefix, publisher->prefix);
    if (is_discovery) {
        discovery_write(&publisher->payload, publisher->prefix, state, &publisher->leftovers);
    } else {
        next.number = live_copy_item(state, next.source, next.item, &publisher->payload);
        topic = topic_of(publisher->prefix, live_source(state, next.source).name,
                         next.item == LIVE_NOTES ? "notes" : "snapshot");
    }
    if (live_last_event(state) > publisher->settled_event) {
        bytes_clear(&publisher->payload);
        return;
    }
    publisher->turn++;
    publisher->in_flight = next;
    if (publish(publisher, session, topic.text, next.item != LIVE_NOTES))
        return;
    settle_bulk(publisher, false);
    /* While they are still in view, a smaller picture will show them. */
    if (!is_discovery && next.item == LIVE_SNAPSHOT && publisher->sources[next.source].present)
        live_await_item(state, next.source, LIVE_SNAPSHOT, next.number);
}

void publisher_lose_bulk(mqtt_publisher *publisher) {
    publisher->in_flight.number = 0;
}

void publisher_send_farewell(mqtt_publisher *publisher, mqtt_session *session) {
    live_state *state = publisher->state;
    for (size_t source = 0; source < live_source_count(state); source++)
        settle_snapshots(publisher, source, live_last_item(state, source, LIVE_SNAPSHOT), false);
    send_stats(publisher, session);
    for (size_t source = 0; source < live_source_count(state); source++) {
        const char *name = live_source(state, source).name;
        send_count(publisher, session, topic_of(publisher->prefix, name, "heads").text,
                   &publisher->sources[source].heads, 0);
        send_availability(publisher, session, name, false);
    }
    send_availability(publisher, session, NULL, false);
}

void publisher_receive(void *argument, const char *topic, const char *payload, bool is_retained) {
    mqtt_publisher *publisher = argument;
    const size_t known = publisher->leftovers.size;
    if (is_retained)
        leftovers_find(&publisher->leftovers, publisher->prefix, publisher->state, topic, payload);
    else if (strcmp(topic, topic_of(publisher->prefix, NULL, "stats").text) == 0)
        publisher->has_rival |= payload[0] && !strstr(payload, publisher->instance);
    /* After a board's power cut, the will of its last run can come when the next has begun. */
    else if (strcmp(topic, topic_of(publisher->prefix, NULL, "available").text) == 0)
        publisher->owes_availability |= strcmp(payload, "offline") == 0;
    else if (strcmp(payload, "online") == 0)
        owe_discovery(publisher);
    if (publisher->leftovers.size > known)
        owe_discovery(publisher);
}
