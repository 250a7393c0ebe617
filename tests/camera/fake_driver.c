/* The stand-in's nodes, buffers and time. */
#include "tests/camera/fake_driver.h"

#include "platform/base/inline.h"
#include "tests/support/check.h"

#include <errno.h>
#include <stdio.h>

enum {
    /* A descriptor holds the camera, how often it has been plugged in, and a count of opens. */
    DESCRIPTORS_PER_PLUG = 10,
    DESCRIPTORS_PER_OPEN = 1000,
    MOST_CALLS = 2000000
};

fake_world world;

static fake_camera *camera_of(int descriptor) {
    return &world.cameras[descriptor % DESCRIPTORS_PER_PLUG];
}

static bool is_dead(int descriptor) {
    const fake_camera *camera = camera_of(descriptor);
    return camera->unplugged ||
           descriptor % DESCRIPTORS_PER_OPEN / DESCRIPTORS_PER_PLUG != camera->plugs;
}

static void stop_stream(fake_camera *camera) {
    camera->streaming = camera->broken = false;
    for (size_t index = 0; index < COUNT_OF(camera->buffers); index++)
        camera->buffers[index].queued = camera->buffers[index].filled = false;
}

static void drop_buffers(fake_camera *camera) {
    stop_stream(camera);
    memset(camera->buffers, 0, sizeof camera->buffers);
    camera->buffer_count = 0;
}

static fake_buffer *oldest_buffer(fake_camera *camera, bool filled) {
    fake_buffer *oldest = NULL;
    for (fake_buffer *buffer = camera->buffers; buffer < camera->buffers + camera->buffer_count;
         buffer++)
        if (buffer->queued && buffer->filled == filled && (!oldest || buffer->turn < oldest->turn))
            oldest = buffer;
    return oldest;
}

static void finish_frame(fake_camera *camera) {
    const size_t count = (size_t)++camera->frame_count;
    const fake_fate fate = count < COUNT_OF(camera->fates) ? camera->fates[count] : (fake_fate){0};
    const fake_control *bypass = fake_find_control(camera, "Bypass Mode");
    fake_buffer *buffer = oldest_buffer(camera, false);
    camera->broken |= fate.breaks_stream;
    if (!buffer || fate.lost || camera->silent || camera->broken || (bypass && bypass->value)) {
        /* Tegra counts only the buffers that it returns. */
        camera->sequence += !camera->tegra;
        return;
    }
    const bool flagged = fate.flagged || camera->all_flagged;
    int64_t stamp_ns = camera->frame_start_ns + camera->stamp_offset_ns + fate.stamp_error_ns;
    if (camera->no_stamps || (flagged && camera->tegra))
        stamp_ns = 0;
    const uint32_t whole = camera->jpeg ? camera->jpeg_bytes : camera->format.sizeimage;
    fake_paint(camera, buffer->data);
    buffer->filled = true;
    buffer->about.sequence = camera->sequence++;
    buffer->about.bytesused = fate.bytes ? fate.bytes : whole;
    buffer->about.flags = camera->buffer_flags | (flagged ? V4L2_BUF_FLAG_ERROR : 0);
    buffer->about.timestamp = (struct timeval){stamp_ns / NS_PER_S, stamp_ns % NS_PER_S / 1000};
}

static void catch_up(void) {
    if (++world.calls > MOST_CALLS)
        fail_msg("capture spins, or never gives up");
    for (fake_camera *camera = world.cameras; camera < world.cameras + world.camera_count;
         camera++) {
        if (camera->unplug_ns && world.now_ns >= camera->unplug_ns) {
            camera->unplug_ns = 0;
            camera->unplugged = true;
            drop_buffers(camera);
        }
        if (camera->unplugged && camera->replug_ns && world.now_ns >= camera->replug_ns) {
            camera->unplugged = false;
            camera->plugs++;
            camera->number = camera->replug_number;
            camera->bus = camera->replug_bus ? camera->replug_bus : camera->bus;
            for (fake_control *control = camera->controls; control->id; control++)
                control->value = control->in_sensor = control->default_value;
        }
        while (camera->streaming &&
               camera->frame_start_ns + fake_period_ns(camera) <= world.now_ns) {
            finish_frame(camera);
            camera->frame_start_ns += fake_period_ns(camera);
        }
    }
}

static int fake_open(const char *path, int *descriptor) {
    static int opens;
    catch_up();
    *descriptor = -1;
    for (int index = 0; index < world.camera_count; index++) {
        const fake_camera *camera = &world.cameras[index];
        char name[32];
        snprintf(name, sizeof name, "/dev/video%d", camera->number);
        if (camera->unplugged || strcmp(name, path) != 0)
            continue;
        if (camera->open_error)
            return camera->open_error;
        *descriptor = ++opens * DESCRIPTORS_PER_OPEN + camera->plugs * DESCRIPTORS_PER_PLUG + index;
        world.open_descriptors++;
        return 0;
    }
    return ENOENT;
}

static void fake_close(int descriptor) {
    world.open_descriptors--;
    if (camera_of(descriptor)->descriptor == descriptor)
        drop_buffers(camera_of(descriptor));
}

static int describe(const fake_camera *camera, struct v4l2_capability *about) {
    snprintf((char *)about->driver, sizeof about->driver, "%s", camera->driver);
    snprintf((char *)about->card, sizeof about->card, "%s", camera->card);
    snprintf((char *)about->bus_info, sizeof about->bus_info, "%s", camera->bus);
    about->capabilities = V4L2_CAP_DEVICE_CAPS | V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
    about->device_caps = camera->capabilities;
    return 0;
}

