#include "platform/os/workers.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <stdatomic.h>
#include <stdlib.h>

/* A frame's steps follow each other faster than a sleeping thread wakes. */
static const int64_t SPIN_NS = 50 * NS_PER_US;

typedef struct {
    worker_pool *pool;
    int index;
    thread running;
} worker;

struct worker_pool {
    monitor guard;
    worker_task task;
    void *context;
    int pieces;
    atomic_int untaken, unfinished;
    bool closing;
    worker workers[MAX_WORKERS];
};

static void work_while_any(worker_pool *pool, int index) {
    for (int left = pool->untaken; left > 0; left = pool->untaken) {
        if (!atomic_compare_exchange_weak(&pool->untaken, &left, left - 1))
            continue;
        pool->task(pool->context, pool->pieces - left, index);
        if (--pool->unfinished == 0 && index > 0) {
            monitor_enter(&pool->guard);
            monitor_leave_and_wake(&pool->guard);
        }
    }
}

/* Returns false if the pool closes first. */
static bool wait_for(worker_pool *pool, const atomic_int *count, bool above_zero) {
    for (const int64_t until = clock_now_ns() + SPIN_NS; clock_now_ns() < until; spin_pause())
        if ((*count > 0) == above_zero)
            return true;
    monitor_enter(&pool->guard);
    while ((*count > 0) != above_zero && !pool->closing)
        monitor_wait(&pool->guard);
    const bool open = !pool->closing;
    monitor_leave(&pool->guard);
    return open;
}

static void *serve(void *argument) {
    const worker *self = argument;
    while (wait_for(self->pool, &self->pool->untaken, true))
        work_while_any(self->pool, self->index);
    return NULL;
}

saccade_status workers_open(int count, worker_pool **opened, saccade_error *error) {
    worker_pool *pool = *opened = calloc(1, sizeof *pool);
    if (!pool)
        return FAIL_MEMORY(error, "the threads");
    monitor_init(&pool->guard);
    for (int index = 1; index < count; index++) {
        worker *added = &pool->workers[index];
        *added = (worker){.pool = pool, .index = index};
        TRY(thread_start(&added->running, "saccade-worker", serve, added, error));
    }
    return SACCADE_OK;
}

void workers_run(worker_pool *pool, worker_task task, void *context, int pieces) {
    monitor_enter(&pool->guard);
    pool->task = task;
    pool->context = context;
    pool->pieces = pieces;
    pool->unfinished = pieces;
    pool->untaken = pieces;
    monitor_leave_and_wake(&pool->guard);
    work_while_any(pool, 0);
    wait_for(pool, &pool->unfinished, false);
}

pthread_t workers_thread(const worker_pool *pool, int index) {
    return pool->workers[index].running.handle;
}

void workers_close(worker_pool *pool) {
    if (!pool)
        return;
    monitor_enter(&pool->guard);
    pool->closing = true;
    monitor_leave_and_wake(&pool->guard);
    for (int index = 1; index < MAX_WORKERS; index++)
        thread_join(&pool->workers[index].running);
    monitor_destroy(&pool->guard);
    free(pool);
}
