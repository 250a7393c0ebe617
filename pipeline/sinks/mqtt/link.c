#include "pipeline/sinks/mqtt/link.h"

#include "pipeline/sinks/mqtt/publisher.h"
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/realtime.h"
#include "platform/os/thread.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#define FIRST_RETRY_NS (250 * NS_PER_MS)
#define LAST_RETRY_NS (4 * NS_PER_S)
#define ACCEPTANCE_NS (10 * NS_PER_S)
#define PATIENCE_NS (5 * NS_PER_S) /* of an unpaced run, with a silent broker */
#define FAREWELL_NS (2 * NS_PER_S) /* the same of a run that is over, and for its last pictures */
#define LONGEST_FAREWELL_NS (10 * NS_PER_S)

enum {
    IDLE_WAIT_MS = 50,
    BULK_WAIT_MS = 5
};

static const char TOO_LATE[] = "it did not answer before the run ended";

struct mqtt_link {
    broker_options broker;
    mqtt_publisher publisher;
    bool is_unpaced;
    void (*tell)(void *listener, run_event event);
    void *listener;
    char told_failure[sizeof((mqtt_session *)NULL)->failure];
    bool has_told_of_rival;
    uint64_t told_lost_events;

    /* Bulky messages have a session of their own, so that no event waits behind one and none costs
     * the run its will. If the broker allows a client only one, they share the primary one. */
    mqtt_session primary, bulk;
    size_limit limit;
    bool shares_session;
    int64_t bulk_began_ns, bulk_retry_ns;

    _Atomic int64_t closed_ns; /* 0 until the close */
    monitor guard;
    int64_t answered_ns;   /* when the broker last seemed well, or 0 if it is away */
    int64_t connecting_ns; /* since when the thread has been in a connect, or 0 */
    bool has_ended;
    bool is_abandoned; /* the close could not wait for a connect, so the thread frees the link */
    thread worker;
};

