#include "pipeline/sinks/mqtt/link.h"

#include "pipeline/sinks/mqtt/publisher.h"
#include "platform/clock.h"
#include "platform/error.h"
#include "platform/realtime.h"
#include "platform/thread.h"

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
#define FAREWELL_NS (2 * NS_PER_S)

struct mqtt_link {
    broker_options broker;
    mqtt_publisher publisher;
    void (*tell)(void *listener, run_event event);
    void *listener;
    char told_failure[sizeof((mqtt_session *)NULL)->failure];
    bool has_told_of_rival;
    uint64_t told_lost_events;

    _Atomic int64_t closing_limit_ns; /* 0 until the close */
    monitor guard;
    bool is_connecting, has_ended;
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
    kind = link->closing_limit_ns ? NULL : kind;
    link->tell(link->listener, (run_event){.kind = kind, .count = count, .message = message});
}

static void tell_of_failure(mqtt_link *link, const mqtt_session *session) {
    if (strcmp(session->failure, link->told_failure) != 0)
        tell(link, "mqtt_outage", 0, "%s the MQTT broker %s: %s%s",
             session->is_accepted ? "lost" : "cannot join",
             endpoint_describe(&link->broker.place).text, session->failure,
             link->closing_limit_ns ? "" : "; trying again");
    memcpy(link->told_failure, session->failure, sizeof link->told_failure);
}

static void tell_of_losses(mqtt_link *link, uint64_t lost_events) {
    const uint64_t count = lost_events - link->told_lost_events;
    if (count)
        tell(link, "mqtt_gap", count,
             "%" PRIu64 " of the visits' events did not reach the MQTT broker", count);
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

static bool run_session(const mqtt_link *link, mqtt_session *session) {
    const int64_t limit_ns = link->closing_limit_ns;
    if (limit_ns && clock_now_ns() > limit_ns)
        session_fail(session, "it did not answer before the run ended");
    return session_run(session);
}

static bool await_acceptance(const mqtt_link *link, mqtt_session *session) {
    const int64_t limit_ns = clock_now_ns() + ACCEPTANCE_NS;
    while (run_session(link, session) && !session->is_accepted)
        if (clock_now_ns() > limit_ns)
            session_fail(session, "it does not answer");
    return !session->failure[0];
}

/* True if the run ended, and the broker has all of it. */
static bool publish_until_over(mqtt_link *link, mqtt_session *session) {
    bool has_said_farewell = false;
    tell(link, link->told_failure[0] ? "mqtt_outage" : NULL, 0,
         "publishing to the MQTT broker %s under %s", endpoint_describe(&link->broker.place).text,
         link->broker.prefix);
    link->told_failure[0] = 0;
    publisher_begin(&link->publisher, session);
    do {
        if (session->unacknowledged)
            continue;
        if (has_said_farewell)
            return true;
        /* Read first, so that the round sees all that came before the close. */
        const bool is_closing = link->closing_limit_ns;
        if (!publisher_send_round(&link->publisher, session) && is_closing) {
            publisher_send_farewell(&link->publisher, session);
            has_said_farewell = true;
        }
        tell_of_losses(link, link->publisher.lost_events);
        tell_of_rival(link);
    } while (run_session(link, session));
    return false;
}

/* False if the link was abandoned meanwhile. */
static bool connect_session(mqtt_link *link, mqtt_session *session) {
    monitor_enter(&link->guard);
    link->is_connecting = true;
    monitor_leave_and_wake(&link->guard);
    session_connect(session, &link->broker, link->publisher.instance,
                    topic_of(link->broker.prefix, NULL, "available").text);
    monitor_enter(&link->guard);
    link->is_connecting = false;
    const bool is_abandoned = link->is_abandoned;
    monitor_leave(&link->guard);
    return !is_abandoned;
}

static void wait_to_retry(mqtt_link *link, int64_t delay_ns) {
    const int64_t until_ns = clock_now_ns() + delay_ns;
    monitor_enter(&link->guard);
    while (!link->closing_limit_ns && clock_now_ns() < until_ns)
        monitor_wait_until(&link->guard, until_ns);
    monitor_leave(&link->guard);
}

static void free_link(mqtt_link *link) {
    bytes_free(&link->publisher.payload);
    monitor_destroy(&link->guard);
    free(link);
}

/* A run that ends between two tries gets one more. */
static void *stay_joined(void *argument) {
    mqtt_link *link = argument;
    realtime_leave();
    int64_t delay_ns = FIRST_RETRY_NS;
    for (bool is_last_try = false, is_done = false; !is_last_try && !is_done;) {
        mqtt_session session = {.on_message = publisher_receive, .owner = &link->publisher};
        const int64_t began_ns = clock_now_ns();
        is_last_try = link->closing_limit_ns;
        if (!connect_session(link, &session)) {
            session_close(&session, false);
            free_link(link);
            return NULL;
        }
        is_done = await_acceptance(link, &session) && publish_until_over(link, &session);
        session_close(&session, is_done);
        if (!is_done)
            tell_of_failure(link, &session);
        if (session.is_accepted && clock_now_ns() - began_ns > LAST_RETRY_NS)
            delay_ns = FIRST_RETRY_NS;
        wait_to_retry(link, delay_ns);
        delay_ns = 2 * delay_ns < LAST_RETRY_NS ? 2 * delay_ns : LAST_RETRY_NS;
        is_done |= link->closing_limit_ns && clock_now_ns() > link->closing_limit_ns;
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
    link->tell = options->tell;
    link->listener = options->listener;
    mqtt_publisher *publisher = &link->publisher;
    publisher->state = options->state;
    publisher->prefix = link->broker.prefix;
    publisher->pictured = options->pictured;
    snprintf(publisher->discovery_prefix, sizeof publisher->discovery_prefix, "%s",
             options->discovery_prefix);
    snprintf(publisher->instance, sizeof publisher->instance, "saccade%08" PRIx32, chance);
    return thread_start(&link->worker, "saccade-mqtt", stay_joined, link, error);
}

void mqtt_link_close(mqtt_link *link) {
    if (!link)
        return;
    const int64_t limit_ns = clock_now_ns() + FAREWELL_NS;
    monitor_enter(&link->guard);
    link->closing_limit_ns = limit_ns;
    pthread_cond_broadcast(&link->guard.changed);
    while (link->worker.started && !link->has_ended && clock_now_ns() < limit_ns)
        monitor_wait_until(&link->guard, limit_ns);
    while (link->worker.started && !link->has_ended && !link->is_connecting)
        monitor_wait(&link->guard);
    const mqtt_publisher *publisher = &link->publisher;
    const bool is_abandoned = link->is_abandoned = link->is_connecting;
    if (is_abandoned) {
        pthread_detach(link->worker.handle);
        tell_of_failure(link, &(mqtt_session){.failure = "it did not answer before the run ended"});
    }
    tell_of_losses(link, publisher->lost_events + live_last_visit_event(publisher->state) -
                             publisher->acknowledged_event);
    monitor_leave(&link->guard);
    if (!is_abandoned) {
        thread_join(&link->worker);
        free_link(link);
    }
}
