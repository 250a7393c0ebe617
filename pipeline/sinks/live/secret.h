/* Tokens and passwords come from a file or the environment, since `ps` shows a command line. */
#ifndef SACCADE_SINKS_LIVE_SECRET_H
#define SACCADE_SINKS_LIVE_SECRET_H

#include <saccade/types.h>

enum {
    SECRET_BYTES = 1024 /* with the terminator */
};

/* Reads the one line of `path`, or the environment's `variable` if `path` is empty. Spaces around
 * it are dropped. `secret` is empty if neither is given. Errors name `setting` and not `path`,
 * which may be the secret itself, typed in the wrong place. */
saccade_status secret_read(const char *setting, const char *path, const char *variable,
                           char secret[SECRET_BYTES], saccade_error *error);

#endif
