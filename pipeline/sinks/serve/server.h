/* The HTTP server: one thread for every connection, which never waits for any of them. */
#ifndef SACCADE_SINKS_SERVE_SERVER_H
#define SACCADE_SINKS_SERVE_SERVER_H

#include "pipeline/sinks/live/live_state.h"
#include "pipeline/sinks/serve/access.h"

#include <saccade/report.h>

typedef struct web_server web_server;

/* Listens, which sets the port in `rules`. Close the server even if this fails. */
saccade_status web_server_open(access_rules *rules, live_state *state, const saccade_report *report,
                               web_server **opened, saccade_error *error);

/* Gives the open streams a moment to send their last events. */
void web_server_close(web_server *server);

#endif
