#include "stages/output/video/libav.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>

#define LIBRARY_FILE(name, major) "lib" name ".so." AV_STRINGIFY(major)

libav_functions libav;
static char load_failure[256];

/* Passes on what dlopen or dlsym gave. */
static void *checked(void *found) {
    if (!found && !load_failure[0])
        snprintf(load_failure, sizeof load_failure, "%s", dlerror());
    return found;
}

static void load_once(void) {
    const bool was_loaded =
        dlopen(LIBRARY_FILE("avutil", LIBAVUTIL_VERSION_MAJOR), RTLD_LAZY | RTLD_NOLOAD) != NULL;
    void *formats = checked(dlopen(LIBRARY_FILE("avformat", LIBAVFORMAT_VERSION_MAJOR), RTLD_LAZY));
    void *scaler = checked(dlopen(LIBRARY_FILE("swscale", LIBSWSCALE_VERSION_MAJOR), RTLD_LAZY));
    if (!formats || !scaler)
        return;
    void *library = formats;
#define BIND(name) memcpy(&libav.name, &(void *){checked(dlsym(library, #name))}, sizeof(void *));
    LIBAV_FUNCTIONS(BIND)
    library = scaler;
    LIBAV_SCALER_FUNCTIONS(BIND)
#undef BIND
    /* The log level is the whole process's, so whoever loaded FFmpeg first keeps their own. */
    if (!was_loaded && !load_failure[0])
        libav.av_log_set_level(AV_LOG_QUIET);
}

const char *libav_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return load_failure[0] ? load_failure : NULL;
}
