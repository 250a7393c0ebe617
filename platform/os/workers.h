/* Threads that share out numbered pieces of work with the caller. */
#ifndef SACCADE_PLATFORM_WORKERS_H
#define SACCADE_PLATFORM_WORKERS_H

#include "platform/os/thread.h"

enum {
    MAX_WORKERS = 64
};

typedef struct worker_pool worker_pool;

/* `worker` is 0 for the caller. */
typedef void (*worker_task)(void *context, int piece, int worker);

/* `count` includes the caller, so 1 starts no thread. Close the pool even if this fails. */
saccade_status workers_open(int count, worker_pool **opened, saccade_error *error);

/* Returns when every piece is done. */
void workers_run(worker_pool *pool, worker_task task, void *context, int pieces);

/* For `index` from 1. */
pthread_t workers_thread(const worker_pool *pool, int index);
void workers_close(worker_pool *pool);

#endif
