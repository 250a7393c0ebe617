/* Tells systemd that the run is ready and still alive, by the datagrams of sd_notify(3). The
 * program does this and not the library, whose host may be a service of its own. */
#ifndef SACCADE_CLI_SERVICE_H
#define SACCADE_CLI_SERVICE_H

#include <saccade/types.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

typedef struct {
    int descriptor; /* -1 if nobody listens */
    struct sockaddr_un address;
    socklen_t address_size;
    int64_t feed_period_ns; /* 0 without a watchdog */
    int64_t fed_ns;
    bool is_ready;
} service_link;

/* Follows NOTIFY_SOCKET, WATCHDOG_USEC and WATCHDOG_PID. */
void service_open(service_link *service);

/* Only a frame that was searched for faces counts as life. It never blocks. */
void service_note(service_link *service, const saccade_result *result);

void service_close(service_link *service);

#endif
