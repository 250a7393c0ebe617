#include "pipeline/sinks/mqtt/libmosquitto.h"

#include "pipeline/sinks/live/optional_library.h"
#include "platform/error.h"
#include "platform/inline.h"

#include <pthread.h>

mosquitto_functions libmosquitto;
static saccade_error load_error;

static void load_and_start(void) {
#define LIST_FUNCTION(name) {"mosquitto_" #name, &libmosquitto.name},
    static const library_function FUNCTIONS[] = {MOSQUITTO_FUNCTIONS(LIST_FUNCTION)};
    optional_library_load("libmosquitto.so.1", FUNCTIONS, COUNT_OF(FUNCTIONS), "mqtt",
                          "libmosquitto1", &load_error);
    if (load_error.status == SACCADE_OK)
        libmosquitto.lib_init();
}

saccade_status libmosquitto_load(saccade_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_and_start);
    return load_error.status ? FAIL(error, load_error.status, "%s", load_error.message)
                             : SACCADE_OK;
}
