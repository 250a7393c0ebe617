/* Where the server listens, and whom it answers. */
#ifndef SACCADE_SINKS_SERVE_ACCESS_H
#define SACCADE_SINKS_SERVE_ACCESS_H

#include "pipeline/sinks/live/endpoint.h"
#include "pipeline/sinks/live/secret.h"

#include <limits.h>
#include <sys/socket.h>

#define TOKEN_VARIABLE "SACCADE_SERVE_TOKEN"

typedef struct {
    endpoint place;
    struct sockaddr_storage address;
    socklen_t address_size;
    bool is_loopback;
    char token[SECRET_BYTES];              /* empty if none is needed */
    char names[PATH_MAX + 4 * HOST_BYTES]; /* that a Host header may have, with commas between */
} access_rules;

/* `target` is [HOST:]PORT. `token_path` and `more_names` may be empty. It refuses an address
 * beyond loopback that has no token. */
saccade_status access_decide(const char *target, const char *token_path, const char *more_names,
                             access_rules *rules, saccade_error *error);

/* Opens the listening socket. Port 0 in `rules` becomes the one that the system chose. */
saccade_status access_listen(access_rules *rules, int *descriptor, saccade_error *error);

/* A web page elsewhere can point a name of its own at this machine, and then read what a browser
 * here can. Its requests still carry that name. `header` may be NULL. */
bool access_allows_host(const access_rules *rules, const char *header);

/* Its time does not depend on how much of `offered` is right. `offered` may be NULL. */
bool access_is_token(const access_rules *rules, const char *offered);

#endif
