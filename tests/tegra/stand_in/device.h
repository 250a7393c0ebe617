/* The stand-in's state. One lock guards all of it, and is let go only while queued work runs. */
#ifndef SACCADE_TESTS_STAND_IN_DEVICE_H
#define SACCADE_TESTS_STAND_IN_DEVICE_H

#include "tests/tegra/stand_in/kernel.h"
#include "tests/tegra/stand_in/stand_in.h"

#include <cuda_runtime_api.h>
#include <pthread.h>

typedef struct {
    const char *name;
    int sm_version, sm_count;
    bool integrated, concurrent_managed_access, host_register;
} board_traits;

typedef enum {
    WORK_KERNEL,
    WORK_COPY,
    WORK_FILL,
    WORK_ATTACH,
    WORK_EVENT,
    WORK_WAIT
} work_kind;

typedef struct work_item {
    struct work_item *next;
    work_kind kind;
    kernel_body body;
    size_t size;
    max_align_t argument[];
} work_item;

typedef struct {
    work_item *first, *last;
} work_list;

enum {
    MAX_NODES = 256
};

struct CUgraphNode_st {
    const work_item *work;
    bool waits_for[MAX_NODES];
};

typedef struct {
    struct CUgraphNode_st nodes[MAX_NODES];
    cudaGraphNode_t tips[MAX_NODES]; /* what the next node will wait for */
    size_t node_count, tip_count;
} capture_graph;

struct CUstream_st {
    bool alive, running, was_queried;
    work_list queued;
    /* Work that has run still counts until the host has waited for it. */
    bool unawaited_work, unawaited_kernel;
    bool capturing, capture_broken;
    enum cudaStreamCaptureMode capture_mode;
    pthread_t capturer;
    work_list captured;
    capture_graph *graph; /* of `captured` */
};

struct CUevent_st {
    bool alive, timed, only_captured, was_queried;
    cudaStream_t stream; /* of its last record, or NULL */
    int records_queued;
    int64_t time_ns;
};

struct CUgraph_st {
    bool alive;
    work_list work;
};

struct CUgraphExec_st {
    bool alive;
    work_list work;
};

typedef enum {
    REGION_NONE = 0,
    REGION_DEVICE,
    REGION_PINNED,
    REGION_REGISTERED,
    REGION_MANAGED
} region_kind;

typedef struct {
    region_kind kind;
    size_t size;
    uint8_t *host, *gpu; /* the addresses that the program knows; device memory has no `host` */
    uint8_t *bytes;      /* the same memory, never protected */
    unsigned attachment, first_attachment;
    cudaStream_t owner;     /* of cudaMemAttachSingle */
    cudaStream_t attaching; /* has a change of attachment that the host has not waited for */
    bool kept_from_cpu;
} region;

enum {
    MAX_STREAMS = 32,
    MAX_EVENTS = 128,
    MAX_GRAPHS = 512,
    MAX_REGIONS = 256
};

typedef struct {
    board_traits board;
    stand_in_tally tally;
    int failing_call;
    bool ignores_captures;
    stand_in_failure failure;
    cudaError_t lost;     /* what every call returns from now on */
    bool orphaned_kernel; /* its stream was destroyed before anyone waited for it */
    struct CUstream_st streams[MAX_STREAMS]; /* the first is the null stream */
    struct CUevent_st events[MAX_EVENTS];
    struct CUgraph_st graphs[MAX_GRAPHS];
    struct CUgraphExec_st executables[MAX_GRAPHS];
    region regions[MAX_REGIONS];
} stand_in_device;

extern stand_in_device device;

/* device.c */

void device_lock(void);
void device_unlock(void);
void device_wait(void);
void device_wake(void);

/* Takes the lock. An error means that the call is to fail. */
cudaError_t call_begin(const char *name);
cudaError_t call_end(cudaError_t code);

/* The body of a call that does nothing if it fails. */
#define CALL(action)                                                                               \
    const cudaError_t refusal = call_begin(__func__);                                              \
    return call_end(refusal ? refusal : (action))

/* The body of one that waits or releases, which happens whatever it returns. */
#define CALL_REGARDLESS(action)                                                                    \
    const cudaError_t refusal = call_begin(__func__);                                              \
    const cudaError_t code = (action);                                                             \
    return call_end(refusal ? refusal : code)

/* Counts a broken rule, and returns `code`. */
cudaError_t breach(cudaError_t code, const char *rule);
cudaError_t count_creation(void);
cudaError_t count_release(void);

/* work.c */

void work_append(work_list *list, work_kind kind, kernel_body body, const void *argument,
                 size_t size);
void work_discard(work_list *list);
/* Adds to the stream's queue, or to its capture. */
cudaError_t work_submit(cudaStream_t stream, work_kind kind, kernel_body body, const void *argument,
                        size_t size);
/* Runs what is queued: all of it, or up to the last record of `event`. */
void work_run(cudaStream_t stream, const struct CUevent_st *event);
void work_run_all(void);

/* streams.c */

cudaStream_t stream_of(cudaStream_t handle);
void stream_note_awaited(cudaStream_t stream);

/* graphs.c */

cudaError_t capture_break(cudaStream_t stream, const char *rule);
cudaError_t capture_allows_allocation(void);
void capture_discard(cudaStream_t stream);

/* branches.c */

/* For the work that was captured last. */
void branches_add_node(cudaStream_t stream);
work_list branches_in_worst_order(const capture_graph *graph);

/* regions.c */

/* NULL if no region holds all of these bytes. */
region *region_at_gpu(const void *address, size_t size);
region *region_at_host(const void *address, size_t size);
void region_release(region *gone);

/* attachment.c */

/* Gives each managed allocation the protection that the rules now call for. */
void attachment_enforce(void);
/* The rule that keeps a stream's work from this region, or NULL. */
const char *attachment_objection(const region *wanted, cudaStream_t stream);

#endif
