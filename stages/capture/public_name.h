/* URLs as logs and messages may show them. */
#ifndef SACCADE_CAPTURE_PUBLIC_NAME_H
#define SACCADE_CAPTURE_PUBLIC_NAME_H

#include <stddef.h>

/* A URL, even a mistyped one, loses its login, its query, and the parts of its path that could be a
 * password or a token. Any other name is copied. */
void url_public_name(const char *name, char *text, size_t size);

/* Does that to each URL in another library's message. */
void text_hide_logins(char *text, size_t size);

#endif
