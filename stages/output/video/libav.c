#include "stages/output/video/libav.h"

#include "platform/library.h"

#include <pthread.h>
#include <stdbool.h>

#define LIBRARY_FILE(name, major) "lib" name ".so." AV_STRINGIFY(major)

libav_functions libav;
static library_loader loader;

static void load_once(void) {
    const bool was_loaded =
        dlopen(LIBRARY_FILE("avutil", LIBAVUTIL_VERSION_MAJOR), RTLD_LAZY | RTLD_NOLOAD) != NULL;
#define BIND(name) LIBRARY_BIND(&loader, libav, name);
    library_open(&loader, LIBRARY_FILE("avformat", LIBAVFORMAT_VERSION_MAJOR));
    LIBAV_FUNCTIONS(BIND)
    library_open(&loader, LIBRARY_FILE("swscale", LIBSWSCALE_VERSION_MAJOR));
    LIBAV_SCALER_FUNCTIONS(BIND)
#undef BIND
    /* The log level is the whole process's, so whoever loaded FFmpeg first keeps their own. */
    if (!was_loaded && !loader.failure[0])
        libav.av_log_set_level(AV_LOG_QUIET);
}

const char *libav_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return loader.failure[0] ? loader.failure : NULL;
}
