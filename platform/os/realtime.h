/* Scheduling that the system may deny. Each error says how to grant it. */
#ifndef SACCADE_PLATFORM_REALTIME_H
#define SACCADE_PLATFORM_REALTIME_H

#include <pthread.h>
#include <saccade/types.h>
#include <sched.h>
#include <stdbool.h>

typedef struct {
    int policy, priority;
    cpu_set_t cpus;
} thread_scheduling;

thread_scheduling realtime_get(pthread_t target);
void realtime_restore(pthread_t target, const thread_scheduling *earlier);

/* For a thread off the deadline path, which may have inherited a real-time priority. */
void realtime_leave(void);

saccade_status realtime_set_fifo(pthread_t target, int priority, saccade_error *error);
saccade_status realtime_set_cpus(pthread_t target, const cpu_set_t *cpus, saccade_error *error);

/* Locks the pages that the process has now, so call it after warming up. */
saccade_status realtime_lock_memory(saccade_error *error);

/* Lists such as "2,4-5". */
bool cpu_list_parse(const char *text, cpu_set_t *cpus);
void cpu_list_format(const cpu_set_t *cpus, char *text, size_t size);

#endif
