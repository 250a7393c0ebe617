/* What a run says on standard error while it goes. A thread of its own writes it, so that a slow
 * terminal cannot hold up detection, and so that news arrives while no frame does. */
#ifndef SACCADE_CLI_CONSOLE_H
#define SACCADE_CLI_CONSOLE_H

#include <pthread.h>
#include <saccade/saccade.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    SHOWN_FAILURES = 5
};

typedef struct {
    saccade_pipeline *pipeline;
    pthread_t writer;
    uint64_t expected;
    pthread_mutex_t lock; /* only for closing */
    pthread_cond_t closed;
    bool running, closing;
    /* The detector's thread may be real-time, so it must not wait for a lock of the writer's. */
    _Atomic uint64_t counts[SACCADE_OUTCOME_COUNT];
    _Atomic int64_t latency_ns;
    _Atomic size_t faces;
    char failures[SHOWN_FAILURES][680]; /* each is written before it is counted */
} run_console;

void console_open(run_console *console, saccade_pipeline *pipeline);
void console_note(run_console *console, const saccade_result *result);
void console_close(run_console *console);

#endif
