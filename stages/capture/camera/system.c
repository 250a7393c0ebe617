#include "stages/capture/camera/system.h"

#include "platform/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

static int linux_open(const char *path, int *descriptor) {
    /* A blocking VIDIOC_DQBUF may never return after an unplug. */
    *descriptor = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    return *descriptor < 0 ? errno : 0;
}

static void linux_close(int descriptor) {
    close(descriptor);
}

static int linux_ioctl(int descriptor, unsigned long request, void *argument) {
    while (ioctl(descriptor, request, argument) < 0)
        if (errno != EINTR)
            return errno;
    return 0;
}

static int linux_map(int descriptor, size_t size, uint32_t offset, void **pages) {
    /* Writable, because CUDA registers no other pages. */
    void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset);
    *pages = mapped == MAP_FAILED ? NULL : mapped;
    return *pages ? 0 : errno;
}

static void linux_unmap(void *pages, size_t size) {
    munmap(pages, size);
}

static wait_result linux_wait(int descriptor, int stop_descriptor, int64_t timeout_ns) {
    struct pollfd watched[] = {{descriptor, POLLIN, 0}, {stop_descriptor, POLLIN, 0}};
    const struct timespec timeout = clock_timespec(timeout_ns);
    if (ppoll(watched, 2, &timeout, NULL) <= 0)
        return WAIT_TIMED_OUT;
    if (watched[1].revents)
        return WAIT_STOPPED;
    return watched[0].revents & POLLIN ? WAIT_READY : WAIT_FAULT;
}

const camera_system CAMERA_LINUX = {
    .root = "",
    .open = linux_open,
    .close = linux_close,
    .ioctl = linux_ioctl,
    .map = linux_map,
    .unmap = linux_unmap,
    .wait = linux_wait,
    .now_ns = clock_now_ns,
    .read_clocks = tegra_read_clocks,
};
