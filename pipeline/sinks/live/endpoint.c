#include "pipeline/sinks/live/endpoint.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-" DIGITS

static bool parse_port(const char *text, int *port) {
    if (!text[0] || text[strspn(text, DIGITS)])
        return false;
    const unsigned long number = strtoul(text, NULL, 10);
    *port = (int)number;
    return number <= UINT16_MAX;
}

bool endpoint_parse(const char *text, size_t length, endpoint *parsed) {
    char whole[HOST_BYTES];
    if (length >= sizeof whole)
        return false;
    memcpy(whole, text, length);
    whole[length] = 0;
    const bool bracketed = whole[0] == '[';
    const char *host = whole + bracketed;
    const size_t host_length = strspn(host, bracketed ? NAME_CHARACTERS ":%" : NAME_CHARACTERS);
    if (bracketed && host[host_length] != ']')
        return false;
    *parsed = (endpoint){.port = NO_PORT};
    memcpy(parsed->host, host, host_length);
    const char *rest = host + host_length + bracketed;
    return !rest[0] || (rest[0] == ':' && parse_port(rest + 1, &parsed->port));
}

endpoint_name endpoint_describe(const endpoint *place) {
    endpoint_name name;
    snprintf(name.text, sizeof name.text, strchr(place->host, ':') ? "[%s]:%d" : "%s:%d",
             place->host, place->port);
    return name;
}
