/* The pool of threads behind the CPU back end. */
#include "platform/os/workers.h"

#include "tests/support/check.h"
#include "tests/support/random.h"

#include <signal.h>
#include <unistd.h>

enum {
    MOST_PIECES = 40,
    THREADS = 4
};

/* Plain ints, so that ThreadSanitizer sees any missing order. */
typedef struct {
    int runs[MOST_PIECES], by_worker[THREADS];
} tally;

static void count_piece(void *context, int piece, int worker) {
    tally *counts = context;
    counts->runs[piece]++;
    counts->by_worker[worker]++;
}

TEST(every_piece_is_done_once_before_the_call_returns) {
    uint64_t seed = 1;
    for (int threads = 1; threads <= THREADS; threads++) {
        worker_pool *pool;
        saccade_error error;
        assert_ok(workers_open(threads, &pool, &error));
        for (int round = 0; round < 500; round++) {
            tally counts = {0};
            const int pieces = random_between(&seed, 0, MOST_PIECES);
            /* Long enough for the workers to stop spinning and sleep. */
            if (round % 50 == 0)
                usleep(500);
            workers_run(pool, count_piece, &counts, pieces);
            for (int piece = 0; piece < MOST_PIECES; piece++)
                assert_int_equal(counts.runs[piece], piece < pieces);
            for (int worker = threads; worker < THREADS; worker++)
                assert_int_equal(counts.by_worker[worker], 0);
        }
        workers_close(pool);
    }
}

typedef struct {
    pthread_barrier_t all_here;
    bool takes_signals[THREADS];
} meeting;

static void meet(void *context, int piece, int worker) {
    meeting *place = context;
    sigset_t blocked;
    (void)piece;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    place->takes_signals[worker] = !sigismember(&blocked, SIGINT);
    pthread_barrier_wait(&place->all_here);
}

TEST(all_threads_work_at_once_and_only_the_callers_takes_signals) {
    worker_pool *pool;
    saccade_error error;
    meeting place = {.takes_signals = {false, true, true, true}};
    pthread_barrier_init(&place.all_here, NULL, THREADS);
    assert_ok(workers_open(THREADS, &pool, &error));
    workers_run(pool, meet, &place, THREADS);
    for (int worker = 0; worker < THREADS; worker++)
        assert_int_equal(place.takes_signals[worker], worker == 0);
    workers_close(pool);
    pthread_barrier_destroy(&place.all_here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_piece_is_done_once_before_the_call_returns),
        cmocka_unit_test(all_threads_work_at_once_and_only_the_callers_takes_signals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
