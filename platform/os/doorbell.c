#include "platform/os/doorbell.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

saccade_status doorbell_open(doorbell *bell, saccade_error *error) {
    bell->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bell->open = bell->descriptor >= 0;
    if (!bell->open)
        return FAIL(error, SACCADE_ERROR_SYSTEM, "cannot make an eventfd: %s", strerror(errno));
    return SACCADE_OK;
}

void doorbell_close(doorbell *bell) {
    if (bell->open)
        close(bell->descriptor);
    bell->open = false;
}

void doorbell_ring(doorbell *bell) {
    if (!bell->open || atomic_exchange(&bell->rung, true))
        return;
    const int earlier_errno = errno;
    eventfd_write(bell->descriptor, 1);
    errno = earlier_errno;
}

void doorbell_answer(doorbell *bell) {
    eventfd_t rings;
    eventfd_read(bell->descriptor, &rings);
    bell->rung = false;
}

void doorbell_wait(doorbell *bell, int64_t until_ns) {
    const int64_t left_ns = until_ns - clock_now_ns();
    /* The kernel lets a poll run a thousandth over, so it is aimed short. */
    const struct timespec pause = clock_timespec(left_ns > 0 ? left_ns - left_ns / 512 : 0);
    struct pollfd watched = {.fd = bell->descriptor, .events = POLLIN};
    if (ppoll(&watched, 1, until_ns == FOR_EVER ? NULL : &pause, NULL) > 0)
        doorbell_answer(bell);
}
