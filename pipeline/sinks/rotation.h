/* The old parts of a log: NAME.000001, NAME.000002 and so on. They go by number and not by date,
 * since a board with no battery does not know the date at boot. */
#ifndef SACCADE_SINKS_ROTATION_H
#define SACCADE_SINKS_ROTATION_H

#include "platform/base/bytes.h"

#include <saccade/types.h>

/* Appends the path of each part, newest first, with its terminator. */
void rotation_list_parts(const char *path, byte_buffer *names);

/* Makes the file at `path` the newest part, and removes the oldest past `most_bytes` in all. */
saccade_status rotation_move_aside(const char *path, int64_t most_bytes, saccade_error *error);

#endif
