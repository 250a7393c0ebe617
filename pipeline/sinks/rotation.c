#include "pipeline/sinks/rotation.h"

#include "platform/base/error.h"
#include "platform/base/file.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DIGITS = 6,
    BLOCK_BYTES = 4096 /* the least that a part takes of the disk */
};

/* Its number, or 0 if it is another file, such as a part that the user compressed. */
static unsigned long number_of(const char *part, const char *log) {
    const char *digits = part + strlen(log) + 1;
    const size_t count = strspn(digits, "0123456789");
    /* Eight digits would be a date. */
    return !digits[count] && count >= DIGITS && count < 8 ? strtoul(digits, NULL, 10) : 0;
}

static int newest_first(const void *one, const void *other) {
    return strverscmp(*(char *const *)other, *(char *const *)one);
}

void rotation_list_parts(const char *path, byte_buffer *names) {
    char log[PATH_MAX], pattern[2 * PATH_MAX + 8], *end = pattern;
    glob_t found = {0};
    file_resolve(path, log);
    for (const char *at = log; *at; *end++ = *at++)
        if (strchr("*?[\\", *at))
            *end++ = '\\';
    snprintf(end, 8, ".[0-9]*");
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, newest_first);
    for (size_t index = 0; index < found.gl_pathc; index++)
        if (number_of(found.gl_pathv[index], log))
            bytes_append(names, found.gl_pathv[index], strlen(found.gl_pathv[index]) + 1);
    globfree(&found);
}

static int64_t disk_bytes(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && facts.st_size > BLOCK_BYTES ? facts.st_size : BLOCK_BYTES;
}

saccade_status rotation_move_aside(const char *path, int64_t most_bytes, saccade_error *error) {
    char log[PATH_MAX], newest[PATH_MAX + 24];
    byte_buffer parts = {0};
    unsigned long last = 0;
    file_resolve(path, log);
    rotation_list_parts(log, &parts);
    int64_t total = disk_bytes(log);
    for (size_t at = 0; at < parts.size; at += strlen((const char *)parts.data + at) + 1) {
        const char *part = (const char *)parts.data + at;
        const unsigned long number = number_of(part, log);
        last = number > last ? number : last;
        total += disk_bytes(part);
        if (total > most_bytes)
            unlink(part);
    }
    const bool is_listed = !parts.failed;
    bytes_free(&parts);
    if (!is_listed)
        return FAIL_MEMORY(error, log);
    snprintf(newest, sizeof newest, "%s.%0*lu", log, DIGITS, last + 1);
    return rename(log, newest) == 0 ? SACCADE_OK : file_write_failure(newest, errno, error);
}
