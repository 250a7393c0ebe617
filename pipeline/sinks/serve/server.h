/* The HTTP server: one thread for every connection, which never waits for any of them. */
#ifndef SACCADE_SINKS_SERVE_SERVER_H
#define SACCADE_SINKS_SERVE_SERVER_H

#include "pipeline/sinks/live/thumbnails.h"
#include "pipeline/sinks/serve/access.h"
#include "pipeline/sinks/serve/history.h"

#include <saccade/report.h>

/* What it serves. All of it outlasts the server. */
typedef struct {
    live_state *state;
    thumbnail_store *thumbnails;
    history_reader *history;
    const saccade_report *report;
} web_content;

typedef struct web_server web_server;

/* Listens, which sets the port in `rules`. Close the server even if this fails. */
saccade_status web_server_open(access_rules *rules, const web_content *content, web_server **opened,
                               saccade_error *error);

/* Gives the open streams a moment to send their last events. */
void web_server_close(web_server *server);

#endif
