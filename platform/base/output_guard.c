#include "platform/base/output_guard.h"

#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/base/hash.h"
#include "platform/base/json.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HEAD_BYTES = 65536, /* a PNG has its colour profile before the mark */
    LONGEST_CHARACTER = 4
};

void output_resolve(const char *output, char resolved[PATH_MAX]) {
    char descriptor[32];
    snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", file_standard_output());
    file_resolve(file_is_standard_output(output) ? descriptor : output, resolved);
}

bool output_is_input(const char *output, const char *input) {
    char path[PATH_MAX];
    struct stat written, read;
    if (stat(strcmp(input, "-") == 0 ? "/dev/stdin" : input, &read) != 0 ||
        (!S_ISREG(read.st_mode) && !S_ISDIR(read.st_mode)))
        return false;
    output_resolve(output, path);
    return stat(path, &written) == 0 && written.st_dev == read.st_dev &&
           written.st_ino == read.st_ino;
}

/* A power cut can leave NULs in a log, so they decide nothing. */
static bool is_text(const char *head, size_t size) {
    if (strncmp(head, "YUV4MPEG2", 9) == 0 || (head[0] == 'P' && head[1] >= '1' && head[1] <= '7'))
        return false;
    for (size_t at = 0, length; at + LONGEST_CHARACTER <= size; at += length) {
        length = head[at] ? utf8_length(head + at) : 1;
        if (!length || ((uint8_t)head[at] < ' ' && !strchr("\t\n\f\r\033", head[at])))
            return false;
    }
    return true;
}

saccade_status output_check_replaceable(const char *path, replace_rule rule, saccade_error *error) {
    static const char *const WHAT[] = {"is no text", "is not marked as written by Saccade",
                                       "exists"};
    char resolved[PATH_MAX], head[HEAD_BYTES + 1];
    struct stat facts;
    file_resolve(path, resolved);
    if (file_is_standard_output(path) || stat(resolved, &facts) != 0 || !S_ISREG(facts.st_mode) ||
        !facts.st_size)
        return SACCADE_OK;
    const int reader = open(resolved, O_RDONLY | O_CLOEXEC);
    const ssize_t size = reader < 0 ? -1 : read(reader, head, HEAD_BYTES);
    if (reader >= 0)
        close(reader);
    head[size < 0 ? 0 : size] = '\0';
    if (size >= 0 && rule == MAY_REPLACE_TEXT && is_text(head, (size_t)size))
        return SACCADE_OK;
    if (size >= 0 && rule == MAY_REPLACE_MARKED &&
        memmem(head, (size_t)size, OUTPUT_MARK, strlen(OUTPUT_MARK)))
        return SACCADE_OK;
    return FAIL(error, SACCADE_ERROR_OUTPUT,
                "%s %s: choose another name, or replace it with --overwrite", path,
                size < 0 ? "cannot be read" : WHAT[rule]);
}

/* The lock is on the name, as a byte of its folder, so it outlasts a rotation or a replacement of
 * the file and dies with the process. A folder takes only shared locks: each run takes one, and
 * then looks for another's. */
static bool is_claimed_by_another(int folder, const char *name) {
    struct flock lock = {.l_type = F_RDLCK, .l_start = (off_t)(text_hash(name) >> 2), .l_len = 1};
    if (fcntl(folder, F_OFD_SETLK, &lock) != 0)
        return false;
    lock.l_type = F_WRLCK;
    return fcntl(folder, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

saccade_status output_claim(const char *path, const char *ending, int *claim,
                            saccade_error *error) {
    char folder[PATH_MAX];
    struct stat facts;
    *claim = -1;
    if (file_is_standard_output(path))
        return SACCADE_OK;
    TRY(ending ? file_make_folder(path, error) : file_make_parents(path, error));
    const bool exists = stat(path, &facts) == 0;
    if (exists && !ending && S_ISDIR(facts.st_mode))
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot write %s: it is a folder", path);
    if (exists && !ending && !S_ISREG(facts.st_mode))
        return SACCADE_OK;
    file_resolve(path, folder);
    char *slash = ending ? NULL : strrchr(folder, '/');
    const char *name = slash ? slash + 1 : ending ? ending : path;
    if (slash)
        *slash = '\0';
    const char *place = *folder ? folder : "/";
    if (access(exists ? path : place, W_OK) != 0)
        return file_write_failure(path, errno, error);
    *claim = open(place, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (is_claimed_by_another(*claim, name))
        return FAIL(error, SACCADE_ERROR_OUTPUT,
                    "another run is writing %s: stop it, or choose another name", path);
    return SACCADE_OK;
}

/* A child that was forked meanwhile shares the lock, so closing alone would not end it. */
void output_unclaim(int *claim) {
    if (*claim >= 0) {
        fcntl(*claim, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        close(*claim);
    }
    *claim = -1;
}
