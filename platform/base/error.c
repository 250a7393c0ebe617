#include "platform/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_write(saccade_error *error, saccade_status status, const char *format, ...) {
    if (!error)
        return;
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error->status = status;
    memcpy(error->message, message, strlen(message) + 1);
}
