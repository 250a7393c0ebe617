/* Streams and events, and what the host learns by waiting for them. */
#include "platform/os/clock.h"
#include "tests/tegra/stand_in/device.h"

cudaStream_t stream_of(cudaStream_t handle) {
    return handle ? handle : &device.streams[0];
}

void stream_note_awaited(cudaStream_t stream) {
    if (stream->queued.first || stream->running)
        return;
    stream->unawaited_work = stream->unawaited_kernel = false;
    for (region *known = device.regions; known < device.regions + MAX_REGIONS; known++)
        if (known->attaching == stream)
            known->attaching = NULL;
}

static cudaError_t create_stream(cudaStream_t *created, unsigned flags) {
    if (flags != cudaStreamNonBlocking)
        return breach(cudaErrorInvalidValue, "the stand-in has only non-blocking streams");
    for (cudaStream_t stream = device.streams; stream < device.streams + MAX_STREAMS; stream++)
        if (!stream->alive) {
            *stream = (struct CUstream_st){.alive = true};
            *created = stream;
            return count_creation();
        }
    return breach(cudaErrorMemoryAllocation, "too many streams");
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    (void)priority;
    CALL(create_stream(stream, flags));
}

/* It is no wait: the stream's kernels go on keeping global memory from the CPU. */
static cudaError_t destroy_stream(cudaStream_t stream) {
    if (!stream || !stream->alive || stream->capturing)
        return breach(cudaErrorInvalidResourceHandle, "that stream cannot be destroyed");
    work_run(stream, NULL);
    device.orphaned_kernel |= stream->unawaited_kernel;
    for (region *known = device.regions; known < device.regions + MAX_REGIONS; known++)
        if (known->owner == stream) {
            known->attachment = known->first_attachment;
            known->owner = NULL;
        }
    stream_note_awaited(stream);
    stream->alive = false;
    return count_release();
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    CALL_REGARDLESS(destroy_stream(stream));
}

static cudaError_t await_stream(cudaStream_t stream) {
    if (!stream->alive)
        return breach(cudaErrorInvalidResourceHandle, "the stream was destroyed");
    if (stream->capturing)
        return capture_break(stream, "a stream was waited for during its capture");
    work_run(stream, NULL);
    stream_note_awaited(stream);
    return device.lost;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    CALL_REGARDLESS(await_stream(stream_of(stream)));
}

/* The first look at queued work finds it unfinished, so that several streams are busy at once. */
static cudaError_t query_stream(cudaStream_t stream) {
    stream->was_queried = !stream->was_queried && stream->queued.first && !device.lost;
    return stream->was_queried ? cudaErrorNotReady : await_stream(stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    CALL(query_stream(stream_of(stream)));
}

static cudaError_t await_device(void) {
    cudaError_t worst = cudaSuccess;
    for (cudaStream_t stream = device.streams; stream < device.streams + MAX_STREAMS; stream++) {
        const cudaError_t code = stream->alive ? await_stream(stream) : cudaSuccess;
        worst = code ? code : worst;
    }
    device.orphaned_kernel = false;
    return worst;
}

cudaError_t cudaDeviceSynchronize(void) {
    CALL_REGARDLESS(await_device());
}

static cudaError_t create_event(cudaEvent_t *created, unsigned flags) {
    for (cudaEvent_t event = device.events; event < device.events + MAX_EVENTS; event++)
        if (!event->alive && !event->records_queued) {
            *event = (struct CUevent_st){.alive = true, .timed = !(flags & cudaEventDisableTiming)};
            *created = event;
            return count_creation();
        }
    return breach(cudaErrorMemoryAllocation, "too many events");
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    CALL(create_event(event, flags));
}

static cudaError_t check_event(cudaEvent_t event) {
    return event && event->alive ? cudaSuccess
                                 : breach(cudaErrorInvalidResourceHandle, "there is no such event");
}

static cudaError_t destroy_event(cudaEvent_t event) {
    if (check_event(event))
        return cudaErrorInvalidResourceHandle;
    event->alive = false;
    return count_release();
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    CALL_REGARDLESS(destroy_event(event));
}

static void stamp_event(void *argument) {
    cudaEvent_t event = *(cudaEvent_t *)argument;
    device_lock();
    event->time_ns = clock_now_ns();
    event->records_queued--;
    device_unlock();
}

static cudaError_t record_event(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    const bool external = flags == cudaEventRecordExternal;
    if (check_event(event))
        return cudaErrorInvalidResourceHandle;
    if (external && !stream->capturing)
        return breach(cudaErrorIllegalState, "an external record needs a capture");
    /* A plain record only orders the capture: the graph will not repeat it. */
    if (stream->capturing && !external) {
        event->only_captured = true;
        return cudaSuccess;
    }
    return work_submit(stream, WORK_EVENT, stamp_event, &event, sizeof(cudaEvent_t));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    CALL(record_event(event, stream_of(stream), cudaEventRecordDefault));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    CALL(record_event(event, stream_of(stream), flags));
}

static cudaError_t await_event(cudaEvent_t event) {
    if (check_event(event))
        return cudaErrorInvalidResourceHandle;
    if (event->only_captured)
        return breach(cudaErrorCapturedEvent, "a captured event was waited for");
    if (event->stream && event->records_queued) {
        work_run(event->stream, event);
        stream_note_awaited(event->stream);
    }
    return device.lost;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    CALL_REGARDLESS(await_event(event));
}

static cudaError_t query_event(cudaEvent_t event) {
    if (check_event(event))
        return cudaErrorInvalidResourceHandle;
    event->was_queried = !event->was_queried && event->records_queued && !device.lost;
    return event->was_queried ? cudaErrorNotReady : await_event(event);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    CALL(query_event(event));
}

/* It waits for all that was in the event's stream, which holds the record that it means. */
static void run_stream(void *argument) {
    device_lock();
    work_run(*(cudaStream_t *)argument, NULL);
    device_unlock();
}

static cudaError_t wait_for_event(cudaStream_t stream, cudaEvent_t event) {
    if (check_event(event))
        return cudaErrorInvalidResourceHandle;
    if (!event->records_queued || event->stream == stream)
        return cudaSuccess;
    return work_submit(stream, WORK_WAIT, run_stream, &event->stream, sizeof(cudaStream_t));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    (void)flags;
    CALL(wait_for_event(stream_of(stream), event));
}

static bool has_time(cudaEvent_t event) {
    return event && event->alive && event->timed && event->stream && !event->only_captured;
}

static cudaError_t time_events(float *elapsed_ms, cudaEvent_t start, cudaEvent_t end) {
    if (!has_time(start) || !has_time(end))
        return breach(cudaErrorInvalidResourceHandle, "an event with no time was read");
    if (start->records_queued || end->records_queued)
        return cudaErrorNotReady;
    *elapsed_ms = (float)(end->time_ns - start->time_ns) / 1e6F;
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *elapsed_ms, cudaEvent_t start, cudaEvent_t end) {
    CALL(time_events(elapsed_ms, start, end));
}
