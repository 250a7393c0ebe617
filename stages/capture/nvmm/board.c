#include "stages/capture/nvmm/board.h"

#include "platform/os/library.h"

#include <pthread.h>
#include <stdio.h>

board_libraries nvmm_board;
static library_loader surfaces, driver;

static void load_surfaces(void) {
    library_open(&surfaces, "libnvbufsurface.so.1.0.0");
    LIBRARY_BIND(&surfaces, nvmm_board, NvBufSurfaceMap);
    LIBRARY_BIND(&surfaces, nvmm_board, NvBufSurfaceUnMap);
    LIBRARY_BIND(&surfaces, nvmm_board, NvBufSurfaceSyncForCpu);
    LIBRARY_BIND(&surfaces, nvmm_board, NvBufSurface2Raw);
    LIBRARY_BIND(&surfaces, nvmm_board, NvBufSurfaceMapEglImage);
    LIBRARY_BIND(&surfaces, nvmm_board, NvBufSurfaceUnMapEglImage);
}

/* The display and the context are shared with the rest of the process, so neither is ever ended. */
static void load_driver(void) {
    struct {
        void *(*eglGetDisplay)(void *native);
        unsigned (*eglInitialize)(void *display, int *major, int *minor);
        int (*cuInit)(unsigned flags);
        int (*cuDevicePrimaryCtxRetain)(void **context, int device);
    } start;
    library_open(&driver, "libEGL.so.1");
    LIBRARY_BIND(&driver, start, eglGetDisplay);
    LIBRARY_BIND(&driver, start, eglInitialize);
    library_open(&driver, "libcuda.so.1");
    LIBRARY_BIND(&driver, start, cuInit);
    LIBRARY_BIND(&driver, start, cuDevicePrimaryCtxRetain);
    LIBRARY_BIND(&driver, nvmm_board, cuCtxPushCurrent_v2);
    LIBRARY_BIND(&driver, nvmm_board, cuCtxPopCurrent_v2);
    LIBRARY_BIND(&driver, nvmm_board, cuGraphicsEGLRegisterImage);
    LIBRARY_BIND(&driver, nvmm_board, cuGraphicsResourceGetMappedEglFrame);
    LIBRARY_BIND(&driver, nvmm_board, cuGraphicsUnregisterResource);
    LIBRARY_BIND(&driver, nvmm_board, cuMemAlloc_v2);
    LIBRARY_BIND(&driver, nvmm_board, cuMemFree_v2);
    LIBRARY_BIND(&driver, nvmm_board, cuMemcpy2D_v2);
    if (driver.failure[0])
        return;
    if (!start.eglInitialize(start.eglGetDisplay(NULL), NULL, NULL))
        snprintf(driver.failure, sizeof driver.failure,
                 "EGL has no display; over ssh, unset DISPLAY");
    else if (start.cuInit(0) != 0 || start.cuDevicePrimaryCtxRetain(&nvmm_board.context, 0) != 0)
        snprintf(driver.failure, sizeof driver.failure, "the CUDA driver did not start");
}

const char *nvmm_load_surfaces(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_surfaces);
    return surfaces.failure[0] ? surfaces.failure : NULL;
}

const char *nvmm_load_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    return driver.failure[0] ? driver.failure : NULL;
}
