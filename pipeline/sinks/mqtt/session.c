#include "pipeline/sinks/mqtt/session.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/library.h"

#include <errno.h>
#include <fcntl.h>
#include <mosquitto.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    AT_LEAST_ONCE = 1,
    KEEPALIVE_SECONDS = 15,
    HANDSHAKE_PAUSE_MS = 5,
    STRIKES_TO_REFUSE = 3
};

/* clang-format off */
#define MOSQUITTO_FUNCTIONS(X) \
    X(connack_string) X(connect) X(connect_callback_set) X(destroy) X(disconnect) X(lib_init) \
    X(log_callback_set) X(loop) X(message_callback_set) X(new) X(publish) X(publish_callback_set) \
    X(socket) X(strerror) X(subscribe) X(tls_set) X(username_pw_set) X(will_set)
/* clang-format on */
#define DECLARE(name) __typeof__(mosquitto_##name) *(name);
#define BIND(name) library_bind(&loader, "mosquitto_" #name, &libmosquitto.name);

static struct { MOSQUITTO_FUNCTIONS(DECLARE) } libmosquitto;
static library_loader loader;

static void load_once(void) {
    library_open(&loader, "libmosquitto.so.1");
    MOSQUITTO_FUNCTIONS(BIND)
    if (!loader.failure[0])
        libmosquitto.lib_init();
}

saccade_status session_load_library(saccade_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return loader.failure[0] ? FAIL(error, SACCADE_ERROR_USAGE,
                                    "mqtt needs the package libmosquitto1 (%s)", loader.failure)
                             : SACCADE_OK;
}

void session_fail(mqtt_session *session, const char *cause) {
    if (session->failure[0])
        return;
    size_t length = strlen(cause);
    length -= length && cause[length - 1] == '.';
    snprintf(session->failure, sizeof session->failure, "%.*s", (int)length, cause);
}

static bool check(mqtt_session *session, int code) {
    if (code != MOSQ_ERR_SUCCESS)
        session_fail(session, code == MOSQ_ERR_ERRNO       ? strerror(errno)
                              : code == MOSQ_ERR_KEEPALIVE ? "it stopped answering"
                                                           : libmosquitto.strerror(code));
    return !session->failure[0];
}

static void on_connect(struct mosquitto *client, void *argument, int refusal) {
    mqtt_session *session = argument;
    (void)client;
    if (refusal)
        session_fail(session, libmosquitto.connack_string(refusal));
    session->is_accepted = !refusal;
    session->answered_ns = clock_now_ns();
}

static void on_publish(struct mosquitto *client, void *argument, int message_id) {
    mqtt_session *session = argument;
    (void)client, (void)message_id;
    size_limit *limit = session->limit;
    session->answered_ns = clock_now_ns();
    session->unacknowledged--;
    if (session->probe_bytes > limit->taken_bytes)
        limit->taken_bytes = session->probe_bytes;
    if (limit->taken_bytes >= limit->suspect_bytes)
        limit->strikes = 0;
    session->probe_bytes = 0;
}

static void on_message(struct mosquitto *client, void *argument,
                       const struct mosquitto_message *message) {
    mqtt_session *session = argument;
    (void)client;
    /* The library ends a payload with a zero. */
    session->on_message(session->owner, message->topic, message->payload ? message->payload : "",
                        message->retain);
}

/* Only the library's log says what was wrong with a certificate. */
static void on_log(struct mosquitto *client, void *argument, int level, const char *message) {
    (void)client;
    if (level == MOSQ_LOG_ERR)
        session_fail(argument, message);
}

/* Without it, OpenSSL would ask the terminal for an encrypted key's passphrase. */
static int give_no_passphrase(char *buffer, int size, int is_writing, void *argument) {
    (void)is_writing, (void)argument;
    memset(buffer, 0, (size_t)size);
    return 0;
}

static const char *or_null(const char *text) {
    return text[0] ? text : NULL;
}

