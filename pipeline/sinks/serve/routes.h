/* Which requests are refused, and what the others get. */
#ifndef SACCADE_SINKS_SERVE_ROUTES_H
#define SACCADE_SINKS_SERVE_ROUTES_H

#include "pipeline/sinks/serve/client.h"

/* Once the headers are in. It queues a refusal, or nothing. */
mhd_result routes_screen(web_client *client, const char *method, const char *path);

mhd_result routes_answer(web_client *client, const char *path);

#endif
