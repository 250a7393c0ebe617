#include "platform/base/file.h"

#include "platform/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    READ_CHUNK = 65536,
    POLL_MS = 100,
    POLLS_BEFORE_GIVING_UP = 20,
    MOST_LINKS = 40
};

static _Thread_local const atomic_bool *give_up;

static int standard_output = STDOUT_FILENO;

void file_reserve_standard_output(void) {
    const int copy =
        standard_output == STDOUT_FILENO ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : -1;
    if (copy < 0)
        return;
    standard_output = copy;
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

int file_standard_output(void) {
    return standard_output;
}

static bool names_descriptor_1(const char *path) {
    return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/fd/1") == 0 ||
           strcmp(path, "/proc/self/fd/1") == 0;
}

bool file_is_standard_output(const char *path) {
    char target[32] = "";
    return strcmp(path, "-") == 0 || names_descriptor_1(path) ||
           (readlink(path, target, sizeof target - 1) > 0 && names_descriptor_1(target));
}

saccade_status file_write_failure(const char *path, int cause, saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot write %s: %s",
                strcmp(path, "-") == 0 ? "standard output" : path,
                cause == ECANCELED ? "the run was stopped, and its reader takes nothing"
                                   : strerror(cause));
}

static saccade_status read_to_end(int descriptor, const char *path, size_t limit,
                                  byte_buffer *contents, saccade_error *error) {
    struct stat facts;
    const size_t promised = fstat(descriptor, &facts) == 0 ? (size_t)facts.st_size : 0;
    while (promised <= limit && contents->size <= limit) {
        const size_t expected = promised > contents->size ? promised : contents->size;
        if (!bytes_reserve(contents, expected + READ_CHUNK))
            return FAIL_MEMORY(error, path);
        const ssize_t got =
            read(descriptor, contents->data + contents->size, contents->capacity - contents->size);
        if (got == 0) {
            contents->data[contents->size] = 0;
            return SACCADE_OK;
        }
        if (got > 0)
            contents->size += (size_t)got;
        else if (errno != EINTR)
            return FAIL(error, SACCADE_ERROR_INPUT, "cannot read %s: %s", path, strerror(errno));
    }
    return FAIL(error, SACCADE_ERROR_INPUT, "%s is past the limit of %zu bytes", path, limit);
}

saccade_status file_read(const char *path, size_t limit, byte_buffer *contents,
                         saccade_error *error) {
    bytes_clear(contents);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", path, strerror(errno));
    const saccade_status status = read_to_end(descriptor, path, limit, contents, error);
    close(descriptor);
    return status;
}

bool text_has_url(const char *text) {
    return strstr(text, "://") != NULL;
}

saccade_status file_make_parents(const char *path, saccade_error *error) {
    char folder[PATH_MAX];
    if (text_has_url(path))
        return FAIL(error, SACCADE_ERROR_USAGE, "an output is a file or a folder, not a URL");
    if (snprintf(folder, sizeof folder, "%s", path) >= (int)sizeof folder)
        return file_write_failure(path, ENAMETOOLONG, error);
    for (char *slash = strchr(folder, '/'); slash; slash = strchr(slash + 1, '/')) {
        if (slash == folder)
            continue;
        *slash = 0;
        struct stat facts;
        const int cause = mkdir(folder, 0777) == 0 ? 0 : errno;
        if (cause && (stat(folder, &facts) != 0 || !S_ISDIR(facts.st_mode)))
            return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot make the folder %s: %s", folder,
                        strerror(cause));
        *slash = '/';
    }
    return SACCADE_OK;
}

saccade_status file_make_folder(const char *path, saccade_error *error) {
    char inside[PATH_MAX];
    if (snprintf(inside, sizeof inside, "%s/", path) >= (int)sizeof inside)
        return file_write_failure(path, ENAMETOOLONG, error);
    return file_make_parents(inside, error);
}

saccade_status file_create(const char *path, int *descriptor, saccade_error *error) {
    *descriptor = -1;
    TRY(file_make_parents(path, error));
    *descriptor = file_is_standard_output(path)
                      ? fcntl(standard_output, F_DUPFD_CLOEXEC, 0)
                      : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return *descriptor < 0 ? file_write_failure(path, errno, error) : SACCADE_OK;
}

void file_give_up_when(const atomic_bool *interrupted) {
    give_up = interrupted;
}

static bool wait_for_reader(int descriptor) {
    for (int polls = 0; polls < POLLS_BEFORE_GIVING_UP; polls += give_up && *give_up)
        if (poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, POLL_MS) > 0)
            return true;
    return false;
}

