#ifndef SACCADE_PLATFORM_ERROR_H
#define SACCADE_PLATFORM_ERROR_H

#include <saccade/types.h>

/* `error` may be NULL, and its own message may be one of the arguments. */
void error_write(saccade_error *error, saccade_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fills `error` and yields `status`. A macro, so that static analysis sees the value. */
#define FAIL(error, status, ...) (error_write((error), (status), __VA_ARGS__), (status))

#define FAIL_MEMORY(error, what) FAIL((error), SACCADE_ERROR_SYSTEM, "out of memory for %s", (what))

/* Returns early with any status but SACCADE_OK. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const saccade_status tried_status = (call);                                                \
        if (tried_status != SACCADE_OK)                                                            \
            return tried_status;                                                                   \
    } while (0)

#endif
