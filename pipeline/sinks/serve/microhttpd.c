#include "pipeline/sinks/serve/microhttpd.h"

#include "pipeline/sinks/live/optional_library.h"
#include "platform/error.h"
#include "platform/inline.h"

#include <pthread.h>

microhttpd_functions mhd;
static saccade_error failure;

static void load_once(void) {
#define LIST_FUNCTION(name) {"MHD_" #name, &mhd.name},
    static const library_function FUNCTIONS[] = {MICROHTTPD_FUNCTIONS(LIST_FUNCTION)};
    optional_library_load("libmicrohttpd.so.12", FUNCTIONS, COUNT_OF(FUNCTIONS), "serve",
                          "libmicrohttpd12", &failure);
}

saccade_status microhttpd_load(saccade_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return failure.status ? FAIL(error, failure.status, "%s", failure.message) : SACCADE_OK;
}
