/* What a test can ask of the stand-in CUDA runtime. docs/internals.md lists the rules it enforces:
 * the CPU faults if it breaks one, and any other breach is counted. */
#ifndef SACCADE_TESTS_STAND_IN_H
#define SACCADE_TESTS_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    BOARD_NANO,
    BOARD_XAVIER,
    BOARD_ORIN,
    BOARD_THOR,
    BOARD_DISCRETE
} stand_in_board;

/* Starts afresh, as a new process would. No other thread may be using CUDA. */
void stand_in_power_on(stand_in_board board);

typedef enum {
    FAIL_ONCE,    /* that call alone fails */
    FAIL_FOR_GOOD /* so does every later one, and memory that the GPU has never comes back */
} stand_in_failure;

/* Makes a later call or launch fail: 1 is the next. */
void stand_in_fail_call(int ahead, stand_in_failure failure);

/* From now on, calls during a capture are not counted, and so cannot be made to fail. */
void stand_in_ignore_captures(void);

typedef struct {
    int calls;
    int creations; /* of allocations, registrations, streams, events and graphs */
    int alive;     /* those of them not yet released */
    int lent;      /* managed allocations that are not attached to the host */
    int managed_allocations, registrations;
    int graph_launches, loose_launches; /* the latter are kernels launched outside a graph */
    int copies;
    int breaches;
    const char *first_breach; /* "" if there is none */
    const char *failed_call;  /* "" until a failure has been injected */
} stand_in_tally;

stand_in_tally stand_in_count(void);

/* The address through which a camera's DMA would fill a buffer. Handing a driver a buffer that the
 * GPU has is a breach. */
void *stand_in_dma_address(void *host);

#endif
