/* Threads of the library's own, and how long a thread has waited for a CPU. */
#ifndef SACCADE_PLATFORM_THREAD_H
#define SACCADE_PLATFORM_THREAD_H

#include <pthread.h>
#include <saccade/types.h>
#include <stdbool.h>

/* All zeros is one that was never started. */
typedef struct {
    pthread_t handle;
    bool started;
    size_t stack_bytes; /* set before the start; 0 for a small stack */
} thread;

/* It takes no signals, which stay the application's. */
saccade_status thread_start(thread *started, const char *name, void *(*run)(void *), void *argument,
                            saccade_error *error);
void thread_join(thread *running);

/* A lock, and a condition for any change to what it guards. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
} monitor;

/* The lock passes a waiter's priority on, so that a sink cannot hold up a real-time thread. */
void monitor_init(monitor *guard);
void monitor_destroy(monitor *guard);
void monitor_enter(monitor *guard);
void monitor_wait(monitor *guard);
void monitor_wait_until(monitor *guard, int64_t time_ns);
void monitor_leave(monitor *guard);
void monitor_leave_and_wake(monitor *guard);

/* Sets `closing` under the guard, and waits for the thread that watches it to end. */
void thread_close(thread *running, monitor *guard, bool *closing);

/* All zeros is a closed one. */
typedef struct {
    pthread_t owner;
    int descriptor;
    bool open;
} preemption_meter;

/* The time that the calling thread has spent ready to run without a CPU; 0 if the kernel keeps
 * none. */
int64_t preemption_read_ns(preemption_meter *meter);
void preemption_close(preemption_meter *meter);

static inline void spin_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
