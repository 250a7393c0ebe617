/* Whole-file reads and writes whose errors name the file and the cause. */
#ifndef SACCADE_PLATFORM_FILE_H
#define SACCADE_PLATFORM_FILE_H

#include "platform/base/bytes.h"

#include <limits.h>
#include <saccade/types.h>
#include <stdatomic.h>

/* Replaces `contents`. SACCADE_ERROR_INPUT if unreadable or longer than `limit` bytes. */
saccade_status file_read(const char *path, size_t limit, byte_buffer *contents,
                         saccade_error *error);

/* True if the text holds "://". A message must not repeat it: a URL may hold a password. */
bool text_has_url(const char *text);

/* Makes the folders that `path` lies in. */
saccade_status file_make_parents(const char *path, saccade_error *error);

/* Makes a folder and those above it. */
saccade_status file_make_folder(const char *path, saccade_error *error);

/* From now on only outputs reach standard output. What else the process prints there, as some of
 * GStreamer's elements do, goes to standard error. Call it before any thread starts. */
void file_reserve_standard_output(void);
int file_standard_output(void);

/* True for "-", for /dev/stdout and its like, and for a link to one. */
bool file_is_standard_output(const char *path);

/* Opens `path` empty for writing, making its folder; "-" is standard output. Close the result. */
saccade_status file_create(const char *path, int *descriptor, saccade_error *error);

/* Writes all of it. A closed pipe is an error and raises no SIGPIPE. `path` is for messages. */
saccade_status file_write(int descriptor, const char *path, const void *data, size_t size,
                          saccade_error *error);

/* Fails with "cannot write PATH" and the words for `cause`, an errno. */
saccade_status file_write_failure(const char *path, int cause, saccade_error *error);

/* For the calling thread: once `*interrupted` is set, a write fails if its reader takes nothing
 * for two seconds. With NULL, as at first, it waits for ever. */
void file_give_up_when(const atomic_bool *interrupted);

/* Writes a whole file. An earlier regular file at `path` survives a failed write. */
saccade_status file_save(const char *path, const void *data, size_t size, saccade_error *error);

/* The absolute path that `path` leads to, or will once its folders are made: past links, also
 * those that dangle, and `..`. It is `path` itself if that is too long or loops. */
void file_resolve(const char *path, char resolved[PATH_MAX]);

/* True if both paths lead to one regular file, or would once it is created. */
bool file_is_same(const char *first, const char *second);

#endif
