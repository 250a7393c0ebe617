/* Wakes the one thread that waits for news. It is a descriptor, so a caller can poll it too. */
#ifndef SACCADE_PLATFORM_DOORBELL_H
#define SACCADE_PLATFORM_DOORBELL_H

#include <saccade/types.h>
#include <stdatomic.h>
#include <stdbool.h>

#define FOR_EVER INT64_MAX

/* All zeros is a closed one, which may be rung. */
typedef struct {
    int descriptor;
    bool open;
    atomic_bool rung;
} doorbell;

saccade_status doorbell_open(doorbell *bell, saccade_error *error);
void doorbell_close(doorbell *bell);

/* Costs no system call while an earlier ring is unanswered. Safe in a signal handler. */
void doorbell_ring(doorbell *bell);

/* Forgets the rings so far. Look for the news afterwards, not before. */
void doorbell_answer(doorbell *bell);

/* Sleeps until a ring, which it answers, or until `until_ns` on the monotonic clock. It may return
 * early. */
void doorbell_wait(doorbell *bell, int64_t until_ns);

#endif
