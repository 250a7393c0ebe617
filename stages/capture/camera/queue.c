#include "stages/capture/camera/queue.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <errno.h>

enum {
    /* Beyond those that the caller holds. A Nano's driver keeps three to itself. */
    SPARE_BUFFERS = 4,
    FEWEST_SPARE_BUFFERS = 2
};

/* One buffer as the ioctls take it, in either plane mode. */
typedef struct {
    struct v4l2_buffer head;
    struct v4l2_plane planes[MAX_PLANES];
} buffer_message;

static uint32_t memory_type(const buffer_queue *queue) {
    return queue->io == CAPTURE_IO_USERPTR ? V4L2_MEMORY_USERPTR : V4L2_MEMORY_MMAP;
}

/* Presents a single-planar buffer as one plane, both ways. */
static int buffer_call(const buffer_queue *queue, unsigned long request, buffer_message *message) {
    struct v4l2_buffer *head = &message->head;
    struct v4l2_plane *first = &message->planes[0];
    head->type = queue->device->buffer_type;
    head->memory = memory_type(queue);
    if (device_is_multiplanar(queue->device)) {
        head->m.planes = message->planes;
        head->length = (uint32_t)queue->format->plane_count;
        return device_call(queue->device, request, head);
    }
    head->m.userptr = first->m.userptr;
    head->length = first->length;
    const int cause = device_call(queue->device, request, head);
    *first = (struct v4l2_plane){
        .bytesused = head->bytesused, .length = head->length, .m.mem_offset = head->m.offset};
    return cause;
}

static int request_buffers(const buffer_queue *queue, int *count) {
    struct v4l2_requestbuffers request = {.count = (uint32_t)*count,
                                          .type = queue->device->buffer_type,
                                          .memory = memory_type(queue)};
    const int cause = device_call(queue->device, VIDIOC_REQBUFS, &request);
    *count = request.count < MAX_BUFFERS ? (int)request.count : MAX_BUFFERS;
    return cause;
}

static int switch_stream(const buffer_queue *queue, unsigned long request) {
    int type = (int)queue->device->buffer_type;
    return device_call(queue->device, request, &type);
}

static void unmap_slot(buffer_queue *queue, int index) {
    buffer_slot *slot = &queue->slots[index];
    if (queue->buffers[index].adopted)
        shared_buffer_free(&queue->buffers[index]);
    for (int part = 0; part < MAX_PLANES; part++) {
        if (slot->pages[part])
            queue->device->system->unmap(slot->pages[part], slot->page_bytes[part]);
        slot->pages[part] = NULL;
    }
    slot->stale = false;
}

static saccade_status map_slot(buffer_queue *queue, int index, saccade_error *error) {
    const camera_device *device = queue->device;
    buffer_slot *slot = &queue->slots[index];
    buffer_message message = {.head.index = (uint32_t)index};
    int cause = buffer_call(queue, VIDIOC_QUERYBUF, &message);
    for (int part = 0; !cause && part < queue->format->plane_count; part++) {
        slot->page_bytes[part] = message.planes[part].length;
        cause = device->system->map(device->descriptor, slot->page_bytes[part],
                                    message.planes[part].m.mem_offset, &slot->pages[part]);
    }
    if (cause)
        return device_failure(device, "map the buffers of", cause, error);
    if (queue->io != CAPTURE_IO_MMAP)
        return SACCADE_OK;
    return shared_buffer_adopt(&queue->buffers[index], slot->pages[0], slot->page_bytes[0], error);
}

/* Makes a slot that is not lent ready for the driver. */
static saccade_status prepare_slot(buffer_queue *queue, int index, saccade_error *error) {
    if (queue->io == CAPTURE_IO_USERPTR)
        return shared_buffer_reserve(&queue->buffers[index], queue->format->buffer_bytes, error);
    if (queue->slots[index].stale)
        unmap_slot(queue, index);
    const saccade_status status =
        queue->slots[index].pages[0] ? SACCADE_OK : map_slot(queue, index, error);
    if (status != SACCADE_OK)
        unmap_slot(queue, index);
    return status;
}

static int enqueue(buffer_queue *queue, int index) {
    if (prepare_slot(queue, index, NULL) != SACCADE_OK)
        return ENOMEM;
    buffer_message message = {.head.index = (uint32_t)index};
    if (queue->io == CAPTURE_IO_USERPTR) {
        message.planes[0].m.userptr = (unsigned long)(uintptr_t)queue->buffers[index].host;
        message.planes[0].length = (uint32_t)queue->format->buffer_bytes;
    }
    const int cause = buffer_call(queue, VIDIOC_QBUF, &message);
    queue->slots[index].queued = !cause;
    return cause;
}

