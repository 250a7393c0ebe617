#include "pipeline/sinks/serve/server.h"

#include "pipeline/sinks/serve/feeds.h"
#include "pipeline/sinks/serve/routes.h"
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/library.h"
#include "platform/os/realtime.h"
#include "platform/os/thread.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#define FAREWELL_NS (500 * NS_PER_MS)

enum {
    TICK_MS = 250,
    CONNECTION_BYTES = 4 * MAX_REQUEST_BYTES /* the library's buffers, for both directions */
};

struct web_server {
    web_site site;
    web_client clients[MAX_CONNECTIONS];
    struct MHD_Daemon *daemon;
    int wake_descriptor;
    atomic_bool should_close;
    thread worker;
};

struct microhttpd_functions mhd;
static library_loader loader;

static void load_once(void) {
#define BIND(name) library_bind(&loader, "MHD_" #name, &mhd.name);
    library_open(&loader, "libmicrohttpd.so.12");
    MICROHTTPD_FUNCTIONS(BIND)
}

static void open_client(web_server *server, struct MHD_Connection *connection, void **context) {
    for (web_client *client = server->clients; client < server->clients + MAX_CONNECTIONS; client++)
        if (!client->connection) {
            const union MHD_ConnectionInfo *socket =
                mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
            *client = (web_client){.site = &server->site,
                                   .connection = connection,
                                   .descriptor = socket->connect_fd,
                                   .awaited_since_ns = clock_now_ns()};
            *context = client;
            server->site.counts.connections++;
            return;
        }
}

static void on_connection(void *argument, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode change) {
    web_server *server = argument;
    web_client *client = *context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        open_client(server, connection, context);
    } else if (client) {
        feed_end(client);
        *client = (web_client){0};
        server->site.counts.connections--;
    }
}

/* The library calls first with the headers. Only an answer to a later call keeps the connection. */
static mhd_result on_request(void *argument, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *upload,
                             size_t *upload_size, /* NOLINT(readability-non-const-parameter) */
                             void **request) {
    (void)argument, (void)version, (void)upload, (void)upload_size;
    web_client *client =
        mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!client)
        return MHD_NO;
    if (*request)
        return routes_answer(client, path);
    *request = client;
    client->awaited_since_ns = 0;
    return routes_screen(client, method, path);
}

static void on_request_end(void *argument, struct MHD_Connection *connection, void **request,
                           enum MHD_RequestTerminationCode reason) {
    (void)argument, (void)connection, (void)reason;
    web_client *client = *request;
    if (!client)
        return;
    feed_end(client);
    client->awaited_since_ns = clock_now_ns();
    *request = NULL;
}

static void attend_to_clients(web_server *server) {
    const int64_t now_ns = clock_now_ns();
    for (web_client *client = server->clients; client < server->clients + MAX_CONNECTIONS;
         client++) {
        /* The library's own timeout starts anew with each byte of a request that never ends. */
        if (client->awaited_since_ns && now_ns - client->awaited_since_ns > IDLE_SECONDS * NS_PER_S)
            shutdown(client->descriptor, SHUT_RDWR);
        feed_attend(client, now_ns);
    }
}

static void serve_once(web_server *server) {
    attend_to_clients(server);
    mhd.run(server->daemon);
    const union MHD_DaemonInfo *sockets =
        mhd.get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD);
    struct pollfd watched[] = {{.fd = sockets->epoll_fd, .events = POLLIN},
                               {.fd = server->wake_descriptor, .events = POLLIN}};
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    if (mhd.get_timeout(server->daemon, &timeout_ms) != MHD_YES || timeout_ms > TICK_MS)
        timeout_ms = TICK_MS;
    const bool is_done = server->site.is_closing && !server->site.counts.viewers;
    if (!is_done && poll(watched, 2, (int)timeout_ms) > 0 && watched[1].revents)
        eventfd_read(server->wake_descriptor, &(eventfd_t){0});
}

static void *serve_until_closed(void *argument) {
    web_server *server = argument;
    realtime_leave();
    while (!server->should_close)
        serve_once(server);
    /* From here on nobody is parked, which the library demands before it stops. */
    history_stop(server->site.history);
    server->site.is_closing = true;
    const int64_t limit_ns = clock_now_ns() + FAREWELL_NS;
    do
        serve_once(server);
    while (server->site.counts.viewers && clock_now_ns() < limit_ns);
    return NULL;
}

saccade_status web_server_open(access_rules *rules, const web_content *content, web_server **opened,
                               saccade_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (loader.failure[0])
        return FAIL(error, SACCADE_ERROR_USAGE, "serve needs the package libmicrohttpd12 (%s)",
                    loader.failure);
    web_server *server = *opened = calloc(1, sizeof *server);
    if (!server)
        return FAIL_MEMORY(error, "the server");
    server->wake_descriptor = live_news_descriptor(content->state);
    int listener;
    TRY(access_listen(rules, &listener, error));
    server->site = (web_site){.rules = *rules,
                              .state = content->state,
                              .thumbnails = content->thumbnails,
                              .history = content->history,
                              .report = content->report,
                              .started_ns = clock_utc_ns_at(clock_now_ns())};
    /* clang-format off */
    server->daemon = mhd.start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, NULL,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
        MHD_OPTION_END);
    /* clang-format on */
    if (!server->daemon)
        return FAIL(error, SACCADE_ERROR_SYSTEM, "libmicrohttpd cannot start: %s", strerror(errno));
    return thread_start(&server->worker, "saccade-serve", serve_until_closed, server, error);
}

void web_server_close(web_server *server) {
    if (!server)
        return;
    server->should_close = true;
    eventfd_write(server->wake_descriptor, 1);
    thread_join(&server->worker);
    if (server->daemon)
        mhd.stop_daemon(server->daemon);
    free(server);
}