__attribute__((format(printf, 4, 5))) static void tell(mqtt_link *link, const char *kind,
                                                       uint64_t count, const char *format, ...) {
    char message[EVENT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    /* At the close, no line of the log is left to carry it. */
    kind = link->closed_ns ? NULL : kind;
    link->tell(link->listener, (run_event){.kind = kind, .count = count, .message = message});
}

static void tell_of_failure(mqtt_link *link, const mqtt_session *session) {
    if (strcmp(session->failure, link->told_failure) != 0)
        tell(link, "mqtt_outage", 0, "%s the MQTT broker %s: %s%s",
             session->is_accepted ? "lost" : "cannot join",
             endpoint_describe(&link->broker.place).text, session->failure,
             link->closed_ns ? "" : "; trying again");
    memcpy(link->told_failure, session->failure, sizeof link->told_failure);
}

static void tell_of_losses(mqtt_link *link, uint64_t lost_events) {
    const uint64_t count = lost_events - link->told_lost_events;
    if (count)
        tell(link, "mqtt_gap", count, "%" PRIu64 " of the events did not reach the MQTT broker",
             count);
    link->told_lost_events = lost_events;
}

static void tell_of_rival(mqtt_link *link) {
    if (link->publisher.has_rival && !link->has_told_of_rival)
        tell(link, "notice", 0,
             "another run publishes under %s; give each its own prefix, as in "
             "mqtt://HOST/saccade/NAME",
             link->broker.prefix);
    link->has_told_of_rival = link->publisher.has_rival;
}

static void note_answer(mqtt_link *link, int64_t answered_ns) {
    monitor_enter(&link->guard);
    link->answered_ns = answered_ns;
    monitor_leave_and_wake(&link->guard);
}

/* True if it failed on a message that may be too large. */
static bool close_session(mqtt_link *link, mqtt_session *session, bool is_meant) {
    const size_t earlier_limit = link->limit.refused_bytes;
    const bool was_probe = session_close(session, is_meant);
    const size_t limit = link->limit.refused_bytes;
    if (limit != earlier_limit) {
        live_limit_pictures(link->publisher.state, limit / 2);
        tell(link, "notice", 0,
             "a message of %zu bytes is too large for the MQTT broker or the link to it; snapshots "
             "will be smaller, and other such messages left out",
             limit);
    }
    return was_probe;
}

/* False if the link was abandoned meanwhile. */
static bool connect_session(mqtt_link *link, mqtt_session *session, const char *will_topic) {
    char client_id[sizeof link->publisher.instance + 1];
    snprintf(client_id, sizeof client_id, "%s%s", link->publisher.instance, will_topic ? "" : "b");
    monitor_enter(&link->guard);
    link->connecting_ns = clock_now_ns();
    monitor_leave_and_wake(&link->guard);
    session_connect(session, &link->broker, client_id, will_topic);
    session->answered_ns = clock_now_ns();
    monitor_enter(&link->guard);
    link->connecting_ns = 0;
    const bool is_abandoned = link->is_abandoned;
    monitor_leave(&link->guard);
    return !is_abandoned;
}

static bool run_one(mqtt_session *session, int wait_ms) {
    if (!session->is_accepted && clock_now_ns() - session->answered_ns > ACCEPTANCE_NS)
        session_fail(session, "it does not answer");
    return session_run(session, wait_ms);
}

static bool run_sessions(void *argument) {
    mqtt_link *link = argument;
    mqtt_session *primary = &link->primary, *bulk = &link->bulk;
    const int64_t now_ns = clock_now_ns(), closed_ns = link->closed_ns;
    if (closed_ns && (now_ns - later_ns(closed_ns, primary->answered_ns) > FAREWELL_NS ||
                      (!link->is_unpaced && now_ns - closed_ns > LONGEST_FAREWELL_NS)))
        session_fail(primary, TOO_LATE);
    const bool is_bulk_busy = bulk->client && (bulk->unacknowledged || !bulk->is_accepted);
    const bool awaits_bulk = is_bulk_busy && !primary->unacknowledged;
    if (bulk->client)
        run_one(bulk, awaits_bulk ? BULK_WAIT_MS : 0);
    const bool goes_on = run_one(primary, awaits_bulk ? 0 : IDLE_WAIT_MS);
    if (primary->is_accepted)
        note_answer(link, primary->answered_ns);
    return goes_on;
}

/* When the primary session is idle. False if the link was abandoned. */
static bool send_bulk(mqtt_link *link) {
    mqtt_session *bulk = &link->bulk;
    if (bulk->failure[0]) {
        link->shares_session = !bulk->is_accepted;
        link->bulk_retry_ns = close_session(link, bulk, false) ? 0 : clock_now_ns() + NS_PER_S;
        *bulk = (mqtt_session){0};
        publisher_lose_bulk(&link->publisher);
    }
    if (link->shares_session) {
        publisher_send_bulk(&link->publisher, &link->primary);
    } else if (bulk->is_accepted && !bulk->unacknowledged) {
        publisher_send_bulk(&link->publisher, bulk);
    } else if (!bulk->client && clock_now_ns() >= link->bulk_retry_ns &&
               publisher_has_bulk(&link->publisher)) {
        bulk->limit = &link->limit;
        link->bulk_began_ns = clock_now_ns();
        return connect_session(link, bulk, NULL);
    }
    return true;
}

typedef enum {
    SESSION_FAILED,
    SESSION_COMPLETE, /* the run ended, and the broker has all of it */
    SESSION_ABANDONED
} session_end;

static session_end publish_until_over(mqtt_link *link) {
    mqtt_publisher *publisher = &link->publisher;
    bool has_said_farewell = false;
    int64_t farewell_ns = 0;
    tell(link, link->told_failure[0] ? "mqtt_outage" : NULL, 0,
         "publishing to the MQTT broker %s under %s", endpoint_describe(&link->broker.place).text,
         link->broker.prefix);
    link->told_failure[0] = 0;
    publisher_begin(publisher, &link->primary);
    do {
        if (link->primary.unacknowledged)
            continue;
        if (has_said_farewell)
            return SESSION_COMPLETE;
        /* Read first, so that the round sees all that came before the close. */
        const bool is_closing = link->closed_ns;
        const bool had_bulk = publisher_has_bulk(publisher);
        const bool is_idle = !publisher_send_round(publisher, &link->primary);
        tell_of_losses(link, publisher->lost_events);
        tell_of_rival(link);
        if (is_idle && is_closing && !farewell_ns)
            farewell_ns = clock_now_ns() + FAREWELL_NS;
        has_said_farewell = is_idle && is_closing && (!had_bulk || clock_now_ns() > farewell_ns);
        if (has_said_farewell)
            publisher_send_farewell(publisher, &link->primary);
        else if (is_idle && !send_bulk(link))
            return SESSION_ABANDONED;
    } while (run_sessions(link));
    return SESSION_FAILED;
}

static session_end join_once(mqtt_link *link) {
    link->primary = (mqtt_session){
        .on_message = publisher_receive, .owner = &link->publisher, .limit = &link->limit};
    if (!connect_session(link, &link->primary,
                         topic_of(link->broker.prefix, NULL, "available").text))
        return SESSION_ABANDONED;
    while (!link->primary.is_accepted && run_sessions(link))
        continue;
    return link->primary.failure[0] ? SESSION_FAILED : publish_until_over(link);
}

/* True if the next try can come at once, since a message's size may be all that was wrong. */
static bool leave(mqtt_link *link, session_end end) {
    /* A broker that names clients after their login drops the first session for the second. */
    link->shares_session |= link->bulk.client && !link->primary.probe_bytes &&
                            clock_now_ns() - link->bulk_began_ns < FAREWELL_NS;
    link->bulk.probe_bytes = 0;
    session_close(&link->bulk, link->bulk.is_accepted);
    link->bulk = (mqtt_session){0};
    if (close_session(link, &link->primary, end == SESSION_COMPLETE))
        return true;
    if (end == SESSION_FAILED)
        tell_of_failure(link, &link->primary);
    note_answer(link, 0);
    /* The broker that comes back may have other limits. */
    link->shares_session &= link->primary.is_accepted;
    link->limit = (size_limit){0};
    live_limit_pictures(link->publisher.state, 0);
    return false;
}

static void wait_to_retry(mqtt_link *link, int64_t delay_ns) {
    const int64_t until_ns = clock_now_ns() + delay_ns;
    monitor_enter(&link->guard);
    while (!link->closed_ns && clock_now_ns() < until_ns)
        monitor_wait_until(&link->guard, until_ns);
    monitor_leave(&link->guard);
}

static void free_link(mqtt_link *link) {
    bytes_free(&link->publisher.payload);
    bytes_free(&link->publisher.leftovers);
    monitor_destroy(&link->guard);
    free(link);
}

/* A run that ends between two tries gets one more. */
static void *stay_joined(void *argument) {
    mqtt_link *link = argument;
    realtime_leave();
    for (int64_t delay_ns = FIRST_RETRY_NS;;) {
        const int64_t began_ns = clock_now_ns();
        const bool is_last_try = link->closed_ns;
        const session_end end = join_once(link);
        if (end == SESSION_ABANDONED) {
            session_close(&link->bulk, false);
            session_close(&link->primary, false);
            free_link(link);
            return NULL;
        }
        const bool is_too_late = strcmp(link->primary.failure, TOO_LATE) == 0;
        if (is_too_late)
            link->primary.probe_bytes = 0;
        if (leave(link, end))
            continue;
        if (end == SESSION_COMPLETE || is_last_try || is_too_late)
            break;
        if (link->primary.is_accepted && clock_now_ns() - began_ns > LAST_RETRY_NS)
            delay_ns = FIRST_RETRY_NS;
        wait_to_retry(link, delay_ns);
        delay_ns = 2 * delay_ns < LAST_RETRY_NS ? 2 * delay_ns : LAST_RETRY_NS;
    }
    monitor_enter(&link->guard);
    link->has_ended = true;
    monitor_leave_and_wake(&link->guard);
    return NULL;
}

saccade_status mqtt_link_open(const mqtt_link_options *options, mqtt_link **opened,
                              saccade_error *error) {
    TRY(session_load_library(error));
    /* Random, since boards from one image share their host name and machine id. */
    uint32_t chance = 0;
    if (getrandom(&chance, sizeof chance, 0) < 0)
        return FAIL(error, SACCADE_ERROR_SYSTEM, "cannot make an MQTT id: %s", strerror(errno));
    mqtt_link *link = *opened = calloc(1, sizeof *link);
    if (!link)
        return FAIL_MEMORY(error, "MQTT");
    monitor_init(&link->guard);
    link->broker = *options->broker;
    link->is_unpaced = options->is_unpaced;
    link->answered_ns = clock_now_ns();
    link->tell = options->tell;
    link->listener = options->listener;
    mqtt_publisher *publisher = &link->publisher;
    publisher->state = options->state;
    publisher->prefix = link->broker.prefix;
    publisher->run_session = run_sessions;
    publisher->owner = link;
    snprintf(publisher->discovery_prefix, sizeof publisher->discovery_prefix, "%s",
             options->discovery_prefix);
    snprintf(publisher->instance, sizeof publisher->instance, "saccade%08" PRIx32, chance);
    return thread_start(&link->worker, "saccade-mqtt", stay_joined, link, error);
}

void mqtt_link_wait(mqtt_link *link, uint64_t backlog) {
    mqtt_publisher *publisher = &link->publisher;
    monitor_enter(&link->guard);
    while (live_last_event(publisher->state) > publisher->settled_event + backlog &&
           link->answered_ns && clock_now_ns() < link->answered_ns + PATIENCE_NS)
        monitor_wait_until(&link->guard, link->answered_ns + PATIENCE_NS);
    monitor_leave(&link->guard);
}

void mqtt_link_close(mqtt_link *link) {
    if (!link)
        return;
    monitor_enter(&link->guard);
    link->closed_ns = clock_now_ns();
    pthread_cond_broadcast(&link->guard.changed);
    /* The thread keeps to its own limits, but cannot cut a connect short. */
    while (link->worker.started && !link->has_ended && !link->is_abandoned) {
        monitor_wait_until(&link->guard, clock_now_ns() + IDLE_WAIT_MS * NS_PER_MS);
        link->is_abandoned =
            link->connecting_ns &&
            clock_now_ns() - later_ns(link->connecting_ns, link->closed_ns) > FAREWELL_NS;
    }
    const mqtt_publisher *publisher = &link->publisher;
    const bool is_abandoned = link->is_abandoned;
    if (is_abandoned) {
        mqtt_session unanswered = {0};
        session_fail(&unanswered, TOO_LATE);
        tell_of_failure(link, &unanswered);
        pthread_detach(link->worker.handle);
    }
    tell_of_losses(link, publisher->lost_events + live_last_event(publisher->state) -
                             publisher->settled_event);
    monitor_leave(&link->guard);
    if (!is_abandoned) {
        thread_join(&link->worker);
        free_link(link);
    }
}
