/* Asks NVML, the driver's management library, who else computes on CUDA's first GPU. */
#include "platform/board/telemetry.h"

#include "platform/os/library.h"

#include <math.h>
#include <pthread.h>
#include <stdint.h>

enum {
    MAX_PROCESSES = 128,
    PROCESS_WORDS = 4 /* an nvmlProcessInfo_t has three, or four in some drivers */
};

/* Each returns 0 on success. */
static struct {
    int (*cuDeviceGetPCIBusId)(char *id, int size, int device);
    int (*cuDevicePrimaryCtxGetState)(int device, unsigned *flags, int *is_active);
    int (*nvmlInit_v2)(void);
    int (*nvmlDeviceGetHandleByPciBusId_v2)(const char *id, void **gpu);
    int (*nvmlDeviceGetComputeRunningProcesses_v3)(void *gpu, unsigned *count, void *processes);
} driver;

static void *gpu; /* NULL if the driver does not tell, as on a Jetson */

static void find_gpu(void) {
    library_loader loader = {0};
    library_open(&loader, "libcuda.so.1");
    LIBRARY_BIND(&loader, driver, cuDeviceGetPCIBusId);
    LIBRARY_BIND(&loader, driver, cuDevicePrimaryCtxGetState);
    library_open(&loader, "libnvidia-ml.so.1");
    LIBRARY_BIND(&loader, driver, nvmlInit_v2);
    LIBRARY_BIND(&loader, driver, nvmlDeviceGetHandleByPciBusId_v2);
    LIBRARY_BIND(&loader, driver, nvmlDeviceGetComputeRunningProcesses_v3);
    char id[32];
    if (loader.failure[0] || driver.cuDeviceGetPCIBusId(id, sizeof id, 0) || driver.nvmlInit_v2() ||
        driver.nvmlDeviceGetHandleByPciBusId_v2(id, &gpu))
        gpu = NULL;
}

/* Processes are counted, not matched by id: in a container the driver gives the host's ids. */
double telemetry_other_gpu_processes(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!cuda)
        return NAN;
    dlclose(cuda);
    pthread_once(&once, find_gpu);
    uint64_t processes[MAX_PROCESSES][PROCESS_WORDS];
    unsigned count = MAX_PROCESSES, flags;
    int is_among_them;
    if (!gpu || driver.cuDevicePrimaryCtxGetState(0, &flags, &is_among_them) ||
        driver.nvmlDeviceGetComputeRunningProcesses_v3(gpu, &count, processes))
        return NAN;
    return is_among_them && !count ? NAN : (double)count - (is_among_them != 0);
}
