/* Stands for both libcuda.so.1 and libnvidia-ml.so.1. The environment says who has the GPU. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALL(name, ...)                                                                            \
    __attribute__((visibility("default"))) int name(__VA_ARGS__);                                  \
    int name(__VA_ARGS__)

CALL(cuDeviceGetPCIBusId, char *id, int size, int device) {
    return snprintf(id, (size_t)size, "0000:%02d:00.0", device + 7) < 0;
}

CALL(cuDevicePrimaryCtxGetState, int device, unsigned *flags, int *is_active) {
    *flags = 0;
    *is_active = getenv("FAKE_CONTEXT") != NULL;
    return device;
}

CALL(nvmlInit_v2, void) {
    return 0;
}

CALL(nvmlDeviceGetHandleByPciBusId_v2, const char *id, void **gpu) {
    static int handle;
    *gpu = &handle;
    return strcmp(id, "0000:07:00.0");
}

CALL(nvmlDeviceGetComputeRunningProcesses_v3, void *gpu, unsigned *count, void *processes) {
    const char *running = getenv("FAKE_PROCESSES");
    memset(processes, 0, *count * (size_t)24);
    *count = running ? (unsigned)strtoul(running, NULL, 10) : 0;
    return !gpu || !running;
}
