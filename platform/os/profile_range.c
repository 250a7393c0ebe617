#include "platform/os/profile_range.h"

#ifdef WITH_NVTX
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

static void start_nvtx(void) {
    nvtxInitialize(NULL);
}
#endif

void profile_range_begin(const char *name) {
#ifdef WITH_NVTX
    /* Left to its first call, NVTX fills its table while another thread reads it. */
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_nvtx);
    nvtxRangePushA(name);
#endif
    (void)name;
}

void profile_range_end(void) {
#ifdef WITH_NVTX
    nvtxRangePop();
#endif
}