/* Returns 0 or an errno. */
static int write_all(int descriptor, const uint8_t *data, size_t size) {
    /* A blocked write cannot be given up, and O_NONBLOCK would reach all who share the pipe. But
     * a pipe that polls as ready has room for PIPE_BUF bytes. */
    struct stat facts;
    const bool in_pieces = give_up && fstat(descriptor, &facts) == 0 && !S_ISREG(facts.st_mode);
    for (bool full = false; size;) {
        if ((in_pieces || full) && !wait_for_reader(descriptor))
            return ECANCELED;
        const ssize_t written =
            write(descriptor, data, in_pieces && size > PIPE_BUF ? PIPE_BUF : size);
        full = written < 0 && errno == EAGAIN;
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (!full && errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

saccade_status file_write(int descriptor, const char *path, const void *data, size_t size,
                          saccade_error *error) {
    /* A library must not end its host program, nor change how that program handles signals. */
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    const int cause = write_all(descriptor, data, size);
    if (cause == EPIPE || cause == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause ? file_write_failure(path, cause, error) : SACCADE_OK;
}

static saccade_status write_and_close(int descriptor, const char *path, const void *data,
                                      size_t size, saccade_error *error) {
    const saccade_status status = file_write(descriptor, path, data, size, error);
    if (close(descriptor) != 0 && status == SACCADE_OK)
        return file_write_failure(path, errno, error);
    return status;
}

saccade_status file_save(const char *path, const void *data, size_t size, saccade_error *error) {
    TRY(file_make_parents(path, error));
    /* Devices, pipes and links are written through: renaming would replace them. */
    struct stat facts;
    const bool exists = lstat(path, &facts) == 0;
    const bool replaceable = !file_is_standard_output(path) && (!exists || S_ISREG(facts.st_mode));
    char draft[PATH_MAX + 32];
    snprintf(draft, sizeof draft, "%s.%ld.part", path, (long)getpid());
    int descriptor = replaceable ? open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (descriptor < 0) {
        TRY(file_create(path, &descriptor, error));
        return write_and_close(descriptor, path, data, size, error);
    }
    if (exists)
        fchmod(descriptor, facts.st_mode & 0777);
    saccade_status status = write_and_close(descriptor, path, data, size, error);
    if (status == SACCADE_OK && rename(draft, path) != 0)
        status = file_write_failure(path, errno, error);
    if (status != SACCADE_OK)
        unlink(draft);
    return status;
}

/* Takes `resolved`, which is empty for the root, along each name in `path`. */
static bool follow(const char *path, char resolved[PATH_MAX]) {
    int links_left = MOST_LINKS;
    char rest[2 * PATH_MAX], target[PATH_MAX];
    if (snprintf(rest, sizeof rest, "%s", path) >= PATH_MAX)
        return false;
    for (char *name = rest + strspn(rest, "/"); *name; name += strspn(name, "/")) {
        const size_t length = strcspn(name, "/"), used = strlen(resolved);
        const bool dots = length <= 2 && strspn(name, ".") == length;
        if (dots && length == 2 && used)
            *strrchr(resolved, '/') = '\0';
        if (!dots && snprintf(resolved + used, PATH_MAX - used, "/%.*s", (int)length, name) >=
                         (int)(PATH_MAX - used))
            return false;
        name += length;
        const ssize_t size = dots ? -1 : readlink(resolved, target, sizeof target);
        if (size <= 0)
            continue;
        if (--links_left < 0 || (size_t)size + strlen(name) >= sizeof rest)
            return false;
        resolved[*target == '/' ? 0 : used] = '\0';
        memmove(rest + size, name, strlen(name) + 1);
        name = memcpy(rest, target, (size_t)size);
    }
    return true;
}

void file_resolve(const char *path, char resolved[PATH_MAX]) {
    const bool started = *path == '/' || getcwd(resolved, PATH_MAX);
    if (*path == '/' || !started || strcmp(resolved, "/") == 0)
        *resolved = '\0';
    if (!started || !follow(path, resolved))
        snprintf(resolved, PATH_MAX, "%s", path);
    else if (!*resolved)
        snprintf(resolved, PATH_MAX, "/");
}

bool file_is_same(const char *first, const char *second) {
    char one[PATH_MAX], other[PATH_MAX];
    struct stat a, b;
    file_resolve(first, one);
    file_resolve(second, other);
    if ((stat(first, &a) != 0 && stat(one, &a) != 0) ||
        (stat(second, &b) != 0 && stat(other, &b) != 0))
        return strcmp(one, other) == 0;
    return S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
