#include "stages/capture/gstreamer/library.h"

#include "platform/os/library.h"

#include <pthread.h>

gstreamer_functions gstreamer;
static library_loader loader;

static void load_once(void) {
#define BIND(name) LIBRARY_BIND(&loader, gstreamer, name);
    library_open(&loader, "libgstapp-1.0.so.0");
    GSTREAMER_APP_FUNCTIONS(BIND)
    library_open(&loader, "libgstvideo-1.0.so.0");
    GSTREAMER_VIDEO_FUNCTIONS(BIND)
#undef BIND
    GError *failure = NULL;
    if (loader.failure[0] || gstreamer.gst_init_check(NULL, NULL, &failure))
        return;
    snprintf(loader.failure, sizeof loader.failure, "%s", failure ? failure->message : "no reason");
    gstreamer.g_clear_error(&failure);
}

const char *gstreamer_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return loader.failure[0] ? loader.failure : NULL;
}

void gstreamer_unref(void *mini_object) {
    if (mini_object)
        gstreamer.gst_mini_object_unref(mini_object);
}
