/* Every call that capture makes to the kernel, so that tests can script a driver and its clock. */
#ifndef SACCADE_CAMERA_SYSTEM_H
#define SACCADE_CAMERA_SYSTEM_H

#include "platform/board/tegra.h"

#include <stddef.h>

typedef enum {
    WAIT_READY,
    WAIT_TIMED_OUT,
    WAIT_FAULT, /* the driver signals an error, and would again at once */
    WAIT_STOPPED
} wait_result;

/* Calls that return an int return 0 or an errno. */
typedef struct {
    const char *root; /* goes before /proc and /sys */
    int (*open)(const char *path, int *descriptor);
    void (*close)(int descriptor);
    int (*ioctl)(int descriptor, unsigned long request, void *argument);
    int (*map)(int descriptor, size_t size, uint32_t offset, void **pages);
    void (*unmap)(void *pages, size_t size);
    /* Either descriptor may be -1. */
    wait_result (*wait)(int descriptor, int stop_descriptor, int64_t timeout_ns);
    int64_t (*now_ns)(void);
    tegra_clocks (*read_clocks)(void);
} camera_system;

extern const camera_system CAMERA_LINUX;

#endif
