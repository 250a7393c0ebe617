/* HOST:PORT, as a setting, a URL or a Host header gives it. */
#ifndef SACCADE_SINKS_LIVE_ENDPOINT_H
#define SACCADE_SINKS_LIVE_ENDPOINT_H

#include <stdbool.h>
#include <stddef.h>

enum {
    HOST_BYTES = 256,
    NO_PORT = -1
};

typedef struct {
    char host[HOST_BYTES]; /* without an IPv6 address's brackets; may be empty */
    int port;              /* or NO_PORT */
} endpoint;

/* Reads `length` bytes of HOST, HOST:PORT, [IPV6] or [IPV6]:PORT. False for anything else. */
bool endpoint_parse(const char *text, size_t length, endpoint *parsed);

typedef struct {
    char text[HOST_BYTES + 16];
} endpoint_name;

/* HOST:PORT again, for messages. */
endpoint_name endpoint_describe(const endpoint *place);

#endif
