/* Threads as coroutines on a clock that jumps to the next moment at which one of them wakes. */
#include "world.h"

#include <ucontext.h>

enum {
    MOST_THREADS = 3 * MOST_SOURCES + 2,
    STACK_BYTES = 256 << 10
};

typedef struct {
    ucontext_t context;
    bool alive, detects;
    int64_t wakes_ns;
    const void *awaited; /* a event_fd, a monitor or a thread that wakes it sooner */
    const thread *owner;
    void *(*run)(void *);
    void *argument;
    int64_t oversleeps_ns, preempted_ns, cpu_ns;
} virtual_thread;

static virtual_thread threads[MOST_THREADS], *current = threads;
static int64_t now_ns;

void virtual_time_reset(void) {
    memset(threads, 0, sizeof threads);
    current = threads;
    current->alive = true;
    current->detects = !world.machine.own_thread;
    now_ns = NS_PER_S;
}

static bool goes_first(const virtual_thread *one, const virtual_thread *other) {
    const int64_t one_ns = later_ns(one->wakes_ns, now_ns),
                  other_ns = later_ns(other->wakes_ns, now_ns);
    return one_ns < other_ns || (one_ns == other_ns && one->detects);
}

static void wait_for(const void *awaited, int64_t until_ns) {
    virtual_thread *self = current, *next = NULL;
    self->awaited = awaited;
    self->wakes_ns = until_ns;
    for (virtual_thread *other = threads; other < threads + MOST_THREADS; other++)
        if (other->alive && (!next || goes_first(other, next)))
            next = other;
    /* Otherwise every thread waits for another, or the run has no end. */
    require(next && next->wakes_ns < 2000 * NS_PER_S);
    now_ns = later_ns(now_ns, next->wakes_ns);
    current = next;
    if (next != self)
        swapcontext(&self->context, &next->context);
    self->awaited = NULL;
}

/* True if that woke the thread that detects. */
static bool wake(const void *awaited) {
    bool woke_detector = false;
    for (virtual_thread *other = threads; other < threads + MOST_THREADS; other++)
        if (other->alive && other->awaited == awaited) {
            other->wakes_ns = now_ns;
            woke_detector |= other->detects;
        }
    return woke_detector;
}

void virtual_sleep_until(int64_t time_ns) {
    if (time_ns > now_ns)
        wait_for(NULL, time_ns);
}

void virtual_oversleep(int64_t late_ns) {
    current->oversleeps_ns = late_ns;
}

void virtual_add_preemption(int64_t lost_ns) {
    current->preempted_ns += lost_ns;
}

void virtual_add_cpu_time(int64_t used_ns) {
    current->cpu_ns += used_ns;
}

STAND_IN(int64_t, clock_now_ns, (void)) {
    return now_ns;
}

STAND_IN(int64_t, clock_thread_cpu_ns, (void)) {
    return current->cpu_ns;
}

STAND_IN(int64_t, preemption_read_ns, (preemption_meter * meter)) {
    (void)meter;
    return current->preempted_ns;
}

STAND_IN(void, event_fd_signal, (event_fd * wakeup)) {
    wakeup->signalled = true;
    if (wake(wakeup))
        wait_for(NULL, now_ns);
}

STAND_IN(void, event_fd_clear, (event_fd * wakeup)) {
    wakeup->signalled = false;
}

STAND_IN(void, event_fd_wait, (event_fd * wakeup, int64_t until_ns)) {
    if (!wakeup->signalled)
        wait_for(wakeup, until_ns);
    if (now_ns >= until_ns)
        virtual_sleep_until(now_ns + current->oversleeps_ns);
    wakeup->signalled = false;
}

STAND_IN(void, monitor_wait, (monitor * guard)) {
    monitor_leave(guard);
    wait_for(guard, FOR_EVER);
    monitor_enter(guard);
}

STAND_IN(void, monitor_leave_and_wake, (monitor * guard)) {
    monitor_leave(guard);
    wake(guard);
}

static void run_thread(void) {
    current->run(current->argument);
    current->alive = false;
    wake(current->owner);
    wait_for(NULL, FOR_EVER);
}

static void make_context(ucontext_t *context, void *stack) {
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(context, run_thread, 0);
}

STAND_IN(saccade_status, thread_start,
         (thread * started, const char *name, void *(*run)(void *), void *argument,
          saccade_error *error)) {
    static _Alignas(64) char stacks[MOST_THREADS][STACK_BYTES];
    int index = 0;
    (void)error;
    while (index < MOST_THREADS && threads[index].alive)
        index++;
    require(index < MOST_THREADS);
    threads[index] = (virtual_thread){.alive = true,
                                      .detects = strcmp(name, "saccade-detect") == 0,
                                      .owner = started,
                                      .run = run,
                                      .argument = argument};
    make_context(&threads[index].context, stacks[index]);
    *started = (thread){.handle = pthread_self(), .started = true};
    return SACCADE_OK;
}

STAND_IN(void, thread_join, (thread * running)) {
    for (const virtual_thread *other = threads; other < threads + MOST_THREADS; other++)
        if (running->started && other->alive && other->owner == running)
            wait_for(running, FOR_EVER);
    running->started = false;
}

/* A board's sensors are read on a thread that sleeps by the real clock. */
STAND_IN(saccade_status, sensors_start,
         (sensor_watch * watch, const char *root, saccade_error *error)) {
    (void)watch, (void)root, (void)error;
    return SACCADE_OK;
}
