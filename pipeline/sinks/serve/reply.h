/* Responses, each with the headers that all of them need. */
#ifndef SACCADE_SINKS_SERVE_REPLY_H
#define SACCADE_SINKS_SERVE_REPLY_H

#include "pipeline/sinks/serve/client.h"

/* Queues `response`, which may be NULL if memory ran out, and gives it up. */
mhd_result reply_with(web_client *client, unsigned status, const char *type,
                      struct MHD_Response *response);

/* Copies `body`. */
mhd_result reply_bytes(web_client *client, unsigned status, const char *type,
                       const byte_buffer *body);

/* `message` is a literal. */
mhd_result reply_error(web_client *client, unsigned status, const char *message);

/* The same, counted as a refusal. */
mhd_result reply_refusal(web_client *client, unsigned status, const char *message);

#endif
