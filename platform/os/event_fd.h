/* Wakes the one thread that waits for news. It is a descriptor, so a caller can poll it too. */
#ifndef SACCADE_PLATFORM_EVENT_FD_H
#define SACCADE_PLATFORM_EVENT_FD_H

#include <saccade/types.h>
#include <stdatomic.h>
#include <stdbool.h>

#define FOR_EVER INT64_MAX

/* All zeros is a closed one, which may be signalled. */
typedef struct {
    int descriptor;
    bool open;
    atomic_bool signalled;
} event_fd;

saccade_status event_fd_open(event_fd *wakeup, saccade_error *error);
void event_fd_close(event_fd *wakeup);

/* Costs no system call while an earlier signal is pending. Safe in a signal handler. */
void event_fd_signal(event_fd *wakeup);

/* Forgets the signals so far. Look for the news afterwards, not before. */
void event_fd_clear(event_fd *wakeup);

/* Sleeps until a signal, which it clears, or until `until_ns` on the monotonic clock. It may return
 * early. */
void event_fd_wait(event_fd *wakeup, int64_t until_ns);

#endif
