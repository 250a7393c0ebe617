#include "log.h"

#include <pthread.h>
#include <rcl/error_handling.h>
#include <rcl/logging.h>
#include <rcl/logging_rosout.h>
#include <stdio.h>

/* Humble's rcl makes a node's /rosout publisher itself. Later ones, which have this, do not. */
#if __has_include(<rcl/node_type_cache.h>)
#define ROSOUT_IS_OURS true
#else
#define ROSOUT_IS_OURS false
#endif

static char logger[256] = "saccade";

static void write_in_turn(const rcutils_log_location_t *location, int severity, const char *name,
                          rcutils_time_point_value_t time, const char *format, va_list *arguments) {
    static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&lock);
    rcl_logging_multiple_output_handler(location, severity, name, time, format, arguments);
    pthread_mutex_unlock(&lock);
}

bool log_open(rcl_context_t *context) {
    const rcl_allocator_t allocator = rcl_get_default_allocator();
    return ros_did(rcl_logging_configure_with_output_handler(&context->global_arguments, &allocator,
                                                             write_in_turn),
                   "start the log");
}

void log_attach(rcl_node_t *node) {
    snprintf(logger, sizeof logger, "%s", rcl_node_get_logger_name(node));
    if (ROSOUT_IS_OURS && rcl_logging_rosout_enabled())
        ros_did(rcl_logging_rosout_init_publisher_for_node(node), "publish /rosout");
}

void log_detach(rcl_node_t *node) {
    if (ROSOUT_IS_OURS && rcl_logging_rosout_enabled())
        ros_did(rcl_logging_rosout_fini_publisher_for_node(node), "close /rosout");
}

void log_close(void) {
    ros_did(rcl_logging_fini(), "close the log");
}

void log_text(int severity, const char *format, ...) {
    static const rcutils_log_location_t HERE = {.function_name = "", .file_name = ""};
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    saccade_text_make_printable(text);
    RCUTILS_LOGGING_AUTOINIT;
    rcutils_log(&HERE, severity, logger, "%s", text);
}

bool ros_did(rcl_ret_t code, const char *doing) {
    if (code == RCL_RET_OK)
        return true;
    const rcl_error_string_t why = rcl_get_error_string();
    rcl_reset_error();
    return REFUSE("cannot %s: %s", doing, why.str);
}

bool library_did(saccade_status status, const saccade_error *error) {
    return status == SACCADE_OK || REFUSE("%s", error->message);
}
