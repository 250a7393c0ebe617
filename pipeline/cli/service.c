#include "service.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    FEEDS_PER_TIMEOUT = 4
};

static bool send_state(const service_link *service, const char *state) {
    return sendto(service->descriptor, state, strlen(state), MSG_DONTWAIT | MSG_NOSIGNAL,
                  (const struct sockaddr *)&service->address, service->address_size) >= 0;
}

void service_open(service_link *service) {
    *service = (service_link){.descriptor = -1, .address.sun_family = AF_UNIX};
    const char *path = getenv("NOTIFY_SOCKET");
    const size_t length = path ? strlen(path) : 0;
    if (!length || length >= sizeof service->address.sun_path)
        return;
    memcpy(service->address.sun_path, path, length);
    if (path[0] == '@') /* an abstract socket */
        service->address.sun_path[0] = 0;
    service->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    service->descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const char *timeout_us = getenv("WATCHDOG_USEC"), *watched = getenv("WATCHDOG_PID");
    if (timeout_us && (!watched || strtol(watched, NULL, 10) == getpid()))
        service->feed_period_ns =
            (int64_t)(strtoull(timeout_us, NULL, 10) * 1000) / FEEDS_PER_TIMEOUT;
}

void service_note(service_link *service, const saccade_result *result) {
    if (service->descriptor < 0 || result->status == SACCADE_DROPPED ||
        result->status == SACCADE_FAILED)
        return;
    if (!service->is_ready)
        service->is_ready = send_state(service, "READY=1");
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const int64_t now_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    const bool is_due = !service->fed_ns || now_ns - service->fed_ns >= service->feed_period_ns;
    if (service->feed_period_ns > 0 && is_due && send_state(service, "WATCHDOG=1"))
        service->fed_ns = now_ns;
}

void service_close(service_link *service) {
    if (service->descriptor < 0)
        return;
    send_state(service, "STOPPING=1");
    close(service->descriptor);
    service->descriptor = -1;
}
