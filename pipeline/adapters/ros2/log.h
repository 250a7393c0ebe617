/* The node's log. Its functions fail by logging the cause and returning false. */
#ifndef SACCADE_ROS_LOG_H
#define SACCADE_ROS_LOG_H

#include <rcl/rcl.h>
#include <saccade/saccade.h>

/* To the console, the log file and /rosout, from any thread. */
bool log_open(rcl_context_t *context);
void log_attach(rcl_node_t *node);
void log_detach(rcl_node_t *node);
void log_close(void);

/* `severity` is one of RCUTILS_LOG_SEVERITY_. */
__attribute__((format(printf, 2, 3))) void log_text(int severity, const char *format, ...);
#define REFUSE(...) (log_text(RCUTILS_LOG_SEVERITY_ERROR, __VA_ARGS__), false)

/* Whether a call of ROS 2's, or of the library's, worked. */
bool ros_did(rcl_ret_t code, const char *doing);
bool library_did(saccade_status status, const saccade_error *error);

#endif
