/* Text that comes from users and logs: names, paths and messages. */
#ifndef SACCADE_REPORT_USER_TEXT_H
#define SACCADE_REPORT_USER_TEXT_H

#include <stddef.h>

enum {
    KEPT_TEXT_BYTES = 512,
    KEPT_NAME_BYTES = 100
};

/* Copies `text`, or NULL, as the log would hold it, and ends it with "..." if it is too long. */
void keep_text(char *copy, size_t capacity, const char *text);

#endif
