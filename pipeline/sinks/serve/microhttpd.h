/* libmicrohttpd, loaded when first used. */
#ifndef SACCADE_SINKS_SERVE_MICROHTTPD_H
#define SACCADE_SINKS_SERVE_MICROHTTPD_H

#include <microhttpd.h>
#include <saccade/types.h>

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result mhd_result;
#else
typedef int mhd_result;
#endif

/* clang-format off */
#define MICROHTTPD_FUNCTIONS(X) \
    X(add_response_header) X(basic_auth_get_username_password) X(create_response_from_buffer) \
    X(create_response_from_callback) X(destroy_response) X(free) X(get_connection_info) \
    X(get_connection_values) X(get_daemon_info) X(get_timeout) X(lookup_connection_value) \
    X(queue_response) X(resume_connection) X(run) X(start_daemon) X(stop_daemon) \
    X(suspend_connection)
/* clang-format on */

typedef struct {
#define DECLARE_POINTER(name) __typeof__(MHD_##name) *(name);
    MICROHTTPD_FUNCTIONS(DECLARE_POINTER)
#undef DECLARE_POINTER
} microhttpd_functions;

/* Filled once, by microhttpd_load. */
extern microhttpd_functions mhd;

saccade_status microhttpd_load(saccade_error *error);

#endif
