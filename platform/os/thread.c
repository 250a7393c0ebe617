#include "platform/os/thread.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Small, since locking memory makes all of it resident. */
enum {
    STACK_BYTES = 1 << 20
};

saccade_status thread_start(thread *started, const char *name, void *(*run)(void *), void *argument,
                            saccade_error *error) {
    pthread_attr_t attributes;
    sigset_t blocked, earlier;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes,
                              started->stack_bytes ? started->stack_bytes : STACK_BYTES);
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &earlier);
    const int failure = pthread_create(&started->handle, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    pthread_attr_destroy(&attributes);
    if (failure)
        return FAIL(error, SACCADE_ERROR_SYSTEM, "cannot start the thread %s: %s", name,
                    strerror(failure));
    pthread_setname_np(started->handle, name);
    started->started = true;
    return SACCADE_OK;
}

void thread_join(thread *running) {
    if (running->started)
        pthread_join(running->handle, NULL);
    running->started = false;
}

void monitor_init(monitor *guard) {
    pthread_mutexattr_t lock;
    pthread_mutexattr_init(&lock);
    pthread_mutexattr_setprotocol(&lock, PTHREAD_PRIO_INHERIT);
    if (pthread_mutex_init(&guard->lock, &lock) != 0)
        pthread_mutex_init(&guard->lock, NULL);
    pthread_mutexattr_destroy(&lock);
    pthread_condattr_t condition;
    pthread_condattr_init(&condition);
    pthread_condattr_setclock(&condition, CLOCK_MONOTONIC);
    pthread_cond_init(&guard->changed, &condition);
    pthread_condattr_destroy(&condition);
}

void monitor_destroy(monitor *guard) {
    pthread_cond_destroy(&guard->changed);
    pthread_mutex_destroy(&guard->lock);
}

void monitor_enter(monitor *guard) {
    pthread_mutex_lock(&guard->lock);
}

void monitor_wait(monitor *guard) {
    pthread_cond_wait(&guard->changed, &guard->lock);
}

void monitor_wait_until(monitor *guard, int64_t time_ns) {
    const struct timespec until = clock_timespec(time_ns);
    pthread_cond_timedwait(&guard->changed, &guard->lock, &until);
}

void monitor_leave(monitor *guard) {
    pthread_mutex_unlock(&guard->lock);
}

void monitor_leave_and_wake(monitor *guard) {
    pthread_mutex_unlock(&guard->lock);
    pthread_cond_broadcast(&guard->changed);
}

void thread_close(thread *running, monitor *guard, bool *closing) {
    monitor_enter(guard);
    *closing = true;
    monitor_leave_and_wake(guard);
    thread_join(running);
}

int64_t preemption_read_ns(preemption_meter *meter) {
    if (!meter->open || !pthread_equal(meter->owner, pthread_self())) {
        preemption_close(meter);
        *meter = (preemption_meter){
            pthread_self(), open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC), true};
    }
    /* The time spent running comes first. */
    char text[96] = "";
    const char *second =
        meter->descriptor >= 0 && pread(meter->descriptor, text, sizeof text - 1, 0) > 0
            ? strchr(text, ' ')
            : NULL;
    return second ? strtoll(second, NULL, 10) : 0;
}

void preemption_close(preemption_meter *meter) {
    if (meter->open && meter->descriptor >= 0)
        close(meter->descriptor);
    meter->open = false;
}
