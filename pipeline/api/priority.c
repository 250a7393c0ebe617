#include "pipeline/api/priority.h"

#include "platform/base/error.h"

/* Capture's threads first, and last the one that detects. */
typedef struct {
    pthread_t handles[SACCADE_MAX_SOURCES + MAX_WORKERS];
    int count, capturing;
} thread_list;

static thread_list list_threads(const dispatcher *dispatch) {
    const backend_facts *facts = &dispatch->context->device.shared->facts;
    thread_list threads = {0};
    for (int index = 0; index < dispatch->stream_count; index++)
        if (dispatch->streams[index].input.capture.started)
            threads.handles[threads.count++] = dispatch->streams[index].input.capture.handle;
    threads.capturing = threads.count;
    for (int worker = 1; facts->workers && worker < facts->threads; worker++)
        threads.handles[threads.count++] = workers_thread(facts->workers, worker);
    threads.handles[threads.count++] =
        dispatch->worker.started ? dispatch->worker.handle : pthread_self();
    return threads;
}

static saccade_status set_cpus(const cpu_set_t *cpus, const thread_list *threads,
                               saccade_error *error) {
    for (int index = 0; index < threads->count; index++)
        TRY(realtime_set_cpus(threads->handles[index], cpus, error));
    /* The kernel leaves out CPUs that are offline, and says nothing while one remains. */
    const thread_scheduling now = realtime_get(threads->handles[0]);
    char granted[128];
    cpu_list_format(&now.cpus, granted, sizeof granted);
    if (!CPU_EQUAL(&now.cpus, cpus))
        return FAIL(error, SACCADE_ERROR_SYSTEM,
                    "of the chosen CPUs, only %s can be used; another power mode may bring more "
                    "online",
                    granted);
    return SACCADE_OK;
}

/* Capture goes first and one higher, or a busy detector on its CPU would starve it. */
static saccade_status set_fifo(int priority, const thread_list *threads, saccade_error *error) {
    for (int index = 0; index < threads->count; index++)
        TRY(realtime_set_fifo(threads->handles[index], priority + (index < threads->capturing),
                              error));
    return SACCADE_OK;
}

static void tell_denial(const saccade_error *denial, const dispatcher *dispatch,
                        event_queue *notices) {
    event_queue_tell(notices, denial->message);
    for (int index = 0; index < dispatch->stream_count; index++)
        event_queue_log(&dispatch->streams[index].events,
                        (run_event){.kind = "notice", .message = denial->message});
}

void priority_take(run_priority *priority, const saccade_settings *settings,
                   const dispatcher *dispatch, event_queue *notices) {
    const thread_list threads = list_threads(dispatch);
    saccade_error denial;
    priority->detector = threads.handles[threads.count - 1];
    priority->earlier = realtime_get(priority->detector);
    priority->changed =
        !dispatch->worker.started && (CPU_COUNT(&settings->cpus) || settings->realtime_priority);
    if (CPU_COUNT(&settings->cpus) && set_cpus(&settings->cpus, &threads, &denial) != SACCADE_OK)
        tell_denial(&denial, dispatch, notices);
    if (settings->realtime_priority &&
        set_fifo(settings->realtime_priority, &threads, &denial) != SACCADE_OK)
        tell_denial(&denial, dispatch, notices);
    priority->memory_locked = settings->lock_memory && realtime_lock_memory(&denial) == SACCADE_OK;
    if (settings->lock_memory && !priority->memory_locked)
        tell_denial(&denial, dispatch, notices);
    priority->now = realtime_get(priority->detector);
}

/* A thread other than the caller may have ended since, so only the caller's is touched. */
void priority_give_back(run_priority *priority) {
    if (priority->changed && pthread_equal(priority->detector, pthread_self()))
        realtime_restore(priority->detector, &priority->earlier);
    priority->changed = false;
}