int queue_refill(buffer_queue *queue) {
    int last_cause = 0;
    for (int index = 0; index < queue->count; index++)
        if (!queue->slots[index].queued && !atomic_load(&queue->slots[index].lent)) {
            const int cause = enqueue(queue, index);
            last_cause = cause ? cause : last_cause;
        }
    return last_cause;
}

static saccade_status begin_stream(buffer_queue *queue, saccade_error *error) {
    int cause = queue_refill(queue);
    if (cause)
        return device_failure(queue->device, "queue a buffer on", cause, error);
    cause = switch_stream(queue, VIDIOC_STREAMON);
    return cause ? device_failure(queue->device, "start streaming from", cause, error) : SACCADE_OK;
}

static void end_stream(buffer_queue *queue) {
    switch_stream(queue, VIDIOC_STREAMOFF);
    for (int index = 0; index < MAX_BUFFERS; index++)
        queue->slots[index].queued = false;
}

saccade_status queue_start(buffer_queue *queue, capture_io io, const memory_kind *memory,
                           saccade_error *error) {
    const int held = io == CAPTURE_IO_COPY ? 1 : max_int(queue->held_frames, 1);
    int count = min_int(held + SPARE_BUFFERS, MAX_BUFFERS);
    queue->io = io;
    const int cause = request_buffers(queue, &count);
    if (cause || !count)
        return device_failure(queue->device, "get buffers from", cause ? cause : ENOMEM, error);
    queue->requested = true;
    queue->count = count;
    if (io != CAPTURE_IO_COPY && count < held + FEWEST_SPARE_BUFFERS)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s gives %d buffers, too few to lend %d of them",
                    queue->device->path, count, held);
    for (int index = 0; index < count; index++)
        if (!atomic_load(&queue->slots[index].lent)) {
            queue->buffers[index].kind = memory;
            TRY(prepare_slot(queue, index, error));
        }
    return begin_stream(queue, error);
}

saccade_status queue_restart(buffer_queue *queue, saccade_error *error) {
    end_stream(queue);
    return begin_stream(queue, error);
}

static int64_t stamp_of(const struct v4l2_buffer *head) {
    const int64_t seconds = head->timestamp.tv_sec, limit = INT64_MAX / 4 / NS_PER_S;
    if (seconds < 0 || seconds > limit)
        return limit * NS_PER_S;
    return seconds * NS_PER_S + head->timestamp.tv_usec % 1000000 * NS_PER_US;
}

int queue_take(buffer_queue *queue, filled_buffer *filled) {
    buffer_message message = {0};
    const int cause = buffer_call(queue, VIDIOC_DQBUF, &message);
    if (cause)
        return cause;
    if (message.head.index >= (uint32_t)queue->count)
        return EPROTO;
    const int index = (int)message.head.index;
    buffer_slot *slot = &queue->slots[index];
    /* v4l2loopback fills buffers whether they are queued or not. */
    if (!slot->queued)
        return EAGAIN;
    slot->queued = false;
    *filled = (filled_buffer){.index = index,
                              .flags = message.head.flags,
                              .sequence = message.head.sequence,
                              .stamp_ns = stamp_of(&message.head)};
    const bool ours = queue->io == CAPTURE_IO_USERPTR;
    for (int part = 0; part < queue->format->plane_count; part++) {
        const struct v4l2_plane *about = &message.planes[part];
        const uint8_t *start = ours ? queue->buffers[index].host : slot->pages[part];
        const size_t room = ours ? queue->format->buffer_bytes : slot->page_bytes[part];
        const size_t end = about->bytesused < room ? about->bytesused : room;
        const size_t offset = about->data_offset < end ? about->data_offset : end;
        filled->planes[part] = start + offset;
        filled->plane_bytes[part] = end - offset;
    }
    return 0;
}

const shared_buffer *queue_lend(buffer_queue *queue, int index) {
    atomic_store(&queue->slots[index].lent, true);
    return &queue->buffers[index];
}

void queue_give_back(buffer_queue *queue, const shared_buffer *buffer) {
    atomic_store(&queue->slots[buffer - queue->buffers].lent, false);
}

void queue_stop(buffer_queue *queue) {
    if (queue->requested)
        end_stream(queue);
    for (int index = 0; index < MAX_BUFFERS; index++) {
        if (atomic_load(&queue->slots[index].lent))
            queue->slots[index].stale = true;
        else
            unmap_slot(queue, index);
    }
    int none = 0;
    if (queue->requested)
        request_buffers(queue, &none);
    queue->requested = false;
}

void queue_free(buffer_queue *queue) {
    for (int index = 0; index < MAX_BUFFERS; index++) {
        unmap_slot(queue, index);
        if (queue->buffers[index].host)
            shared_buffer_free(&queue->buffers[index]);
    }
    queue->count = 0;
}