static int request_buffers(fake_camera *camera, struct v4l2_requestbuffers *request) {
    if (request->memory == V4L2_MEMORY_USERPTR && camera->userptr_request_error)
        return camera->userptr_request_error;
    for (uint32_t index = 0; index < camera->buffer_count; index++)
        if (camera->buffers[index].mapped || camera->streaming)
            return EBUSY;
    drop_buffers(camera);
    if (camera->most_buffers && request->count > camera->most_buffers)
        request->count = camera->most_buffers;
    camera->buffer_count = request->count;
    camera->memory = request->memory;
    return 0;
}

static int queue_buffer(fake_camera *camera, const struct v4l2_buffer *about) {
    fake_buffer *buffer = &camera->buffers[about->index];
    require(about->index < camera->buffer_count && about->memory == camera->memory);
    require(!buffer->queued);
    if (camera->memory == V4L2_MEMORY_USERPTR) {
        if (camera->userptr_queue_error || about->length < camera->format.sizeimage)
            return camera->userptr_queue_error ? camera->userptr_queue_error : EINVAL;
        buffer->data = (uint8_t *)about->m.userptr; /* NOLINT(performance-no-int-to-ptr) */
    }
    require(buffer->data);
    buffer->about = *about;
    buffer->queued = true;
    buffer->turn = world.calls;
    return 0;
}

static int dequeue_buffer(fake_camera *camera, struct v4l2_buffer *about) {
    fake_buffer *buffer = oldest_buffer(camera, true);
    if (!buffer)
        return camera->broken ? EIO : EAGAIN;
    *about = buffer->about;
    buffer->queued = buffer->filled = false;
    return 0;
}

static int start_stream(fake_camera *camera) {
    if (camera->stream_error)
        return camera->stream_error;
    fake_start_sensor(camera);
    camera->streaming = true;
    camera->sequence = 0;
    camera->frame_start_ns = world.now_ns;
    return 0;
}

static int fake_ioctl(int descriptor, unsigned long request, void *argument) {
    catch_up();
    fake_camera *camera = camera_of(descriptor);
    if (is_dead(descriptor))
        return request == VIDIOC_DQBUF && camera->hangs_when_unplugged ? EAGAIN : ENODEV;
    struct v4l2_buffer *buffer = argument;
    switch (request) {
    case VIDIOC_QUERYCAP:
        return describe(camera, argument);
    case VIDIOC_REQBUFS:
        camera->descriptor = descriptor;
        return request_buffers(camera, argument);
    case VIDIOC_QUERYBUF:
        buffer->length = camera->format.sizeimage;
        buffer->m.offset = buffer->index;
        return 0;
    case VIDIOC_QBUF:
        return queue_buffer(camera, buffer);
    case VIDIOC_DQBUF:
        return dequeue_buffer(camera, buffer);
    case VIDIOC_STREAMON:
        return start_stream(camera);
    case VIDIOC_STREAMOFF:
        stop_stream(camera);
        return 0;
    default:
        return fake_format_call(camera, request, argument);
    }
}

/* From the heap, so that AddressSanitizer sees a use after the unmap. */
static int fake_map(int descriptor, size_t size, uint32_t offset, void **pages) {
    fake_buffer *buffer = &camera_of(descriptor)->buffers[offset];
    *pages = buffer->data = calloc(size, 1);
    buffer->mapped = true;
    world.mappings++;
    return 0;
}

static void fake_unmap(void *pages, size_t size) {
    for (int index = 0; index < world.camera_count; index++)
        for (int slot = 0; slot < VIDEO_MAX_FRAME; slot++) {
            fake_buffer *buffer = &world.cameras[index].buffers[slot];
            if (buffer->data == pages)
                *buffer = (fake_buffer){0};
        }
    memset(pages, 0xee, size);
    free(pages);
    world.mappings--;
}

static wait_result fake_wait(int descriptor, int stop_descriptor, int64_t timeout_ns) {
    const int64_t end_ns = world.now_ns + timeout_ns;
    world.waits++;
    for (;; world.now_ns += NS_PER_MS) {
        catch_up();
        if (stop_descriptor >= 0 && world.stop_ns && world.now_ns >= world.stop_ns)
            return WAIT_STOPPED;
        if (descriptor >= 0) {
            fake_camera *camera = camera_of(descriptor);
            if (is_dead(descriptor) ? !camera->hangs_when_unplugged : camera->broken)
                return WAIT_FAULT;
            if (!is_dead(descriptor) && oldest_buffer(camera, true))
                return WAIT_READY;
        }
        if (world.now_ns >= end_ns)
            return WAIT_TIMED_OUT;
    }
}

static int64_t fake_now_ns(void) {
    return world.now_ns;
}

static tegra_clocks fake_read_clocks(void) {
    return (tegra_clocks){world.now_ns, world.now_ns + world.raw_ahead_ns,
                          world.counter_ahead_ns ? world.now_ns + world.counter_ahead_ns : 0};
}

const camera_system FAKE_SYSTEM = {
    .root = world.root,
    .open = fake_open,
    .close = fake_close,
    .ioctl = fake_ioctl,
    .map = fake_map,
    .unmap = fake_unmap,
    .wait = fake_wait,
    .now_ns = fake_now_ns,
    .read_clocks = fake_read_clocks,
};