static bool configure(mqtt_session *session, const broker_options *broker, const char *will_topic) {
    static const char WILL[] = "offline";
    struct mosquitto *client = session->client;
    libmosquitto.connect_callback_set(client, on_connect);
    libmosquitto.publish_callback_set(client, on_publish);
    if (session->on_message)
        libmosquitto.message_callback_set(client, on_message);
    libmosquitto.log_callback_set(client, on_log);
    if (broker->user[0])
        check(session,
              libmosquitto.username_pw_set(client, broker->user, or_null(broker->password)));
    if (broker->uses_tls)
        check(session, libmosquitto.tls_set(client, broker->authority_path, NULL,
                                            or_null(broker->certificate_path),
                                            or_null(broker->key_path), give_no_passphrase));
    if (will_topic)
        check(session, libmosquitto.will_set(client, will_topic, (int)strlen(WILL), WILL,
                                             AT_LEAST_ONCE, true));
    return !session->failure[0];
}

/* The library's connect_async tries only a name's first address, and spins if TLS is refused. */
void session_connect(mqtt_session *session, const broker_options *broker, const char *client_id,
                     const char *will_topic) {
    session->client = libmosquitto.new(client_id, true, session);
    if (!session->client) {
        session_fail(session, strerror(errno));
        return;
    }
    if (!configure(session, broker, will_topic) ||
        !check(session, libmosquitto.connect(session->client, broker->place.host,
                                             broker->place.port, KEEPALIVE_SECONDS)))
        return;
    const int socket = libmosquitto.socket(session->client);
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    fcntl(socket, F_SETFD, FD_CLOEXEC);
}

bool session_run(mqtt_session *session, int wait_ms) {
    /* A broker holds back its further answers until TCP acknowledges the first, 40 ms later. */
    if (session->unacknowledged && !session->failure[0])
        setsockopt(libmosquitto.socket(session->client), IPPROTO_TCP, TCP_QUICKACK, &(int){1},
                   sizeof(int));
    if (session->failure[0] || !check(session, libmosquitto.loop(session->client, wait_ms, 1)))
        return false;
    /* Within a TLS handshake, the library's loop can return at once, again and again. */
    if (!session->is_accepted)
        poll(NULL, 0, HANDSHAKE_PAUSE_MS);
    else if (!session->unacknowledged)
        session->answered_ns = clock_now_ns();
    return true;
}

void session_subscribe(mqtt_session *session, const char *topic) {
    check(session, libmosquitto.subscribe(session->client, NULL, topic, 0));
}

bool session_needs_probe(const mqtt_session *session, const char *topic, size_t size) {
    const size_t bytes = strlen(topic) + size;
    return bytes > ORDINARY_MESSAGE_BYTES && bytes > session->limit->taken_bytes;
}

bool session_publish(mqtt_session *session, const char *topic, const void *payload, size_t size,
                     bool is_retained) {
    if (session->failure[0])
        return true;
    if (session_needs_probe(session, topic, size)) {
        const size_t bytes = strlen(topic) + size, refused = session->limit->refused_bytes;
        if (refused && bytes >= refused)
            return false;
        session->probe_bytes = bytes;
    }
    session->unacknowledged++;
    check(session, libmosquitto.publish(session->client, NULL, topic, (int)size, payload,
                                        AT_LEAST_ONCE, is_retained));
    return true;
}

bool session_close(mqtt_session *session, bool cancels_will) {
    size_limit *limit = session->limit;
    if (cancels_will)
        libmosquitto.disconnect(session->client);
    libmosquitto.destroy(session->client);
    session->client = NULL;
    if (!session->failure[0] || !session->probe_bytes)
        return false;
    limit->suspect_bytes = session->probe_bytes;
    if (++limit->strikes == STRIKES_TO_REFUSE)
        *limit =
            (size_limit){.taken_bytes = limit->taken_bytes, .refused_bytes = session->probe_bytes};
    return true;
}
