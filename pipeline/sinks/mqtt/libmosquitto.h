/* libmosquitto, loaded when first used. */
#ifndef SACCADE_SINKS_MQTT_LIBMOSQUITTO_H
#define SACCADE_SINKS_MQTT_LIBMOSQUITTO_H

#include <mosquitto.h>
#include <saccade/types.h>

/* clang-format off */
#define MOSQUITTO_FUNCTIONS(X) \
    X(connack_string) X(connect) X(connect_callback_set) X(destroy) X(disconnect) X(lib_init) \
    X(log_callback_set) X(loop) X(message_callback_set) X(new) X(publish) X(publish_callback_set) \
    X(socket) X(strerror) X(subscribe) X(tls_set) X(username_pw_set) X(will_set)
/* clang-format on */

typedef struct {
#define DECLARE_POINTER(name) __typeof__(mosquitto_##name) *(name);
    MOSQUITTO_FUNCTIONS(DECLARE_POINTER)
#undef DECLARE_POINTER
} mosquitto_functions;

/* Filled once, by libmosquitto_load. */
extern mosquitto_functions libmosquitto;

saccade_status libmosquitto_load(saccade_error *error);

#endif
