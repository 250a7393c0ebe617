#include "platform/os/event_fd.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

saccade_status event_fd_open(event_fd *wakeup, saccade_error *error) {
    wakeup->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    wakeup->open = wakeup->descriptor >= 0;
    if (!wakeup->open)
        return FAIL(error, SACCADE_ERROR_SYSTEM, "cannot make an eventfd: %s", strerror(errno));
    return SACCADE_OK;
}

void event_fd_close(event_fd *wakeup) {
    if (wakeup->open)
        close(wakeup->descriptor);
    wakeup->open = false;
}

void event_fd_signal(event_fd *wakeup) {
    if (!wakeup->open || atomic_exchange(&wakeup->signalled, true))
        return;
    const int earlier_errno = errno;
    eventfd_write(wakeup->descriptor, 1);
    errno = earlier_errno;
}

void event_fd_clear(event_fd *wakeup) {
    eventfd_t signals;
    eventfd_read(wakeup->descriptor, &signals);
    wakeup->signalled = false;
}

void event_fd_wait(event_fd *wakeup, int64_t until_ns) {
    const int64_t left_ns = until_ns - clock_now_ns();
    /* The kernel lets a poll run a thousandth over, so it is aimed short. */
    const struct timespec pause = clock_timespec(left_ns > 0 ? left_ns - left_ns / 512 : 0);
    struct pollfd watched = {.fd = wakeup->descriptor, .events = POLLIN};
    if (ppoll(&watched, 1, until_ns == FOR_EVER ? NULL : &pause, NULL) > 0)
        event_fd_clear(wakeup);
}
