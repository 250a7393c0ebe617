#include "pipeline/sinks/rotation.h"

#include "platform/error.h"
#include "platform/file.h"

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

static void find_parts(const char *log, glob_t *found) {
    char pattern[2 * PATH_MAX + 8], *end = pattern;
    for (const char *at = log; *at; *end++ = *at++)
        if (strchr("*?[\\", *at))
            *end++ = '\\';
    snprintf(end, 8, ".[0-9]*");
    if (glob(pattern, GLOB_NOSORT, NULL, found) == 0)
        qsort(found->gl_pathv, found->gl_pathc, sizeof *found->gl_pathv, newest_first);
}

static int64_t disk_bytes(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && facts.st_size > BLOCK_BYTES ? facts.st_size : BLOCK_BYTES;
}

saccade_status rotation_move_aside(const char *path, int64_t most_bytes, saccade_error *error) {
    char log[PATH_MAX], newest[PATH_MAX + 24];
    glob_t parts = {0};
    unsigned long last = 0;
    file_resolve(path, log);
    find_parts(log, &parts);
    int64_t total = disk_bytes(log);
    for (size_t index = 0; index < parts.gl_pathc; index++) {
        const char *part = parts.gl_pathv[index];
        const unsigned long number = number_of(part, log);
        last = number > last ? number : last;
        total += number ? disk_bytes(part) : 0;
        if (number && total > most_bytes)
            unlink(part);
    }
    globfree(&parts);
    snprintf(newest, sizeof newest, "%s.%0*lu", log, DIGITS, last + 1);
    return rename(log, newest) == 0 ? SACCADE_OK : file_write_failure(newest, errno, error);
}
