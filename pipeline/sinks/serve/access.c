#include "pipeline/sinks/serve/access.h"

#include "platform/base/error.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    LOOPBACK_NETWORK = 127,
    /* The system's own grows to megabytes, in which a slow viewer would fall seconds behind. */
    SEND_BUFFER_BYTES = 128 << 10
};

static const char NAME_SEPARATORS[] = ", ";

static bool is_loopback(int family, const void *address) {
    return family == AF_INET ? *(const uint8_t *)address == LOOPBACK_NETWORK
                             : memcmp(address, &in6addr_loopback, sizeof in6addr_loopback) == 0;
}

static saccade_status parse_target(const char *target, endpoint *place, saccade_error *error) {
    char text[HOST_BYTES + 1];
    snprintf(text, sizeof text, "%s%s", strchr(target, ':') ? "" : ":", target);
    if (!endpoint_parse(text, strlen(text), place) || place->port == NO_PORT)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "serve takes PORT or HOST:PORT, such as 8080, 0.0.0.0:8080 or [::1]:8080");
    if (!place->host[0])
        snprintf(place->host, sizeof place->host, "127.0.0.1");
    return SACCADE_OK;
}

static saccade_status resolve(access_rules *rules, saccade_error *error) {
    char port[16];
    snprintf(port, sizeof port, "%d", rules->place.port);
    struct addrinfo *found;
    const int failure = getaddrinfo(rules->place.host, port,
                                    &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    /* No wrong setting, so the service tries again: at boot the resolver may not be up. */
    if (failure)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot serve on %s: %s", rules->place.host,
                    gai_strerror(failure));
    /* Of a name's addresses, every client can reach an IPv4 one. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    rules->address_size = chosen->ai_addrlen;
    memcpy(&rules->address, chosen->ai_addr, chosen->ai_addrlen);
    const struct sockaddr_in *ipv4 = (const void *)chosen->ai_addr;
    const struct sockaddr_in6 *ipv6 = (const void *)chosen->ai_addr;
    rules->is_loopback = chosen->ai_family == AF_INET ? is_loopback(AF_INET, &ipv4->sin_addr)
                                                      : is_loopback(AF_INET6, &ipv6->sin6_addr);
    freeaddrinfo(found);
    return SACCADE_OK;
}

static saccade_status list_names(access_rules *rules, const char *more_names,
                                 saccade_error *error) {
    for (const char *name = more_names; *(name += strspn(name, NAME_SEPARATORS));) {
        const size_t length = strcspn(name, NAME_SEPARATORS);
        endpoint parsed;
        if (!endpoint_parse(name, length, &parsed) || strlen(parsed.host) != length)
            return FAIL(error, SACCADE_ERROR_USAGE,
                        "serve-hosts takes host names, with no scheme or port");
        name += length;
    }
    char machine[HOST_NAME_MAX + 1] = "";
    gethostname(machine, sizeof machine - 1);
    snprintf(rules->names, sizeof rules->names, "localhost,%s,%s,%s.local,%s", rules->place.host,
             machine, machine, more_names);
    return SACCADE_OK;
}

saccade_status access_decide(const char *target, const char *token_path, const char *more_names,
                             access_rules *rules, saccade_error *error) {
    TRY(parse_target(target, &rules->place, error));
    TRY(resolve(rules, error));
    TRY(secret_read("serve-token-file", token_path, TOKEN_VARIABLE, rules->token, error));
    if (!rules->is_loopback && !rules->token[0])
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "other machines can reach %s, so serving there needs a token: put one in a "
                    "file for --serve-token-file, or in " TOKEN_VARIABLE,
                    rules->place.host);
    return list_names(rules, more_names, error);
}

saccade_status access_listen(access_rules *rules, int *descriptor, saccade_error *error) {
    const int listener =
        socket(rules->address.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr *address = (struct sockaddr *)&rules->address;
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        setsockopt(listener, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int)) ||
        bind(listener, address, rules->address_size) || listen(listener, SOMAXCONN) ||
        getsockname(listener, address, &rules->address_size)) {
        const int cause = errno;
        if (listener >= 0)
            close(listener);
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot serve on %s: %s",
                    endpoint_describe(&rules->place).text, strerror(cause));
    }
    /* The port lies at the same place in an IPv6 address. */
    struct sockaddr_in bound;
    memcpy(&bound, address, sizeof bound);
    rules->place.port = ntohs(bound.sin_port);
    *descriptor = listener;
    return SACCADE_OK;
}

static bool is_listed(const char *names, const char *host) {
    size_t host_length = strlen(host);
    if (host_length && host[host_length - 1] == '.')
        host_length--;
    while (*(names += strspn(names, NAME_SEPARATORS))) {
        const size_t length = strcspn(names, NAME_SEPARATORS);
        if (length == host_length && strncasecmp(names, host, length) == 0)
            return true;
        names += length;
    }
    return false;
}

/* Any port will do, since tunnels and containers change it. */
bool access_allows_host(const access_rules *rules, const char *header) {
    endpoint named;
    if (!header)
        return true;
    if (!endpoint_parse(header, strlen(header), &named))
        return false;
    const int family = strchr(named.host, ':') ? AF_INET6 : AF_INET;
    struct in6_addr address;
    const bool is_address = inet_pton(family, named.host, &address) == 1;
    return (is_address && (!rules->is_loopback || is_loopback(family, &address))) ||
           is_listed(rules->names, named.host);
}

bool access_is_token(const access_rules *rules, const char *offered) {
    const size_t length = strlen(rules->token);
    if (!offered || strlen(offered) != length)
        return false;
    volatile int difference = 0;
    for (size_t index = 0; index < length; index++)
        difference |= offered[index] ^ rules->token[index];
    return !difference;
}
