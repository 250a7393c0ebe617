#ifndef SACCADE_PLATFORM_CLOCK_H
#define SACCADE_PLATFORM_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* On CLOCK_MONOTONIC. It is a function, so that tests can link a clock that they move. */
int64_t clock_now_ns(void);

/* The date of a moment on that clock, since 1970. */
int64_t clock_utc_ns_at(int64_t monotonic_ns);

/* The time for which the calling thread has had a CPU. */
int64_t clock_thread_cpu_ns(void);

static inline int64_t later_ns(int64_t one_ns, int64_t other_ns) {
    return one_ns > other_ns ? one_ns : other_ns;
}

static inline struct timespec clock_timespec(int64_t ns) {
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

#endif
