/* The server's connections. Only its own thread touches them. */
#ifndef SACCADE_SINKS_SERVE_CLIENT_H
#define SACCADE_SINKS_SERVE_CLIENT_H

#include "pipeline/sinks/live/thumbnails.h"
#include "pipeline/sinks/serve/access.h"
#include "pipeline/sinks/serve/history.h"
#include "pipeline/sinks/serve/metrics.h"

#include <microhttpd.h>
#include <saccade/report.h>

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result mhd_result;
#else
typedef int mhd_result;
#endif

/* clang-format off */
#define MICROHTTPD_FUNCTIONS(X) \
    X(add_response_header) X(basic_auth_get_username_password) X(create_response_from_buffer) \
    X(create_response_from_callback) X(destroy_response) X(free) X(get_connection_info) \
    X(get_connection_values) X(get_daemon_info) X(get_timeout) X(lookup_connection_value) \
    X(queue_response) X(resume_connection) X(run) X(start_daemon) X(stop_daemon) \
    X(suspend_connection)
/* clang-format on */
#define MICROHTTPD_DECLARE(name) __typeof__(MHD_##name) *(name);

/* libmicrohttpd, which the first server loads. */
extern struct microhttpd_functions { MICROHTTPD_FUNCTIONS(MICROHTTPD_DECLARE) } mhd;

enum {
    MAX_CONNECTIONS = 64,
    MAX_VIEWERS = 48, /* so that streams leave room for /health and /metrics */
    MAX_REQUEST_BYTES = 8192,
    IDLE_SECONDS = 10
};

/* What all connections share. */
typedef struct {
    access_rules rules;
    live_state *state;
    thumbnail_store *thumbnails;
    history_reader *history;
    const saccade_report *report;
    int64_t started_ns; /* since 1970 */
    server_counts counts;
    bool is_closing;
} web_site;

typedef enum {
    FEED_NONE = 0,
    FEED_SNAPSHOT,
    FEED_PICTURES,
    FEED_EVENTS,
    FEED_HISTORY
} feed_kind;

typedef struct {
    web_site *site;
    struct MHD_Connection *connection; /* NULL for a free place */
    int descriptor;
    int64_t awaited_since_ns; /* when it could begin to send its next request; 0 within one */

    feed_kind feed;
    size_t source;
    live_item picture;
    history_job job;
    uint64_t last_notes[SACCADE_MAX_SOURCES];
    uint64_t last_number; /* of the picture or event that it has */
    bool is_parked;       /* suspended, until its feed has more */
    bool has_hung_up;
    int64_t fed_ns;
    byte_buffer item, outgoing;
    size_t sent;
} web_client;

#endif
