/* Responses that wait for the run: a snapshot, MJPEG, server-sent events and the history. A client
 * with nothing to send is parked. One that does not read asks for nothing, so it costs nothing. */
#ifndef SACCADE_SINKS_SERVE_FEEDS_H
#define SACCADE_SINKS_SERVE_FEEDS_H

#include "pipeline/sinks/serve/client.h"

/* These park the client, and are called again for the same request once it is resumed. */
mhd_result feed_snapshot(web_client *client, size_t source, live_item picture);
mhd_result feed_visits(web_client *client);
mhd_result feed_thumbnail(web_client *client);

mhd_result feed_pictures(web_client *client, size_t source);
mhd_result feed_events(web_client *client);

/* Resumes a parked client that has something to do. */
void feed_attend(web_client *client, int64_t now_ns);

/* When its request is over, however that came about. */
void feed_end(web_client *client);

#endif
